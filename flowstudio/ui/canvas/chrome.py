"""What floats over the canvas: the breadcrumb, the zoom buttons, the minimap and hints for an empty flow."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QBoxLayout, QFrame, QToolButton, QWidget

from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.ui.canvas.camera import Camera
from flowstudio.ui.canvas.minimap import Minimap
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import (
    EmptyState,
    IconLabel,
    icon_button,
    plain_caption,
    plain_label,
    plain_tooltip,
    row,
)

_INSET = 3 * SPACE


class Chrome(QObject):
    def __init__(self, view: Camera, actions: Mapping[str, QAction]) -> None:
        super().__init__(view)
        self._view = view
        self._document = view.flow_scene.document
        self.minimap = Minimap(view)
        self._minimap_wanted: bool | None = None  # until the user says, it shows when a card is out of view
        self._bounds: QRectF | None = None
        self._titles: list[str] = []
        self._breadcrumb: QFrame | None = None
        self._percent = _caption_button("100%")
        self._percent.setFixedWidth(52)
        buttons = {
            "zoomOut": icon_button("minus", ""),
            "zoomReset": self._percent,
            "zoomIn": icon_button("plus", ""),
            "zoomToFit": icon_button("maximize", ""),
            "toggleMinimap": icon_button("map", ""),
        }
        for name, button in buttons.items():
            action = actions[name]
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            button.setToolTip(plain_tooltip(f"{action.text()} ({keys})"))
            button.setAccessibleName(action.text())
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # each has its own key
            button.clicked.connect(action.trigger)
        self._zoom_bar = _floating(view, "zoomBar", row(*buttons.values(), gap=0, margins=(1, 1)))
        view.overlays += [self._zoom_bar, self.minimap]
        self._empty = EmptyState("mouse-pointer-click", "", "", view)
        self._empty.setObjectName("canvasEmpty")
        self._hint = plain_label("Click + or press Tab to add the first step, or drag in a block.", "muted")
        self._hint.setParent(view)
        for widget in (self._empty, self._hint):
            widget.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.moved.connect(self._show_zoom)
        view.moved.connect(self._show_minimap)
        view.flow_scene.rearranged.connect(self._follow_cards)

    def toggle_minimap(self) -> None:
        self._minimap_wanted = self.minimap.isHidden()
        self.lay_out()
        self._show_minimap()

    def refresh(self) -> None:
        document = self._document
        nodes = document.graph.nodes
        if not nodes:
            hint = "" if document.read_only else "Press Tab or double-click to add a block, or drag one in."
            self._empty.set_text("This group is empty" if document.path else "This flow is empty", hint)
        self._empty.setVisible(not nodes)
        self._hint.setVisible(len(nodes) == 1 and nodes[0].type == "trigger" and not document.read_only)
        self._show_minimap()
        self._show_breadcrumb()

    def lay_out(self) -> None:
        width, height = self._view.width(), self._view.height()
        self._zoom_bar.adjustSize()
        self._zoom_bar.move(_INSET, height - self._zoom_bar.height() - _INSET)
        self.minimap.move(width - self.minimap.width() - _INSET, height - self.minimap.height() - _INSET)
        self._view.covered = QRectF(self.minimap.geometry()) if self._minimap_wanted else QRectF()
        self._empty.setGeometry(0, height // 2 - 100, width, 200)
        self._hint.adjustSize()
        below = height // 2 + 64
        fits_below = below + self._hint.height() < self._zoom_bar.y()
        self._hint.move((width - self._hint.width()) // 2, below if fits_below else _INSET)

    def _follow_cards(self) -> None:
        self._bounds = None
        self.minimap.redraw()
        self._show_minimap()

    def _show_minimap(self) -> None:
        wanted = self._minimap_wanted
        if wanted is None:
            if self._bounds is None:
                self._bounds = self._view.flow_scene.bounds()
            in_use = self.minimap.isVisible() and self.minimap.underMouse()
            has_room = self._view.height() > 3 * self.minimap.height()
            wanted = in_use or (has_room and not self._view.visible_area().contains(self._bounds))
        self.minimap.setVisible(wanted and len(self._document.graph.nodes) > 1)

    def _show_zoom(self) -> None:
        self._percent.setText(f"{self._view.zoom:.0%}")

    def _show_breadcrumb(self) -> None:
        root, path = self._document.root, self._document.path
        nodes = [node_at(root, "::".join(path[: depth + 1])) for depth in range(len(path))]
        titles = [" ".join(title_of(node)[:32].split()) for node in nodes if node]
        if titles == self._titles:
            return
        self._titles = titles
        if self._breadcrumb:
            self._view.overlays.remove(self._breadcrumb)
            self._breadcrumb.setObjectName("")
            self._breadcrumb.hide()
            self._breadcrumb.deleteLater()
            self._breadcrumb = None
        if titles:
            parts: list[QWidget] = []
            for depth, title in enumerate(["Flow", *titles[:-1]]):
                button = _caption_button(title)
                button.clicked.connect(partial(self._go_up_to, depth))
                parts += [button, IconLabel("chevron-right", "text_faint", 14)]
            here = plain_label(titles[-1], "strong")
            here.setContentsMargins(SPACE + 2, 0, 2 * SPACE, 0)
            self._breadcrumb = _floating(self._view, "breadcrumb", row(*parts, here, gap=0, margins=(1, 1)))
            self._breadcrumb.move(_INSET, _INSET)
            self._breadcrumb.show()
            self._view.overlays.append(self._breadcrumb)

    def _go_up_to(self, depth: int) -> None:
        self._document.reveal("::".join(self._document.path[: depth + 1]))
        self._view.setFocus()


def _caption_button(text: str) -> QToolButton:
    button = QToolButton()
    button.setText(plain_caption(text))
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return button


def _floating(view: QWidget, name: str, layout: QBoxLayout) -> QFrame:
    frame = QFrame(view)
    frame.setObjectName(name)
    frame.setProperty("role", "card")
    frame.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
    frame.setLayout(layout)
    return frame
