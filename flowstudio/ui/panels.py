"""The sidebar and the bottom panel. Each page is built when it is first shown."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QScrollArea, QStackedWidget, QTabBar, QToolButton, QWidget

from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import column, icon_button, plain_caption, plain_label, row

Build = Callable[[], QWidget]


class _Pages(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.current = ""  # the page last shown, even while the panel is folded away
        self._stack = QStackedWidget()
        self._builders: dict[str, Build] = {}
        self._built: dict[str, QWidget] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._builders

    @property
    def open_page(self) -> str:
        return "" if self.isHidden() else self.current

    def page(self, name: str) -> QWidget:
        if name not in self._built:
            self._built[name] = self._builders[name]()
            self._stack.addWidget(self._built[name])
        return self._built[name]

    def show_page(self, name: str) -> QWidget:
        page = self.page(name)
        self.current = name
        self._stack.setCurrentWidget(page)
        self.show()
        self.changed.emit()
        return page

    def fold(self) -> None:
        self.hide()
        self.changed.emit()

    def toggle(self) -> None:
        if self.open_page:
            self.fold()
        elif self._builders:
            self.show_page(self.current or next(iter(self._builders)))


class Sidebar(_Pages):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(55 * SPACE)
        self.rail = QFrame()
        self.rail.setObjectName("rail")
        self.rail.setAccessibleName("Sidebar pages")
        self._buttons: dict[str, QToolButton] = {}
        self._rail_layout = column(None, gap=1, margins=(2, 1))
        self.rail.setLayout(self._rail_layout)
        self._title = plain_label("", "strong")
        self._title.setFixedHeight(10 * SPACE)
        self.setLayout(column(row(self._title, margins=(2, 0)), self._stack, gap=0, margins=(2, 0)))
        self.changed.connect(self._mark_current)

    def add_page(self, name: str, action: QAction, build: Build) -> None:
        self._builders[name] = build
        button = self._buttons[name] = QToolButton(checkable=True, iconSize=QSize(18, 18))
        button.setIcon(action.icon())
        button.setToolTip(action.toolTip())
        button.setAccessibleName(action.iconText())
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setFixedSize(8 * SPACE, 8 * SPACE)
        button.clicked.connect(lambda: self.fold() if self.open_page == name else action.trigger())
        self._rail_layout.insertWidget(len(self._buttons) - 1, button)

    def add_to_foot(self, widget: QWidget) -> None:
        widget.setFixedSize(8 * SPACE, 8 * SPACE)
        self._rail_layout.addWidget(widget)

    def set_count(self, name: str, count: int) -> None:
        """Marks a page's button with how many things wait there."""
        button = self._buttons[name]
        mark = button.findChild(QWidget, "count")
        if mark is not None:
            mark.setParent(None)
        if count:
            mark = plain_label(str(count) if count < 100 else "99+")
            mark.setObjectName("count")
            mark.setParent(button)
            mark.show()
            mark.move(button.width() - mark.width(), 0)
        button.setAccessibleDescription(f"{count} waiting" if count else "")

    def _mark_current(self) -> None:
        for name, button in self._buttons.items():
            button.setChecked(name == self.open_page)
        if self.current:
            self._title.setText(self._buttons[self.current].accessibleName())


class BottomPanel(_Pages):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Bottom panel")
        self.setMinimumHeight(35 * SPACE)
        self._bar = QTabBar(expanding=False)
        self._bar.setAccessibleName("Bottom panel pages")
        close = icon_button("x", "Hide this panel")
        close.clicked.connect(self.fold)
        head = QFrame()
        head.setProperty("role", "bar")
        head.setLayout(row(self._bar, None, close, margins=(1, 0)))
        # Scrolling, since a page that needs more room would otherwise push the window off a small screen.
        scroll = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroll.setWidget(self._stack)
        self.setLayout(column(head, scroll, gap=0))
        self._bar.currentChanged.connect(lambda index: self.show_page(list(self._builders)[index]))
        self.changed.connect(self._mark_current)
        self.hide()

    def add_page(self, name: str, title: str, build: Build) -> None:
        self._builders[name] = build
        self._bar.blockSignals(True)
        self._bar.addTab(plain_caption(title))
        self._bar.blockSignals(False)

    def _mark_current(self) -> None:
        if self.open_page:
            self._bar.setCurrentIndex(list(self._builders).index(self.current))
