"""Lists what keeps a flow from being published. Each reason leads to its node."""

import functools
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from flowstudio.graph.issues import Issue
from flowstudio.graph.nesting import node_at
from flowstudio.graph.outlets import title_of
from flowstudio.ui.runs.cards import CardList, card
from flowstudio.ui.widgets import ask, plain_label, text_button
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow

# Each reason is several widgets, so thousands would stall the window.
_MOST_SHOWN = 30


def show_refusal(window: "MainWindow", workspace: Workspace, issues: list[Issue]) -> None:
    def reveal(issue: Issue) -> None:
        dialog.accept()
        window.tabs.show(workspace)
        workspace.document.reveal(issue.node_id or "")
        if issue.config_field:
            workspace.inspector.focus_field(issue.config_field)

    cards: list[QWidget] = []
    for issue in issues[:_MOST_SHOWN]:
        node = node_at(workspace.document.root, issue.node_id or "")
        button = text_button("Show", functools.partial(reveal, issue)) if node else None
        cards.append(
            card("circle-alert", "error", title_of(node) if node else "The flow", issue.message, button)
        )
    if len(issues) > _MOST_SHOWN:
        cards.append(plain_label(f"…and {len(issues) - _MOST_SHOWN:,} more.", "muted"))
    flow = window.library.read(lambda flows: flows.find(workspace.flow_id or ""), None)
    running = f", and revision {flow.active_revision} stays active" if flow and flow.active_revision else ""
    text = f"Your work is saved{running}. Fix {'this' if len(issues) == 1 else 'these'}, then publish again."
    dialog = ask(window, "This flow is not ready to publish", text, {"Close": None}, body=CardList(cards))
