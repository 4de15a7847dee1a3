"""Every command of the canvas, with its keys and when it applies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence

from flowstudio.ui.canvas.geometry import GRID

if TYPE_CHECKING:
    from flowstudio.ui.canvas.view import CanvasView

_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_ZOOM_STEP = 1.25

# None is a separator.
NODE_MENU = (
    *("openNode", "renameNode", "toggleDisabled", None),
    *("addBlock", "connectOutlet", None),
    *("cut", "copy", "duplicate", None),
    *("group", "ungroup", "tidy", None),
    *("delete", "deleteAndHeal"),
)
WIRE_MENU = ("addBlock", "delete")
SPACE_MENU = ("addBlock", "addNote", "paste", None, "selectAll", "tidy", "zoomToFit", "leaveGroup")


class _Command(NamedTuple):
    name: str
    text: str
    keys: str  # alternatives are separated by "; "
    run: Callable[[], object]
    applies: Callable[[], object] = lambda: True


class Commands:
    def __init__(self, view: "CanvasView") -> None:
        self._view = view
        self.actions: dict[str, QAction] = {}
        self._rules: list[tuple[QAction, Callable[[], object], bool]] = []
        for category, edits, commands in (
            ("Build", True, _building(view)),
            ("Edit", True, _editing(view)),
            ("Select", False, _selecting(view)),
            ("View", False, _viewing(view)),
        ):
            for command in commands:
                self._add(command, category, edits and command.name != "copy")

    def refresh(self) -> None:
        read_only = self._view.document.read_only
        for action, applies, edits in self._rules:
            action.setEnabled(not (edits and read_only) and bool(applies()))

    def _add(self, command: _Command, category: str, edits: bool) -> None:
        def run() -> None:
            self._view.cancel_gesture()
            command.run()

        action = QAction(command.text, self._view)
        action.setObjectName(command.name)
        action.setProperty("category", category)
        action.setShortcuts(QKeySequence.listFromString(command.keys))
        # Not with children: the keys of a search box on the canvas are its own.
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setShortcutVisibleInContextMenu(True)
        action.triggered.connect(run)
        self._view.addAction(action)
        self.actions[command.name] = action
        self._rules.append((action, command.applies, edits))


def _building(view: "CanvasView") -> Iterator[_Command]:
    walking = view.walking
    yield _Command("addBlock", "Add a block…", "Tab", view.ask_for_block)
    yield _Command("addNote", "Add a note", "N", view.add_note)
    yield _Command("nextOutlet", "Choose the next outlet", "O", walking.choose_next_outlet, walking.port)
    yield _Command("connectOutlet", "Connect to…", "C", walking.ask_what_to_connect, walking.port)
    yield _Command("disconnectOutlet", "Disconnect the outlet", "Shift+C", walking.disconnect, walking.port)


def _editing(view: "CanvasView") -> Iterator[_Command]:
    editing, document = view.editing, view.document

    def nodes() -> bool:
        return bool(document.selection)

    yield _Command("cut", "Cut", "Ctrl+X", editing.cut, nodes)
    yield _Command("copy", "Copy", "Ctrl+C", editing.copy, nodes)
    yield _Command("paste", "Paste", "Ctrl+V", lambda: editing.paste(view.point_of_interest()))
    yield _Command("duplicate", "Duplicate", "Ctrl+D", editing.duplicate, nodes)
    yield _Command("renameNode", "Rename", "F2", view.rename, view.walking.card)
    yield _Command(
        "toggleDisabled", "Disable or enable", "D", editing.toggle_disabled, editing.can_be_disabled
    )
    yield _Command(
        "delete", "Delete", "Del; Backspace", editing.delete, lambda: nodes() or document.selected_edges
    )
    heal = partial(editing.delete, heal=True)
    yield _Command("deleteAndHeal", "Delete and heal the path", "Shift+Del; Shift+Backspace", heal, nodes)
    yield _Command("group", "Group", "Ctrl+G", editing.group, nodes)
    yield _Command("ungroup", "Ungroup", "Ctrl+Shift+G", editing.ungroup, editing.selected_groups)
    yield _Command("tidy", "Tidy", "Shift+T", editing.tidy)
    for name, (dx, dy) in _DIRECTIONS.items():
        nudge = partial(editing.nudge, dx * GRID, dy * GRID)
        yield _Command(f"nudge{name}", f"Nudge {name.lower()}", name, nudge, nodes)


def _selecting(view: "CanvasView") -> Iterator[_Command]:
    document, walking = view.document, view.walking
    yield _Command("selectAll", "Select all", "Ctrl+A", lambda: document.select(view.flow_scene.cards))
    yield _Command("findNode", "Find a node…", "Ctrl+F", walking.ask_what_to_find)
    yield _Command("openNode", "Open", "Return; Enter", view.open_selected, walking.card)
    yield _Command("leaveGroup", "Leave the group", "Ctrl+Up", view.leave_group, lambda: document.path)
    words = {"Left": "to the left", "Right": "to the right", "Up": "above", "Down": "below"}
    for name, direction in _DIRECTIONS.items():
        step = partial(walking.step, *direction)
        yield _Command(f"select{name}", f"Select the node {words[name]}", f"Alt+{name}", step)


def _viewing(view: "CanvasView") -> Iterator[_Command]:
    yield _Command("zoomIn", "Zoom in", "Ctrl++; Ctrl+=", lambda: view.set_zoom(view.zoom * _ZOOM_STEP))
    yield _Command("zoomOut", "Zoom out", "Ctrl+-", lambda: view.set_zoom(view.zoom / _ZOOM_STEP))
    yield _Command("zoomReset", "Zoom to 100%", "Ctrl+0", lambda: view.set_zoom(1))
    yield _Command("zoomToFit", "Zoom to fit", "F", view.zoom_to_fit)
    yield _Command("toggleMinimap", "Show or hide the minimap", "M", lambda: view.chrome.toggle_minimap())
