"""The open tabs, and what every kind of tab has."""

import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from flowstudio.graph.models import FlowGraph
from flowstudio.ui.widgets import plain_caption, plain_tooltip


class Tab(QWidget):
    edited = Signal()
    state_changed = Signal()  # its name, its place in the library, or whether it is unsaved
    saved = Signal()
    closed = Signal()

    def __init__(self, parent: QWidget, name: str, flow_id: str | None, file: Path | None) -> None:
        super().__init__(parent)
        self.hide()
        self.name = name
        self.flow_id = flow_id  # None until it is in the library
        self.revision: int | None = None  # the revision that is being edited
        self.file = file  # where it was opened from; never written to
        self.trusted = file is None
        self.read_only = False
        self.caption = ""  # says what a read-only tab shows
        self.draft_id = str(uuid.uuid4())
        self.is_open = True
        self.beside: QWidget | None = None  # shown to the right, at the window's full height

    @property
    def unsaved(self) -> bool:
        raise NotImplementedError

    def draft(self) -> FlowGraph:
        """What to keep so that a crash loses nothing."""
        raise NotImplementedError

    def activate(self) -> None:
        """Called each time the tab comes to the front."""


class Tabs(QObject):
    current_changed = Signal()
    close_requested: "Signal[Any]" = Signal(object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.current: Tab | None = None
        self._tabs: list[Tab] = []
        self.stack = QStackedWidget()
        self.sides = QStackedWidget()
        self.bar = QTabBar(expanding=False, movable=True, tabsClosable=True)
        self.bar.setObjectName("flowTabs")
        self.bar.setAccessibleName("Open flows")
        self.bar.setElideMode(Qt.TextElideMode.ElideNone)
        self.bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.bar.setSelectionBehaviorOnRemove(QTabBar.SelectionBehavior.SelectPreviousTab)
        self.bar.setMinimumWidth(1)
        self.bar.installEventFilter(self)
        self.bar.tabMoved.connect(lambda old, new: self._tabs.insert(new, self._tabs.pop(old)))
        self.bar.currentChanged.connect(self._follow_bar)
        self.bar.tabCloseRequested.connect(lambda index: self.close_requested.emit(self._tabs[index]))

    def __iter__(self) -> Iterator[Tab]:
        return iter(list(self._tabs))

    def __len__(self) -> int:
        return len(self._tabs)

    def add(self, tab: Tab) -> None:
        """Adds it in the background."""
        self._tabs.append(tab)
        self.bar.blockSignals(True)
        self.bar.addTab("")
        self.bar.blockSignals(False)
        tab.state_changed.connect(lambda: self._label(tab))
        self._label(tab)

    def show(self, tab: Tab) -> None:
        self.bar.setCurrentIndex(self._tabs.index(tab))
        self._follow_bar()

    def step(self, distance: int) -> None:
        self.bar.setCurrentIndex((self.bar.currentIndex() + distance) % len(self._tabs))

    def remove(self, tab: Tab) -> None:
        index = self._tabs.index(tab)
        del self._tabs[index]
        tab.is_open = False
        self.bar.removeTab(index)
        self._follow_bar()
        tab.closed.emit()
        self.stack.removeWidget(tab)
        if tab.beside is not None:
            self.sides.removeWidget(tab.beside)
            tab.beside.deleteLater()
        tab.deleteLater()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QMouseEvent)
            and event.type() == QEvent.Type.MouseButtonRelease
            and event.button() == Qt.MouseButton.MiddleButton
            and (index := self.bar.tabAt(event.position().toPoint())) >= 0
        ):
            self.close_requested.emit(self._tabs[index])
            return True
        return False

    def _label(self, tab: Tab) -> None:
        if tab.is_open:
            index = self._tabs.index(tab)
            name = self.bar.fontMetrics().elidedText(tab.name, Qt.TextElideMode.ElideRight, 180)
            self.bar.setTabText(index, plain_caption(f"{name} •" if tab.unsaved else name))
            for side in (QTabBar.ButtonPosition.LeftSide, QTabBar.ButtonPosition.RightSide):
                if close := self.bar.tabButton(index, side):
                    close.setAccessibleName(f"Close {tab.name}")
            self.bar.setTabToolTip(index, plain_tooltip(str(tab.file or tab.name)))
            self.bar.updateGeometry()  # a bar that is not yet shown keeps the size it had when empty

    def _follow_bar(self) -> None:
        tab = self._tabs[self.bar.currentIndex()] if self._tabs else None
        if tab is self.current:
            return
        self.current = tab
        if tab is not None:
            tab.activate()
            _bring_to_front(self.stack, tab)
            if tab.beside is not None:
                _bring_to_front(self.sides, tab.beside)
            self.sides.setHidden(tab.beside is None)
            tab.setFocus()
        self.current_changed.emit()


def _bring_to_front(stack: QStackedWidget, page: QWidget) -> None:
    if stack.indexOf(page) < 0:
        stack.addWidget(page)
    stack.setCurrentWidget(page)
    # First among its siblings, so that a search by object name finds this tab's canvas and fields.
    page.lower()
