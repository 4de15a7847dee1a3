"""The app as a real process: its start, its end, and being killed."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from flowstudio.store.database import FILE_NAME
from tests.ui.driving import badge_shows, chain, message_of, notices, press, write_json

# Runs the app, and then `{act}` with the window, as if the user did it.
_PROGRAM = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget
from flowstudio.ui import features
from flowstudio.ui.app import run_app

def type_message(window, text):
    window.current.document.select(["log0"])
    QTest.keyClicks(window.findChild(QWidget, "message"), text)

def install(window):
    def act():
        {act}
        print("acted", flush=True)
    QTimer.singleShot(100, act)

features.FEATURES.append("__main__")
sys.exit(run_app(sys.argv[1:]))
"""


@pytest.fixture
def launch():
    started = []

    def launch(act, *files):
        command = [sys.executable, "-c", _PROGRAM.format(act=act), *map(str, files)]
        app = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append(app)
        assert app.stdout.readline() == "acted\n", app.stderr.read()
        return app

    yield launch
    for app in started:
        app.kill()
        app.communicate()


def stored_drafts(home):
    with closing(sqlite3.connect(home / FILE_NAME)) as connection:
        return "".join(text for (text,) in connection.execute("SELECT graph FROM drafts"))


def test_killed_mid_edit_the_app_offers_the_draft_back(qtbot, launch, open_window, home, tmp_path):
    app = launch("type_message(window, 'a day of work')", write_json(tmp_path / "flow.json", chain("")))
    qtbot.waitUntil(lambda: "a day of work" in stored_drafts(home))
    assert notices(open_window()) == ""  # its editor is still alive
    app.kill()
    app.wait()

    window = open_window()
    assert f"“{tmp_path.name}” was recovered" in notices(window)
    press(window.notices, "Restore")
    assert message_of(window.current.document.root) == "a day of work"
    assert badge_shows(window)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_app_cleanly_and_keeps_the_last_keystroke(launch, home, tmp_path, number):
    app = launch("type_message(window, 'just typed')", write_json(tmp_path / "flow.json", chain("")))
    app.send_signal(number)
    assert (app.communicate(timeout=30)[1], app.returncode) == ("", 0)
    assert "just typed" in stored_drafts(home)


def test_told_to_quit_by_the_desktop_the_app_ends_cleanly(launch):
    app = launch("QTimer.singleShot(0, QApplication.quit)")
    assert (app.communicate(timeout=30)[1], app.returncode) == ("", 0)


def test_ended_without_being_asked_as_at_a_logout_the_app_keeps_the_last_keystroke(launch, home, tmp_path):
    flow = write_json(tmp_path / "flow.json", chain(""))
    app = launch("type_message(window, 'just typed'); QApplication.exit()", flow)
    assert (app.communicate(timeout=30)[1], app.returncode) == ("", 0)
    assert "just typed" in stored_drafts(home)


def test_an_exception_goes_to_the_log_file_and_closing_then_ends_the_app(launch, home):
    app = launch("QTimer.singleShot(0, lambda: 1 / 0); QTimer.singleShot(200, window.close)")
    assert (app.communicate(timeout=30)[1], app.returncode) == ("", 0)
    assert "ZeroDivisionError" in (home / "flowstudio.log").read_text(encoding="utf-8")


def start(environment):
    program = "from flowstudio.ui.app import run_app; raise SystemExit(run_app([]))"
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_with_no_display_the_app_says_what_to_do(tmp_path):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    ended = start(environment | {"XDG_RUNTIME_DIR": str(tmp_path)})
    assert ended.returncode == 2
    assert "there is no display" in ended.stderr
    assert "flowstudio run" in ended.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt brings all of its libraries")
def test_with_an_unusable_qt_library_the_app_names_it_and_says_what_to_install(tmp_path):
    (tmp_path / "libEGL.so.1").write_bytes(b"")
    ended = start(os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert ended.returncode == 2
    assert "libEGL.so.1" in ended.stderr
    assert "apt-get install" in ended.stderr
    assert "Traceback" not in ended.stderr
