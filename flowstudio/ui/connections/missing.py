"""Asks which local connection stands for each one that a flow names and this computer lacks."""

import functools
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.service.access import Reference, remap_connections
from flowstudio.service.connections import Listed
from flowstudio.ui.connections.editor import ConnectionDialog
from flowstudio.ui.inspector.controls import Dropdown
from flowstudio.ui.runs.cards import CardList, card
from flowstudio.ui.theme import SPACE
from flowstudio.ui.widgets import ask, icon_button, row
from flowstudio.ui.wording import counted
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.ui.window import MainWindow


def ask_for_stand_ins(window: "MainWindow", workspace: Workspace, missing: list[Reference]) -> None:
    """Nothing is chosen beforehand: a stranger's flow gets a connection only when its owner hands it over."""
    choices: dict[str, Dropdown] = {}

    def offer(made: Listed | None = None, reference: Reference | None = None) -> None:
        local = window.service.connections.list()
        for each in missing:
            choice = choices[each.id]
            chosen = made.id if made and each is reference else choice.chosen if choice.count() else ""
            fitting = [listed for listed in local if not each.kinds or listed.kind in each.kinds]
            fitting.sort(key=lambda listed: listed.server != each.server)
            choice.offer([("Choose later", ""), *((listed.name, listed.id) for listed in fitting)])
            choice.choose(chosen)

    def add(reference: Reference) -> None:
        saved = functools.partial(offer, reference=reference)
        ConnectionDialog(window, kinds=reference.kinds, server=reference.server, saved=saved, parent=dialog)

    def apply() -> None:
        new_ids = {old: choice.chosen for old, choice in choices.items() if choice.chosen}
        workspace.document.edit_root("Choose connections", lambda root: remap_connections(root, new_ids))

    cards = []
    for reference in missing:
        side = QWidget()
        side.setFixedWidth(52 * SPACE)
        choice = choices[reference.id] = Dropdown(side)
        choice.setAccessibleName(f"Connection for {reference.used_by[0]}")
        new = icon_button("plus", "New connection")
        new.clicked.connect(lambda _=False, reference=reference: add(reference))
        side.setLayout(row(choice, new, gap=1))
        kind = KINDS[reference.kinds[0]].title if len(reference.kinds) == 1 else "Connection"
        title = reference.server.removeprefix("https://") or kind
        cards.append(card("key-round", "warning", title, f"Used by {', '.join(reference.used_by)}", side))
    offer()
    dialog = ask(
        window,
        f"“{workspace.name}” needs {counted(len(missing), 'connection')}",
        "Keys and passwords never travel with a flow. Choose one of yours for each, or add one.",
        {"Use these": apply, "Later": None},
        body=CardList(cards),
    )
