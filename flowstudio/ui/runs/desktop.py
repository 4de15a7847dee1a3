"""The app outside its window: notifications, the tray, and what closing would stop."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from flowstudio.service.notifications import (
    LONGEST_MESSAGE,
    MOST_AT_ONCE,
    QUIET_MS,
    Notification,
    find_sender,
    send,
)
from flowstudio.store.flows import FlowRow
from flowstudio.ui.widgets import Callback, ask
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_NAMES_SHOWN = 6


def has_tray() -> bool:
    return QSystemTrayIcon.isSystemTrayAvailable()


class Desktop(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self._tray: QSystemTrayIcon | None = None
        self._arrived = 0  # notifications since `_burst` began
        self._held = Notification("", "")
        self._page = "runs"  # where the latest notification leads
        self._burst = QTimer(self, singleShot=True, interval=QUIET_MS)
        self._burst.timeout.connect(self._end_burst)
        window.service.notifier = self.notify
        window.add_close_guard(self._ask_before_closing)
        window.ended.connect(self._leave_tray)

    def notify(self, notification: Notification, page: str = "runs", *, relayed: bool = False) -> None:
        """`relayed` if it is from another process, which has used the desktop's sender already."""
        if self._window.has_ended:
            return
        if not self._burst.isActive():
            self._burst.start()
        self._arrived += 1
        if self._arrived <= MOST_AT_ONCE:
            self._show(notification, page, relayed)
        else:
            self._held = notification

    def _end_burst(self) -> None:
        held, self._arrived = self._arrived - MOST_AT_ONCE, 0
        if held > 0:
            latest = f"The latest: {self._held.title}: {self._held.message}"
            self._show(self._held._replace(title=counted(held, "more notification"), message=latest), "runs")
            self._arrived = MOST_AT_ONCE
            self._burst.start()

    def _show(self, notification: Notification, page: str, relayed: bool = False) -> None:
        title, message = notification.title[:LONGEST_MESSAGE], notification.message[:LONGEST_MESSAGE]
        self._page = page
        if sender := find_sender():
            if not relayed:
                send(sender, notification)
        elif has_tray() and QSystemTrayIcon.supportsMessages():
            self._enter_tray().showMessage(title, message, self._window.windowIcon())
        # A desktop may hide or drop notifications without saying so.
        action = (f"Show {page}", lambda: self._window.sidebar.show_page(page))
        text = ": ".join(filter(None, (title, message)))
        self._window.toast(text, action, tone="error" if notification.is_failure else "info")

    def _ask_before_closing(self, proceed: Callback) -> None:
        window = self._window
        if window.isHidden() or not (text := window.library.read(lambda _: self._what_stops(), "")):
            proceed()
        elif has_tray():
            buttons = {"Keep running in the tray": self._hide, "Quit": proceed, "Cancel": None}
            ask(window, "Keep your flows running?", text, buttons)
        else:
            text += "\n\nTo keep them running without a window, use the command “flowstudio serve”."
            ask(window, "Quit, and stop your flows?", text, {"Quit": proceed, "Cancel": None})

    def _what_stops(self) -> str:
        service = self._window.service
        if not service.triggers.owned or service.triggers.have_a_standby():  # another process goes on
            return ""
        parts = [_stopping(active)] if (active := service.flows.active()) else []
        going = ("queued", "running", "waiting")
        count = service.runs.count(status=going)
        if unfinished := count - len(service.runs.list(status=going, test=True, limit=count)):
            parts.append(
                f"{counted(unfinished, 'unfinished run')} will go on when you start Flow Studio again."
            )
        return "\n\n".join(parts)

    def _hide(self) -> None:
        self._enter_tray()
        self._window.hide()

    def _enter_tray(self) -> QSystemTrayIcon:
        if self._tray is None:
            menu = QMenu(self._window)
            menu.addAction("Open Flow Studio", self._come_back)
            menu.addAction("Quit, and stop active flows", self._window.quit)
            self._tray = QSystemTrayIcon(self._window.windowIcon(), self)
            self._tray.setToolTip("Flow Studio is running your active flows")
            self._tray.setContextMenu(menu)
            self._tray.activated.connect(self._follow_click)
            self._tray.messageClicked.connect(self._follow_message)
            self._tray.show()
        return self._tray

    def _leave_tray(self) -> None:
        if self._tray is not None:
            self._tray.hide()

    def _follow_click(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Context:
            self._come_back()

    def _follow_message(self) -> None:
        self._come_back()
        self._window.sidebar.show_page(self._page)

    def _come_back(self) -> None:
        self._window.show()
        self._window.raise_()
        self._window.activateWindow()


def _stopping(active: list[FlowRow]) -> str:
    lines = [f"•  {flow.name}" for flow in active[:_NAMES_SHOWN]]
    if len(active) > _NAMES_SHOWN:
        lines.append(f"•  and {len(active) - _NAMES_SHOWN:,} more")
    after = (
        "While Flow Studio is closed, webhooks are not answered. New files are handled at the next start,"
        " and schedules catch up as they are set to."
    )
    return "\n".join([f"Quitting stops {counted(len(active), 'active flow')}:", *lines, "", after])
