import random

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QPushButton

from flowstudio.graph.canonical import graphs_differ
from tests.ui.driving import badge_shows, chain, write_json

COMMANDS = """
    newFlow examples save save saveNamed rename closeTab undo redo nextTab previousTab toggleSidebar
    flowsPage historyPage openListed renameListed duplicateListed deleteListed
    compareRevisions restoreRevision nameRevision
""".split()  # noqa: SIM905


def test_commands_in_any_order_raise_nothing_and_leave_each_clean_tab_as_it_is_stored(
    qtbot, window, tmp_path
):
    chance = random.Random(1)
    (tmp_path / "broken.json").write_text("{")
    files = [write_json(tmp_path / "flow.json", chain("a", "b")), tmp_path / "broken.json"]
    for _ in range(120):
        roll = chance.random()
        if dialog := next((each for each in window.findChildren(QDialog) if each.isVisible()), None):
            qtbot.mouseClick(chance.choice(dialog.findChildren(QPushButton)), Qt.MouseButton.LeftButton)
        elif roll < 0.2:
            window.add_block(chance.choice(["log", "wait", "note"]))
        elif roll < 0.25:
            window.open_file(chance.choice(files))
        elif (action := window.findChild(QAction, chance.choice(COMMANDS))) and action.isEnabled():
            action.trigger()
        if chance.random() < 0.5:  # otherwise the next command comes while a write is under way
            qtbot.wait(1)
        assert badge_shows(window) == window.tabs.current.unsaved

    def clean_tabs_match_the_store():
        for tab in window.workspaces:
            if tab.flow_id and not tab.unsaved and not tab.read_only:
                stored = window.service.flows.load(tab.flow_id, tab.revision)
                assert not graphs_differ(stored, tab.document.root)

    qtbot.waitUntil(clean_tabs_match_the_store)
    assert window.service.db.value("SELECT count(*) FROM revisions") > 1
