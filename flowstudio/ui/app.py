"""Starts the window. Qt is imported late, so that a machine that cannot load it gets advice, not a crash."""

import gc
import io
import logging
import logging.handlers
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from flowstudio.store.home import data_folder

LOG_NAME = "flowstudio.log"
_WITHOUT_WINDOW = (
    "Without a window, `flowstudio run FLOW` runs a flow and `flowstudio serve` keeps them running."
)
_DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)


class _PrivateLog(logging.handlers.RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        Path(self.baseFilename).touch(mode=0o600)  # errors may quote the user's data
        return super()._open()


def run_app(files: Sequence[str | Path] = ()) -> int:
    gc.disable()  # starting makes many objects and next to no garbage; lifecycle turns it on again
    try:
        from flowstudio.ui.lifecycle import create_application, run_window
    except ImportError as error:
        if not any(name in f"{error.name} {error.path}" for name in ("PySide6", "Qt", "shiboken")):
            raise
        print(_library_advice(str(error)), file=sys.stderr)
        return 2
    app = create_application(_explain_failed_start)
    log_file = _start_log()
    return run_window(app, [Path(file).absolute() for file in files], log_file)


def _library_advice(cause: str) -> str:
    return (
        f"Flow Studio cannot open its window, because a library that Qt needs is missing:\n  {cause}\n"
        f"On Debian or Ubuntu, install Qt's libraries with:\n  sudo apt-get install {_DEBIAN_PACKAGES}\n"
        + _WITHOUT_WINDOW
    )


def _explain_failed_start(missing_library: str, qt_said: str) -> None:
    """Qt aborts the process as soon as this returns, so it does not return."""
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
    if display and missing_library:
        advice = _library_advice(missing_library)
    elif sys.platform == "linux" and not os.environ.get("QT_QPA_PLATFORM"):
        cause = f"the display {display} does not answer" if display else "there is no display"
        advice = (
            f"Flow Studio cannot open its window, because {cause}.\n"
            f"Start it from a desktop session, or connect with `ssh -X`.\n{_WITHOUT_WINDOW}"
        )
    else:
        advice = f"Flow Studio cannot open its window. Qt says:\n{qt_said}\n{_WITHOUT_WINDOW}"
    print(advice, file=sys.stderr, flush=True)
    os._exit(2)


def _start_log() -> Path | None:
    """Returns the log's file. Where that cannot be written, the log goes to standard error."""
    handler: logging.Handler
    try:
        path = data_folder() / LOG_NAME
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Rotated, or a fault that repeats would fill the disk.
        handler = _PrivateLog(path, "a", 1_000_000, 2, "utf-8", errors="replace")
    except OSError:
        path, handler = None, logging.StreamHandler()
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    return path
