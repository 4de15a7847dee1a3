"""A real display with a window manager, and a user at it who has only a mouse and a keyboard."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 45
DRAG_STEPS = 6


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def display(folder):
    """Gives the environment for programs on it."""
    screen = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp", "-noreset"]
    with running(screen, stdout=subprocess.PIPE, text=True) as server:
        ours = {name: value for name, value in os.environ.items() if not name.startswith(("QT_", "WAYLAND_"))}
        env = ours | {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        env |= {"XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
        manager = ["openbox", "--sm-disable", "--startup", "echo ready"]
        with running(manager, env=env, stdout=subprocess.PIPE, text=True) as openbox:
            assert "ready\n" in openbox.stdout
            yield env


@contextmanager
def launched(env, *arguments):
    command = [sys.executable, Path(__file__).with_name("watched_app.py"), *arguments]
    with running(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:
        yield User(app, env)


class User:
    """Places are named in watched_app.py. Each step waits for what it needs to be on screen."""

    def __init__(self, app, env):
        self.app = app
        self.env = env

    def sees(self, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            print(file=self.app.stdin, flush=True)
            line = self.app.stdout.readline()
            assert line, "The app has ended."
            seen = json.loads(line)
            if seen and condition(seen):
                return seen
            assert time.monotonic() < deadline, seen and {
                **seen,
                "places": " | ".join(seen["places"]),
                "graph": None,
            }
            time.sleep(0.02)

    def place(self, name):
        """Where it is, once it has stopped moving."""
        found = [None]

        def at_rest(seen):
            found.append(seen["places"].get(name))
            return found[-1] is not None and found[-1] == found[-2]

        return self.sees(at_rest)["places"][name]

    def click(self, name):
        self._do("mousemove", *self.place(name), "click", 1)

    def drag(self, start, end):
        (x, y), (to_x, to_y) = self.place(start), self.place(end)
        self._do("mousemove", x, y, "mousedown", 1)
        for step in range(1, DRAG_STEPS + 1):
            self._do("mousemove", x + (to_x - x) * step // DRAG_STEPS, y + (to_y - y) * step // DRAG_STEPS)
            self.sees(bool)  # or a busy app would get the moves as one, too late to begin a drag
        self._do("mouseup", 1)

    def press(self, *keys):
        self._do("key", *keys)

    def type(self, focus, text):
        """Once the field named `focus` has the keyboard."""
        self.sees(lambda seen: seen["focus"] == focus)
        self._do("type", "--delay", 1, "--", text)
        self.sees(lambda seen: seen["typed"] == text)

    def fill(self, name, text):
        self.click(name)
        self.type(name, text)

    def quit(self):
        self.press("ctrl+q")
        assert self.app.wait(PATIENCE) == 0

    def _do(self, *arguments):
        subprocess.run(["xdotool", *map(str, arguments)], env=self.env, check=True)
