"""Writes a graph to a file of the user's choice, as flow JSON or as an engine config."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtWidgets import QFileDialog

from flowstudio.graph.files import write_atomically
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.json_text import dump_json
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import graph_text
from flowstudio.ui.widgets import ask, file_dialog

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

Form = Literal["graph", "config"]

_REASONS_SHOWN = 6


def export_graph(window: "MainWindow", graph: FlowGraph, name: str, form: Form = "graph") -> None:
    try:
        text = _text(graph, form)
    except FlowValidationError as error:
        reasons = [issue.message for issue in error.issues[:_REASONS_SHOWN]]
        if more := len(error.issues) - len(reasons):
            reasons.append(f"…and {more} more.")
        ask(
            window,
            "An engine config cannot express this flow",
            "\n".join(reasons),
            {"Export as flow JSON…": lambda: export_graph(window, graph, name), "Cancel": None},
        )
        return
    if form == "graph":
        export_text(window, text, "Export flow JSON", name, ".json")
    else:
        export_text(window, text, "Export engine config", name, ".config.json")


def export_text(window: "MainWindow", text: str, title: str, name: str, ending: str) -> None:
    dialog = file_dialog(window, title, window.session.folder, "JSON (*.json)")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("json")
    stem = re.sub(r"[^\w .-]+", " ", name).strip(" .")[:100] or "flow"
    dialog.selectFile(stem + ending)
    dialog.fileSelected.connect(lambda chosen: _write(window, Path(chosen), text))
    dialog.open()


def _text(graph: FlowGraph, form: Form) -> str:
    if form == "graph":
        return graph_text(graph)
    from flowstudio.graph.to_config import config_from_graph

    return dump_json(config_from_graph(graph))


def _write(window: "MainWindow", path: Path, text: str) -> None:
    try:
        write_atomically(path, text)
    except OSError as error:
        window.toast(f"{path} was not written: {error.strerror or error}.", tone="error")
    else:
        window.session.remember_folder(path.parent)
        window.toast(f"Exported to {path}", tone="success")
