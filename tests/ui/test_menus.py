from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QFileDialog, QLineEdit

from flowstudio.ui.command_palette import CommandPalette
from flowstudio.ui.comparison import compare
from tests.graph.sketches import sketch
from tests.ui.driving import (
    answer_with,
    chain,
    compared_values,
    message_of,
    open_saved,
    press,
    question,
    set_message,
    trigger,
    words_in,
    write_json,
)


def test_the_file_menu_ends_with_closing_and_quitting(window):
    names = [action.objectName() for action in window.menus["File"].actions()]
    assert names[-3:] == ["closeTab", "closeOthers", "quit"]
    assert "openBlocksFolder" in names


def test_copy_is_between_cut_and_paste(window):
    names = [action.text() for action in window.menus["Edit"].actions()]
    assert names[names.index("Cut") :][:3] == ["Cut", "Copy", "Paste"]


def test_the_inspector_is_built_while_the_pointer_is_on_its_way_to_a_node(qtbot, bare_window):
    flow = open_saved(bare_window, chain("Hi"))
    flow.enterEvent(QEnterEvent(QPointF(), QPointF(), QPointF()))
    qtbot.waitUntil(lambda: flow.beside.currentWidget().objectName() == "inspector")
    assert "Nothing selected" in words_in(flow.beside)


def test_every_menu_fits_a_small_laptop(window):
    heights = {title: window.menus[title].sizeHint().height() for title, _ in window.menus.commands()}
    assert max(heights.values()) < 650, heights


def test_the_command_palette_offers_the_fix_that_the_strip_shows(qtbot, bare_window):
    flow = open_saved(bare_window, chain("input.name"))
    trigger(bare_window, "commands")
    search = bare_window.findChild(CommandPalette).search
    search.setText("fix")
    qtbot.keyClick(search, Qt.Key.Key_Return)
    assert message_of(flow.document.root) == "{{ input.name }}"


def test_a_comparison_shows_only_the_lines_that_changed_under_the_fields_title(bare_window):
    flow = open_saved(bare_window, chain("one\ntwo\nthree"))
    set_message(flow, "one\n2\nthree")
    changes = compare(bare_window, flow.flow_id, 1, None).beside.currentWidget()
    assert compared_values(bare_window) == ["…\ntwo\n…", "…\n2\n…"]
    assert "Log · Message" in words_in(changes)


def test_renaming_or_deleting_a_flow_that_another_calls_asks_first(qtbot, bare_window):
    window, flows = bare_window, bare_window.service.flows
    open_saved(window, chain("Prüfen"), "Mentions it")
    open_saved(window, sketch("t>s", s=("subflow", {"flow": "Prüfen"})), "Caller")
    called = open_saved(window, chain("Hi"), "Prüfen")
    rows = window.sidebar.show_page("flows").list
    qtbot.waitUntil(lambda: len(rows.rows) == 3)
    rows.select_key(called.flow_id)
    trigger(window, "deleteListed")
    assert "called by 1 flow •  Caller" in words_in(question(window))
    press(question(window), "Cancel")
    trigger(window, "rename")
    answer_with(window, "Check")
    assert flows.get(called.flow_id).name == "Prüfen"
    press(question(window), "Rename anyway")
    qtbot.waitUntil(lambda: flows.get(called.flow_id).name == "Check")


def test_about_names_the_data_folder(bare_window):
    trigger(bare_window, "about")
    assert str(bare_window.service.db.folder) in words_in(question(bare_window))


def test_the_completions_of_a_file_dialog_have_a_background(qtbot, bare_window):
    trigger(bare_window, "open")
    popup = bare_window.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit").completer().popup()
    popup.resize(100, 100)
    assert popup.grab().toImage().pixelColor(50, 90).name() == "#ffffff"


def test_a_path_typed_into_the_open_dialog_opens_that_file(qtbot, bare_window, tmp_path):
    path = write_json(tmp_path / "orders.json", chain("Hi"))
    bare_window.session.remember_folder(tmp_path)
    trigger(bare_window, "open")
    field = bare_window.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    field.window().activateWindow()
    qtbot.waitUntil(field.hasFocus)
    qtbot.keyClicks(field, str(path))
    bare_window.findChild(QFileDialog).accept()
    assert bare_window.current.file == path


def test_closing_the_other_tabs_asks_about_unsaved_work_first(bare_window):
    window = bare_window
    set_message(open_saved(window, chain("Hi"), "Edited"), "Changed")
    new = [window.opener.new_flow(), window.opener.new_flow()]
    assert [tab.name for tab in new] == ["Untitled flow", "Untitled flow 2"]
    trigger(window, "closeOthers")
    dialog = question(window)
    assert dialog.height() == dialog.heightForWidth(dialog.width())
    press(dialog, "Cancel")
    assert len(window.tabs) == 3
    window.tabs.show(new[1])
    trigger(window, "closeOthers")
    press(question(window), "Discard")
    assert list(window.tabs) == [new[1]]
