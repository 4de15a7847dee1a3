"""Pinning an output, editing a pin, and a breakpoint's condition."""

from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from flowstudio.engine.data import MISSING
from flowstudio.expressions import ExpressionError, compile_condition
from flowstudio.graph.json_text import dump_json, load_json
from flowstudio.graph.models import ActionNode, StepNode
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.ui.debug.bench import Bench
from flowstudio.ui.debug.input_panel import MAX_EDITED, JsonField
from flowstudio.ui.theme import SPACE, mono_font
from flowstudio.ui.widgets import ask, column, plain_label

if TYPE_CHECKING:
    from flowstudio.ui.debug.feature import Debugger


def can_pin(bench: Bench, node_id: str) -> bool:
    node = node_at(bench.workspace.document.root, node_id)
    return isinstance(node, ActionNode | StepNode) and not (bench.workspace.read_only or bench.shows_live_run)


def toggle_pin(debugger: "Debugger", bench: Bench, node_id: str = "") -> None:
    node_id = node_id or bench.selected
    if node_id in bench.pins:
        _unpin(bench, [node_id], f"Unpinned “{_title(bench, node_id)}”.")
    elif (output := _last_output(bench, node_id)) is MISSING:
        bench.changed.emit()
        edit_pin(debugger, bench, node_id)
    else:
        _pin(bench, node_id, output)


def unpin_all(debugger: "Debugger", bench: Bench) -> None:
    _unpin(bench, list(bench.pins.values), "Unpinned every output.")


def edit_pin(debugger: "Debugger", bench: Bench, node_id: str = "") -> None:
    node_id = node_id or bench.selected
    value = bench.pins.values.get(node_id, _last_output(bench, node_id))
    text = dump_json({} if value is MISSING else value)
    if len(text) > MAX_EDITED:
        bench.window.toast(
            "This output is too large to edit here. You can still pin it as it is.", tone="warning"
        )
        return
    field = JsonField("pinnedOutput", "")
    field.editor.setAccessibleName("Pinned output, as JSON")
    field.editor.set_text(text)
    field.editor.overflowed.connect(lambda: field.message.setText("That is too large to paste here."))
    field.setMinimumSize(130 * SPACE, 70 * SPACE)
    dialog = ask(
        bench.window,
        f"Pin the output of “{_title(bench, node_id)}”",
        "Test runs use this JSON and do not call the node. Live runs ignore it.",
        {"Pin": lambda: _pin(bench, node_id, load_json(field.editor.text())), "Cancel": None},
        body=field,
    )
    accept = _default_button(dialog)
    field.editor.textChanged.connect(
        lambda: accept.setEnabled(field.check() and bool(field.editor.text().strip()))
    )


def ask_condition(debugger: "Debugger", bench: Bench) -> None:
    node_id = bench.selected
    field = QLineEdit(bench.breakpoints.values.get(node_id, ""), placeholderText="loop.index === 6")
    field.setAccessibleName("Condition")
    field.setFont(mono_font())
    problem = plain_label("", "error", wrap=True)
    body = QWidget()
    body.setLayout(column(field, problem, gap=1))
    body.setFocusProxy(field)
    dialog = ask(
        bench.window,
        f"Break before “{_title(bench, node_id)}” only if",
        "Leave it empty to pause every time.",
        {"Set breakpoint": lambda: bench.breakpoints.put(node_id, field.text().strip()), "Cancel": None},
        body=body,
    )
    accept = _default_button(dialog)

    def check() -> None:
        try:
            compile_condition(field.text().strip() or "true")
            problem.clear()
        except ExpressionError as error:
            problem.setText(error.message)
        accept.setEnabled(not problem.text())

    field.textChanged.connect(check)


def _default_button(dialog: QWidget) -> QPushButton:
    return next(button for button in dialog.findChildren(QPushButton) if button.isDefault())


def _title(bench: Bench, node_id: str) -> str:
    node = node_at(bench.workspace.document.root, node_id)
    return title_of(node) if node else node_id


def _last_output(bench: Bench, node_id: str) -> Any:
    run = bench.run
    visit = run and (run.visit if run.node_id == node_id else run.timeline.latest.get(node_id))
    return visit.output if visit and visit.went_on and not (visit.error or visit.skipped) else MISSING


def _pin(bench: Bench, node_id: str, value: Any) -> None:
    bench.pins.put(node_id, value)
    bench.window.toast(f"Pinned. Test runs now use this output, and do not call “{_title(bench, node_id)}”.")


def _unpin(bench: Bench, node_ids: list[str], said: str) -> None:
    removed = {node_id: bench.pins.values[node_id] for node_id in node_ids}

    def undo() -> None:
        for node_id, value in removed.items() if bench.workspace.is_open else ():
            bench.pins.put(node_id, value)

    bench.pins.remove(*node_ids)
    bench.window.toast(said, ("Undo", undo))
