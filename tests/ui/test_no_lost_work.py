import sqlite3
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from flowstudio.graph import edits
from flowstudio.graph.reading import read_graph
from flowstudio.store import backup, database
from flowstudio.store.beside import BesideFlow
from flowstudio.ui.debug.feature import debugger_of
from flowstudio.ui.lifecycle import open_service
from tests.ui.driving import (
    badge_shows,
    chain,
    choose_file,
    message_of,
    notices,
    open_saved,
    press,
    question,
    save,
    set_message,
    trigger,
    type_at_end,
    write_json,
)

EDITS = {
    "config": lambda graph: edits.set_config(graph, "log0", {"message": "other"}),
    "title": lambda graph: edits.set_config(graph, "log0", {"label": "Other"}),
    "move": lambda graph: edits.move_nodes(graph, {"log0": (17, 400)}),
    "add": lambda graph: edits.add_node(graph, edits.new_node(graph, "note", 0, 300)),
    "rewire": lambda graph: edits.connect(graph, "start", None, "log1"),
    "disable": lambda graph: edits.set_disabled(graph, ["log0"], True),
    "delete": lambda graph: edits.delete(graph, ["log1"]),
}


def drafts(window):
    return [read_graph(text) for (text,) in window.service.db.rows("SELECT graph FROM drafts")]


def relaunch(window, finish, open_window):
    window.end_keeping_drafts()
    finish(window.service.stop())
    return open_window()


def test_every_edit_sets_the_badge_and_undoing_it_clears_the_badge(window):
    tab = open_saved(window, chain("a", "b"))
    for name, change in EDITS.items():
        assert tab.document.edit(name, change)
        assert badge_shows(window), name
        trigger(window, "undo")
        assert not badge_shows(window), name


def test_a_run_of_edits_all_undone_gives_the_original_even_across_a_save(qtbot, window):
    tab = open_saved(window, chain("a", "b"))
    original = tab.document.root
    for name, change in EDITS.items():
        tab.document.edit(name, change)
    save(qtbot, window)
    for _ in EDITS:
        trigger(window, "undo")
    assert tab.document.root is original
    assert badge_shows(window)


def test_undo_in_an_untouched_field_loses_nothing(qtbot, window):
    tab = open_saved(window, chain("{{ input.name }}"))
    tab.document.select(["log0"])
    qtbot.waitUntil(lambda: tab.inspector.findChild(QWidget, "message") is not None)
    field = tab.inspector.findChild(QWidget, "message")
    field.setFocus()
    qtbot.keyClick(field, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert field.text() == message_of(tab.document.root) == "{{ input.name }}"


def test_saving_takes_in_a_field_that_still_has_the_focus(qtbot, window):
    tab = open_saved(window, chain("a"))
    tab.document.select(["log0"])
    field = tab.inspector.findChild(QWidget, "output_key")
    field.setFocus()
    field.selectAll()
    qtbot.keyClicks(field, "typed")
    save(qtbot, window)
    assert window.service.flows.load(tab.flow_id).nodes[1].config.output_key == "typed"
    assert field.hasFocus()


def test_what_the_badge_ignores_the_save_gate_ignores(qtbot, window):
    tab = open_saved(window, chain("a"))
    tab.document.edit("Move", lambda graph: edits.move_nodes(graph, {"log0": (300.2, 0)}))
    assert not badge_shows(window)
    with qtbot.waitCallback() as saved:
        window.save(tab, saved)
    assert window.service.flows.get(tab.flow_id).head == 1


def test_saving_twice_at_once_makes_one_flow_and_an_edit_meanwhile_keeps_the_badge(qtbot, window):
    with qtbot.waitSignal(window.current.saved):
        trigger(window, "save")
        trigger(window, "save")
    with qtbot.waitSignal(window.current.saved):
        window.add_block("log")
        trigger(window, "save")
        window.add_block("wait")
    assert [flow.head for flow in window.service.flows.list()] == [2]
    assert badge_shows(window)


@pytest.mark.parametrize(
    ("answer", "closes", "stored"),
    [("Save", True, "new"), ("Discard", True, "old"), ("Cancel", False, "old")],
)
def test_closing_with_unsaved_work_asks(qtbot, window, answer, closes, stored):
    tab = open_saved(window, chain("old"))
    set_message(tab, "new")
    qtbot.waitUntil(lambda: bool(drafts(window)))
    assert not window.close()
    press(question(window), answer)
    qtbot.waitUntil(lambda: window.has_ended == closes)
    assert message_of(window.service.flows.load(tab.flow_id)) == stored
    assert bool(drafts(window)) != closes


def test_cancelling_for_a_later_tab_keeps_the_tab_already_answered(window):
    tabs = [open_saved(window, chain("old"), name) for name in "AB"]
    for tab in tabs:
        set_message(tab, "new")
    window.close()
    press(question(window), "Discard")
    press(question(window), "Cancel")
    assert [message_of(tab.document.root) for tab in window.tabs] == ["new", "new"]


def test_a_draft_is_stored_during_steady_typing_and_dropped_once_undone(qtbot, window):
    tab = open_saved(window, chain(""))

    def type_until_stored():
        set_message(tab, message_of(tab.document.root) + "x")
        return bool(drafts(window))

    qtbot.waitUntil(type_until_stored)
    while tab.document.undo_label:
        tab.document.undo()
    qtbot.waitUntil(lambda: not drafts(window))


def test_drafts_of_every_kind_of_tab_come_back_with_their_trust(window, finish, open_window, tmp_path):
    set_message(open_saved(window, chain("old"), "stored"), "draft")
    set_message(window.open_file(write_json(tmp_path / "file.json", chain("old"))), "draft")
    (tmp_path / "broken.json").write_text("{")
    type_at_end(window.open_file(tmp_path / "broken.json").editor, '"half')
    window.opener.new_flow()
    window.add_block("wait")

    again = relaunch(window, finish, open_window)
    assert "3 other flows" in notices(again)
    press(again.notices, "Restore")
    tabs = {tab.name: tab for tab in again.tabs}
    assert {name: (tab.unsaved, tab.trusted) for name, tab in tabs.items()} == {
        "stored": (True, True),
        "file": (True, False),
        "broken": (True, False),
        "Untitled flow": (True, True),
    }
    assert len(again.tabs) == 4
    assert message_of(tabs["stored"].document.root) == message_of(tabs["file"].document.root) == "draft"
    assert tabs["file"].folder == tmp_path
    assert tabs["broken"].text == '{"half'


def test_an_offer_that_is_ignored_is_made_again_and_one_discarded_is_not(window, finish, open_window):
    window.add_block("wait")
    second = relaunch(window, finish, open_window)
    third = relaunch(second, finish, open_window)
    press(third.notices, "Discard")
    assert notices(relaunch(third, finish, open_window)) == ""


def test_two_windows_saving_one_flow_keep_both_versions(qtbot, window, open_window):
    first = open_saved(window, chain("base"))
    other = open_window()
    second = other.open_flow(first.flow_id)
    set_message(first, "first")
    set_message(second, "second")
    save(qtbot, window)
    save(qtbot, other)
    assert [message_of(window.service.flows.load(first.flow_id, n)) for n in (2, 3)] == ["first", "second"]
    assert "Both versions are kept" in notices(other)
    qtbot.waitUntil(lambda: message_of(first.document.root) == "second")
    assert not first.unsaved


def export_message(window, parent, path):
    press(parent, "Export…")
    choose_file(window, path)
    return message_of(read_graph(path.read_bytes()))


def test_a_locked_database_is_named_and_the_work_can_be_exported_then_saved(
    qtbot, open_window, monkeypatch, tmp_path
):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    window = open_window()
    tab = open_saved(window, chain("old"))
    with closing(sqlite3.connect(window.service.db.path, isolation_level=None)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        set_message(tab, "new")
        window.close()
        press(question(window), "Save")
        qtbot.waitUntil(lambda: "save" in window.notices.shown and window.notices.shown["save"].isVisible())
        assert "locked" in notices(window)
        assert badge_shows(window)
        assert export_message(window, window.notices.shown["save"], tmp_path / "out.json") == "new"
    save(qtbot, window)
    assert notices(window) == ""


def test_a_full_disk_is_named_while_editing_and_the_work_can_be_exported(qtbot, window, tmp_path):
    tab = open_saved(window, chain("old"))
    window.service.db.write(lambda sql: sql.execute("PRAGMA max_page_count = 1").close())
    set_message(tab, "x" * 100_000)
    qtbot.waitUntil(lambda: "drafts" in window.notices.shown and window.notices.shown["drafts"].isVisible())
    assert "full" in notices(window)
    assert export_message(window, window.notices, tmp_path / "out.json") == "x" * 100_000


def test_a_damaged_database_at_start_still_allows_editing_and_export(qtbot, open_window, home, tmp_path):
    damaged = home / database.FILE_NAME
    damaged.write_bytes(b"not a database" * 100)
    window = open_window(write_json(tmp_path / "flow.json", chain("old")), service=open_service())
    assert "damaged" in notices(window)
    for page in ("flows", "history"):
        window.sidebar.show_page(page)
    set_message(window.current, "new")
    trigger(window, "save")
    qtbot.waitUntil(lambda: "save" in window.notices.shown and window.notices.shown["save"].isVisible())
    assert export_message(window, window.notices, tmp_path / "out.json") == "new"
    assert damaged.read_bytes() == b"not a database" * 100

    damaged.unlink()
    window.use_store(open_service())
    save(qtbot, window)
    assert message_of(window.service.flows.load(window.current.flow_id)) == "new"
    assert notices(window) == ""


@pytest.mark.parametrize("chose_a_folder", [False, True])
def test_an_open_flow_that_a_restored_backup_lacks_becomes_unsaved(qtbot, window, tmp_path, chose_a_folder):
    service = window.service
    backup.back_up(service.db, tmp_path / "before.db")
    chosen = tmp_path if chose_a_folder else None
    flow = window.open_flow(service.flows.create("Later", read_graph(chain("Hello")), chosen))
    folder, bench = flow.folder, debugger_of(window).bench
    bench.pins.put("log0", {"pinned": 1})
    qtbot.waitUntil(lambda: BesideFlow(service.db, "pins").all(flow.flow_id) != {})
    backup.restore(tmp_path / "before.db", service.db.folder)
    qtbot.waitUntil(lambda: badge_shows(window))
    save(qtbot, window)
    assert message_of(service.flows.load(service.flows.get("Later").id)) == "Hello"
    qtbot.waitUntil(lambda: BesideFlow(service.db, "pins").all(flow.flow_id) == {"log0": {"pinned": 1}})
    assert flow.folder == folder
