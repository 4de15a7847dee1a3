"""Deploy: saves the flow in front, checks it as Publish does, and sends it to a cluster."""

import asyncio
from contextlib import closing
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QPushButton

from flowstudio.engine.host import now_ms
from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.service.deployments import gather
from flowstudio.store.errors import StoreError
from flowstudio.ui.cluster.choice import ClusterChoice, connect
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.debug.tasks import spawn
from flowstudio.ui.runs.cards import CardList, card
from flowstudio.ui.widgets import ask, finish_typing
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.cluster.deploying import Receipt
    from flowstudio.ui.window import MainWindow

# Each reason is several widgets, so thousands would stall the window.
_MOST_SHOWN = 30


def ask_to_deploy(window: "MainWindow") -> None:
    finish_typing(window)
    workspace = window.current
    if workspace is None:
        return
    choice = ClusterChoice(window)

    def begin() -> None:
        if connection_id := choice.connection_id:
            choice.remember()
            window.save(workspace, lambda: _check(window, workspace, connection_id))

    text = (
        "The flow is saved, and goes with its subflows to the cluster in this PostgreSQL database."
        " No secret goes with it: each worker has its own."
    )
    dialog = ask(window, f"Deploy “{workspace.name}”", text, {"Deploy": begin, "Cancel": None}, body=choice)
    (button,) = (each for each in dialog.findChildren(QPushButton) if each.isDefault())
    button.setEnabled(choice.connection_id is not None)
    choice.changed.connect(lambda: button.setEnabled(choice.connection_id is not None))


def _check(window: "MainWindow", workspace: Workspace, connection_id: str) -> None:
    # What was saved is what gets checked and deployed, whatever is typed meanwhile.
    graph, revision, debugger = workspace.document.saved, workspace.revision, debugger_of(window)

    def send() -> None:
        spawn(_send(window, workspace, graph, revision, connection_id))

    debugger.guard(workspace, lambda: debugger.check_tests(workspace, graph, send, anyway="Deploy anyway"))


async def _send(
    window: "MainWindow", workspace: Workspace, graph: FlowGraph, revision: int | None, connection_id: str
) -> None:
    service, name, flow_id = window.service, workspace.name, workspace.flow_id

    def deploy() -> "tuple[Receipt, bool]":
        from flowstudio.cluster.deploying import Release

        program = gather(graph, service.flows, published_at=now_ms())
        release = Release(program=program, name=name, flow_id=flow_id, revision=revision)
        with closing(connect(service.connections, connection_id, create=True)) as cluster:
            receipt = cluster.deploy(release, service.connections.list())
        return receipt, bool(flow_id and service.flows.get(flow_id).active_revision)

    window.notices.post("deploy", f"Deploying “{name}”…", "info", {})
    try:
        outcome: tuple[Receipt, bool] | list[tuple[str, str]] = await asyncio.to_thread(deploy)
    except FlowValidationError as refusal:
        outcome = [(_subject(graph, issue), issue.message) for issue in refusal.issues]
    except UnreadableError as error:
        outcome = [("A subflow", str(error))]
    except StoreError as error:
        outcome = [("The cluster", str(error))]
    if window.has_ended:
        return
    window.notices.withdraw("deploy")
    if isinstance(outcome, list):
        cards = [card("circle-alert", "error", *reason) for reason in outcome[:_MOST_SHOWN]]
        text = "Your work is saved, and the cluster runs what it ran before."
        ask(window, f"“{name}” was not deployed", text, {"Close": None}, body=CardList(cards))
    else:
        _report(window, f"Deployed revision {revision} of “{name}”", *outcome)


def _subject(graph: FlowGraph, issue: Issue) -> str:
    node = node_at(graph, issue.node_id or "")
    return title_of(node) if node else "The flow"


def _report(window: "MainWindow", done: str, receipt: "Receipt", is_active_here: bool) -> None:
    also = " It is active here too, so its schedules run in both places." if is_active_here else ""
    if receipt.workers:
        text = f"{done} to {counted(receipt.workers, 'worker')}.{also}"
        window.toast(text, tone="warning" if also else "success")
        return
    text = f"No worker is running now. Start one with “flowstudio worker”.{also}"
    if receipt.variables:
        text += "\n\nEach worker needs these in its environment:\n\n" + "\n\n".join(receipt.variables)
    ask(window, done, text, {"Close": None})
