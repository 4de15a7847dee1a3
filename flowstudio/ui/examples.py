"""The example flows, and the page that offers them beside an empty canvas.

An example is a folder of resources/examples that holds flow.json and any data files. The title and first
paragraph of its first note describe it.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QScrollArea, QSizePolicy, QWidget

from flowstudio.graph.json_text import load_json
from flowstudio.graph.reading import read_graph
from flowstudio.store.errors import explained
from flowstudio.store.flows import FlowStore
from flowstudio.ui.theme import RESOURCES, SPACE
from flowstudio.ui.widgets import Callback, column, plain_label, text_button

_FLOW_FILE = "flow.json"


class Example(NamedTuple):
    title: str
    description: str
    folder: Path


def list_examples() -> list[Example]:
    return [_describe(path) for path in sorted((RESOURCES / "examples").glob(f"*/{_FLOW_FILE}"))]


def _describe(path: Path) -> Example:
    nodes = load_json(path.read_bytes()).get("nodes", [])
    note: dict[str, str] = next((node.get("config", {}) for node in nodes if node.get("type") == "note"), {})
    title = note.get("label") or path.parent.name.lstrip("0123456789-_").replace("-", " ").capitalize()
    return Example(title, note.get("text", "").partition("\n\n")[0], path.parent)


def install_example(flows: FlowStore, example: Example) -> str:
    """Saves a copy, with its data files in the new flow's own folder."""
    flow_id = flows.create(example.title, read_graph((example.folder / _FLOW_FILE).read_bytes()))
    folder = flows.folder_of(flow_id)
    with explained(folder):
        # File by file, since copytree would carry over a read-only installation's permissions.
        for source in example.folder.rglob("*"):
            if source.is_file() and source != example.folder / _FLOW_FILE:
                target = folder / source.relative_to(example.folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    return flow_id


class _Card(QPushButton):
    def __init__(self, example: Example) -> None:
        super().__init__()
        self.setObjectName("exampleCard")
        self.setAccessibleName(example.title)
        self.setAccessibleDescription(example.description)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        title = plain_label(example.title, "strong", wrap=True)
        self.setLayout(
            column(title, plain_label(example.description, "muted", wrap=True), gap=1, margins=(3, 3))
        )


class Welcome(QScrollArea):
    def __init__(self, open_example: Callable[[Example], object], open_file: Callback) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.setAccessibleName("Welcome")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = column(
            plain_label("Welcome to Flow Studio", "title"),
            plain_label(
                "A flow begins at its trigger. Drag a block from the left onto the canvas, and wire it up.",
                "muted",
                wrap=True,
            ),
            margins=(4, 4),
        )
        layout.addSpacing(2 * SPACE)
        layout.addWidget(plain_label("Or start from an example", "section"))
        for example in list_examples():
            card = _Card(example)
            card.clicked.connect(lambda _=False, example=example: open_example(example))
            layout.addWidget(card)
        layout.addWidget(text_button("Open a file…", open_file, "ghost"))
        layout.addStretch()
        page = QWidget()
        page.setLayout(layout)
        self.setWidget(page)
