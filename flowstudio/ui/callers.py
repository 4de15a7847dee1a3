"""A Subflow names its flow, so renaming or deleting a flow breaks those that call it."""

import contextlib
from typing import TYPE_CHECKING

from flowstudio.graph.json_text import UnreadableError
from flowstudio.store.database import to_json
from flowstudio.store.flows import FlowRow, FlowStore
from flowstudio.ui.widgets import Callback, ask
from flowstudio.ui.wording import counted

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

_NAMES_SHOWN = 8


def confirm_if_called(window: "MainWindow", flow_id: str, verb: str, proceed: Callback) -> None:
    """`verb` is "Rename" or "Delete". A call by id survives the first."""
    callers: list[FlowRow] = window.library.read(lambda flows: _callers(flows, flow_id, verb == "Delete"), [])
    if not callers:
        proceed()
        return
    lines = [f"•  {each.name}" + " (active)" * (each.active_revision is not None) for each in callers]
    if len(lines) > _NAMES_SHOWN:
        lines[_NAMES_SHOWN:] = [f"•  and {len(lines) - _NAMES_SHOWN:,} more"]
    text = "\n".join([*lines, "", "A flow cannot run while its Subflow names one that does not exist."])
    title = f"This flow is called by {counted(len(callers), 'flow')}"
    ask(window, title, text, {"Cancel": None, f"{verb} anyway": proceed})


def _callers(flows: FlowStore, flow_id: str, by_id: bool) -> list[FlowRow]:
    from flowstudio.service.deployments import gather

    called = flows.find(flow_id)
    names = {called.name, *([flow_id] if by_id else [])} if called else set()

    def calls(flow: FlowRow, revision: int) -> bool:
        text = flows.text(flow.id, revision)  # far cheaper than reading every flow
        if any(to_json(name).casefold() in text.casefold() for name in names):
            with contextlib.suppress(UnreadableError):
                program = gather(flows.load(flow.id, revision), flows)
                return any(name.casefold() in map(str.casefold, names) for name in program.flows)
        return False

    return [
        flow
        for flow in flows.list()
        if flow.id != flow_id
        and any(calls(flow, at) for at in {flow.head, flow.active_revision or flow.head})
    ]
