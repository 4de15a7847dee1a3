"""The example flows.

An example is a folder of resources/examples that holds flow.json and any data files. The title and first
paragraph of its first note describe it.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

from flowstudio.graph.json_text import load_json
from flowstudio.graph.reading import read_graph
from flowstudio.store.errors import explained
from flowstudio.store.flows import FlowStore
from flowstudio.ui.theme import RESOURCES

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
