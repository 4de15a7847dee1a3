"""Before a flow from elsewhere first runs, lists what it can touch, and asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame

from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.service.access import AccessSummary, access_summary
from flowstudio.service.deployments import gather
from flowstudio.store.flows import FlowRow, FlowStore
from flowstudio.store.runs import RunStart
from flowstudio.ui.runs.cards import CardList, card
from flowstudio.ui.widgets import Callback, ask
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def confirm_workspace(window: "MainWindow", workspace: Workspace, proceed: Callback) -> None:
    """The flows that it calls count too, whether they came in its file or were imported earlier."""
    flows, root, siblings = window.service.flows, workspace.document.root, workspace.sibling_flows
    try:
        called = gather(root, flows, given=siblings).flows
    except UnreadableError as error:
        window.toast(f"A flow that this one calls could not be read. {error}", tone="error")
        return
    rows = _untrusted(flows, [name for name in called if name not in siblings])
    tabs = [workspace, *(workspace.siblings[name] for name in called if name in siblings)]
    tabs = [tab for tab in dict.fromkeys(tabs) if not tab.trusted]
    # A stranger's flow may also do harm by calling one's own.
    graphs = [*called.values()] if rows or tabs else []
    if workspace in tabs:
        graphs.insert(0, root)

    def accept() -> None:
        for tab in tabs:
            tab.trusted = True
        _remember(window, [*(tab.flow_id for tab in tabs), *(row.id for row in rows.values())], proceed)

    _confirm(window, workspace.name, graphs, proceed, accept)


def confirm_run_again(window: "MainWindow", start: RunStart, proceed: Callback) -> None:
    rows = _untrusted(window.service.flows, [start.flow_id or "", *start.program.flows])
    graphs = [start.program.graph, *start.program.flows.values()] if rows else []
    # Not remembered: the graph of an old run says nothing about what the flow does today.
    _confirm(window, start.name, graphs, proceed, proceed)


def _untrusted(flows: FlowStore, names: list[str]) -> dict[str, FlowRow]:
    return {name: row for name in names if (row := flows.find(name)) and not row.trusted}


def _remember(window: "MainWindow", flow_ids: list[str | None], proceed: Callback) -> None:
    def trust(flows: FlowStore) -> None:
        for flow_id in filter(None, flow_ids):
            flows.trust(flow_id)

    window.library.write(trust, lambda _: proceed())


def _confirm(
    window: "MainWindow", name: str, graphs: list[FlowGraph], harmless: Callback, accept: Callback
) -> None:
    summary = access_summary(*graphs)
    if not summary:
        harmless()
        return
    names = {listed.id: listed.name for listed in window.service.connections.list()}
    text = "It came from outside, so see what it does before you let it run."
    # Enter is on Cancel: a shortcut that ends in Enter must not also answer the question.
    buttons = {"Cancel": None, "Trust it and go on": accept}
    ask(window, f"Do you trust “{name}”?", text, buttons, body=CardList(list(_cards(summary, names))))


def _cards(summary: AccessSummary, names: dict[str, str]) -> Iterator[QFrame]:
    connections = [
        f"{names.get(each.id, 'One that is missing here')}, in {', '.join(each.used_by)}"
        for each in summary.connections
    ]
    for icon, tone, verb, noun, entries in (
        ("terminal", "error", "Runs", "command", summary.commands),
        ("code-xml", "error", "Runs code in", "step", summary.code),
        ("folder-open", "warning", "Uses files in", "step", summary.files),
        ("key-round", "warning", "Uses", "connection", connections),
        ("globe", "text_muted", "Contacts", "server", summary.servers),
    ):
        if entries:
            yield card(icon, tone, f"{verb} {counted(len(entries), noun)}", "\n".join(entries))
