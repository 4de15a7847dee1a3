"""Desktop notifications, as far as they need no window."""

import contextlib
import html
import logging
import shutil
import subprocess
import threading
from collections import deque
from time import monotonic
from typing import NamedTuple

from flowstudio.engine.host import flow_log

# A flow that fails every second would otherwise cover the screen in notifications.
MOST_AT_ONCE = 3
QUIET_MS = 20_000
LONGEST_MESSAGE = 300
_SENDER_SECONDS = 10


class Notification(NamedTuple):
    title: str
    message: str
    is_failure: bool = False


def failure_notice(flow_name: str, message: str) -> Notification:
    return Notification(f"{flow_name or 'A flow'} failed", message, is_failure=True)


def log_notification(notification: Notification) -> None:
    level = logging.WARNING if notification.is_failure else logging.INFO
    flow_log.log(level, "%s: %s", notification.title, notification.message)


def find_sender() -> str | None:
    return shutil.which("notify-send")


def send(sender: str, notification: Notification) -> None:
    # It reads the message as markup, and backslashes as escapes.
    body = html.escape(notification.message[:LONGEST_MESSAGE], quote=False).replace("\\", "\\\\")
    command = [sender, "--app-name=Flow Studio", "--", notification.title[:LONGEST_MESSAGE], body]

    def run() -> None:
        # It is in the log or the window too, so a desktop that does not answer loses nothing.
        with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
            subprocess.run(command, capture_output=True, timeout=_SENDER_SECONDS, check=False)

    threading.Thread(target=run, name="notification", daemon=True).start()


class WindowlessNotifier:
    """Logs every notification, and sends the desktop the first few of a flood."""

    def __init__(self) -> None:
        self._sent_at: deque[float] = deque(maxlen=MOST_AT_ONCE)

    def __call__(self, notification: Notification) -> None:
        log_notification(notification)
        is_flood = len(self._sent_at) == MOST_AT_ONCE and monotonic() - self._sent_at[0] < QUIET_MS / 1000
        if not is_flood and (sender := find_sender()):
            self._sent_at.append(monotonic())
            send(sender, notification)
