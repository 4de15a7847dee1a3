import asyncio
import json

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDropEvent
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QLabel, QLineEdit, QWidget

from flowstudio.ui.examples import list_examples
from flowstudio.ui.lifecycle import report_exceptions
from flowstudio.ui.theme import apply_theme, theme
from tests.ui.driving import (
    badge_shows,
    chain,
    choose_file,
    click_row,
    open_saved,
    press,
    set_message,
    titles,
    toasts,
    trigger,
    write_json,
)


def types_in(window):
    return [node.type for node in window.current.document.root.nodes]


def test_a_first_launch_has_a_canvas_a_palette_and_the_examples_and_stores_nothing(window, service):
    for name in ("canvas", "palette", "welcome"):
        assert window.findChild(QWidget, name).isVisible()
    offered = [card.accessibleName() for card in window.findChildren(QWidget, "exampleCard")]
    assert offered == [example.title for example in list_examples()]
    assert not badge_shows(window)
    assert service.flows.list() == []


def test_with_no_tab_to_reopen_saved_flows_are_offered_too(window):
    window.close_tab(open_saved(window, chain("x"), "Invoices"))
    (card,) = window.findChildren(QWidget, "recentCard")
    card.click()
    assert [tab.name for tab in window.tabs] == ["Invoices"]


def test_enter_in_the_palette_adds_the_best_match_and_brings_the_inspector(qtbot, window):
    palette = window.findChild(QWidget, "palette")
    qtbot.keyClicks(palette.search, "loop")
    qtbot.keyClick(palette.search, Qt.Key.Key_Return)
    assert types_in(window) == ["trigger", "loop"]
    assert window.findChild(QWidget, "inspector").isVisible()


def test_enter_goes_to_the_field_that_needs_filling_and_escape_back_to_the_canvas(qtbot, window):
    window.add_block("http.request")
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Return)
    assert window.focusWidget().objectName() == "url"
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Escape)
    assert window.focusWidget() is window.current.canvas
    assert len(window.current.document.selection) == 1


def test_the_bottom_panel_takes_no_height_from_the_inspector(qtbot, window):
    window.add_block("log")
    tab = window.current
    canvas, inspector = tab.canvas.height(), tab.beside.height()
    window.bottom.toggle()
    qtbot.waitUntil(lambda: tab.canvas.height() < canvas)
    assert tab.beside.height() == inspector


def test_on_a_laptop_the_palette_makes_way_for_the_run_panel_and_the_window_keeps_its_size(qtbot, window):
    window.resize(1280, 690)
    qtbot.waitUntil(lambda: window.tabs.stack.width() < 700)
    window.bottom.show_page("run")
    assert not window.sidebar.open_page
    window.bottom.fold()
    assert window.sidebar.open_page == "blocks"
    window.bottom.show_page("run")
    window.sidebar.show_page("history")
    assert window.minimumSizeHint().width() <= 1280


def test_a_file_called_flow_is_named_after_its_folder(window, tmp_path):
    (tmp_path / "invoices").mkdir()
    assert window.open_file(write_json(tmp_path / "invoices" / "flow.json", chain("x"))).name == "invoices"


def test_choosing_a_folder_saves_a_new_flow_and_moves_its_relative_paths(qtbot, window, tmp_path):
    trigger(window, "chooseFolder")
    choose_file(window, tmp_path)
    qtbot.waitUntil(lambda: window.current.folder == tmp_path)


def test_a_double_click_in_the_palette_adds_one_block(window):
    blocks = window.findChild(QWidget, "palette").blocks
    click_row(blocks, [row.key for row in blocks.rows].index("log"), double=True)
    assert types_in(window) == ["trigger", "log"]


def test_a_palette_search_with_no_match_adds_nothing(qtbot, window):
    palette = window.findChild(QWidget, "palette")
    qtbot.keyClicks(palette.search, "zzzz")
    qtbot.keyClick(palette.search, Qt.Key.Key_Return)
    assert not palette.blocks.isVisible()
    assert types_in(window) == ["trigger"]


@pytest.mark.parametrize(
    ("title", "output"),
    [
        ("Your first flow", "250 needs a second look."),
        (
            "Spending report",
            [
                {"category": "Travel", "total": 361.4},
                {"category": "Meals", "total": 72.6},
                {"category": "Office", "total": 47.3},
            ],
        ),
        (
            "Loop and recover",
            ["Order 1001 goes to Lisbon.", "Order 1002 has no address.", "Order 1003 goes to Oslo."],
        ),
    ],
)
def test_an_example_opens_without_issues_and_runs_in_its_own_folder(qtbot, window, finish, title, output):
    (card,) = (each for each in window.findChildren(QWidget, "exampleCard") if each.accessibleName() == title)
    with qtbot.waitSignal(window.current_changed):
        card.click()
    flow = window.current
    assert [tab.name for tab in window.tabs] == [title]
    assert flow.document.issues == []
    assert flow.folder.is_relative_to(window.service.db.folder)
    run = window.service.start_run(flow.document.root, {}, folder=flow.folder, test=True)
    assert finish(run.get_result()).output == output


def test_object_names_lead_to_the_current_tab(window):
    tabs = [open_saved(window, chain("x"), name) for name in "ABC"]
    for tab in (tabs[1], tabs[0], tabs[2], tabs[1]):
        window.tabs.show(tab)
        for name in ("canvas", "inspector", "banners"):
            assert getattr(tab, name) is window.findChild(QWidget, name)
        assert window.findChild(QAction, "zoomToFit") in tab.canvas.commands()


def test_undo_and_the_badge_belong_to_the_current_tab(window):
    first, second = open_saved(window, chain("x"), "A"), open_saved(window, chain("x"), "B")
    set_message(second, "edited")
    window.tabs.show(first)
    assert not badge_shows(window)
    assert not window.findChild(QAction, "undo").isEnabled()
    window.tabs.show(second)
    assert badge_shows(window)
    trigger(window, "undo")
    assert not badge_shows(window)


def test_a_dropped_file_opens(window, tmp_path):
    payload = QMimeData()
    payload.setUrls([QUrl.fromLocalFile(write_json(tmp_path / "dropped.json", chain("x")))])
    window.dropEvent(
        QDropEvent(
            QPointF(),
            Qt.DropAction.CopyAction,
            payload,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
    )
    assert window.current.name == "dropped"


def run_command(qtbot, window, words):
    trigger(window, "commands")
    (palette,) = (each for each in window.findChildren(QWidget, "commandPalette") if each.isVisible())
    qtbot.keyClicks(palette.search, words)
    qtbot.keyClick(palette.search, Qt.Key.Key_Return)


def test_the_command_palette_runs_commands_opens_flows_and_adds_blocks(qtbot, window):
    ran = []
    window.menus.add("Run", "polish", "Polish the brass", lambda: ran.append(True))
    run_command(qtbot, window, "brass")
    assert ran == [True]
    window.close_tab(open_saved(window, chain(), "Quarterly audit"))
    run_command(qtbot, window, "quarterly")
    assert window.current.name == "Quarterly audit"
    run_command(qtbot, window, "add wait")
    assert types_in(window) == ["trigger", "wait"]


def test_no_two_commands_share_a_shortcut_and_the_sheet_lists_them(window):
    actions = [action for _, action in window.menus.commands()]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert sorted({key for key in keys if keys.count(key) > 1}) == []
    trigger(window, "shortcuts")
    listed = titles(window.findChild(QWidget, "shortcutSheet").list)
    assert {action.iconText() for action in actions if action.shortcuts()} <= set(listed)


def test_every_control_has_a_name_for_screen_readers(window):
    open_saved(window, chain("x"))
    for page in ("blocks", "flows", "history"):
        window.sidebar.show_page(page)
        controls = [
            w for kind in (QAbstractButton, QLineEdit, QAbstractItemView) for w in window.findChildren(kind)
        ]
        for control in filter(QWidget.isVisible, controls):
            assert control.accessibleName() or (isinstance(control, QAbstractButton) and control.text()), (
                control
            )


def test_a_name_that_looks_like_html_stays_text(window):
    name = "<b>R&D</b>"
    open_saved(window, chain(), name)
    window.toast(name)
    labels = [label for label in window.findChildren(QLabel) if label.text() == name]
    assert [label.textFormat() for label in labels] == [Qt.TextFormat.PlainText] * 2
    assert window.tabs.bar.tabText(0) == "<b>R&&D</b>"
    assert "&lt;b&gt;" in window.tabs.bar.tabToolTip(0)


def test_the_next_launch_has_the_same_tabs_layout_and_theme(qapp, open_window):
    window = open_window()
    tabs = [open_saved(window, chain("x"), name) for name in "ABC"]
    window.tabs.show(tabs[1])
    trigger(window, "flowsPage")
    trigger(window, "darkTheme")
    splitter = window.findChild(QWidget, "inspectorSplitter")
    splitter.moveSplitter(splitter.width() - 451, 1)
    width = tabs[1].inspector.width()
    assert window.close()
    apply_theme(qapp, "light")

    again = open_window()
    assert [tab.name for tab in again.tabs] == ["A", "B", "C"]
    assert [workspace.name for workspace in again.workspaces] == ["B"]
    assert again.current.inspector.width() == width == 450
    assert again.sidebar.open_page == "flows"
    assert theme().dark


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{", json.dumps({"tabs": [3, "gone"], "geometry": "zz", "sidebar": "gone", "theme": "x"})],
)
def test_a_spoiled_layout_file_gives_the_default_layout(open_window, home, text):
    (home / "window.json").write_text(text)
    window = open_window()
    assert window.findChild(QWidget, "palette").isVisible()
    assert window.findChild(QWidget, "canvas").isVisible()


def test_the_system_theme_is_followed_unless_one_is_chosen(qapp, window, monkeypatch):
    hints = qapp.styleHints()
    monkeypatch.setattr(hints, "colorScheme", lambda: Qt.ColorScheme.Dark)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert theme().dark
    assert window.palette().window().color() == theme().panel
    trigger(window, "lightTheme")
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert not theme().dark


def test_an_unexpected_exception_is_logged_and_shown_and_the_window_stays(window, finish, loop, caplog):
    action = window.menus.add("Run", "broken", "Broken", lambda: {}["in a slot"])

    async def fail_twice():
        with report_exceptions(window, None):
            action.trigger()
            loop.call_soon(lambda: {}["in a callback"])
            await asyncio.sleep(0.01)

    finish(fail_twice())
    for place in ("in a slot", "in a callback"):
        assert place in toasts(window)
        assert place in caplog.text
    assert window.isVisible()


def test_a_feature_gets_lazy_pages_and_a_say_in_closing(window):
    built, asked = [], []
    window.add_bottom_page("probe", "Probe", lambda: built.append(True) or QLabel("probe"))
    window.add_close_guard(asked.append)
    assert built == []
    trigger(window, "probePanel")
    trigger(window, "probePanel")
    assert built == [True]
    assert not window.close()
    asked[0]()
    assert window.has_ended


def test_a_read_only_tab_refuses_edits_and_saving(window):
    tab = window.open_read_only(window.current.document.root, "A past run")
    window.add_block("log")
    assert len(tab.document.root.nodes) == 1
    assert not window.findChild(QAction, "save").isEnabled()


def test_a_toast_runs_its_action_and_goes_and_toasts_do_not_pile_up(window):
    ran = []
    for n in range(10):
        window.toast(f"Message {n}", ("Do it", lambda n=n: ran.append(n)))
    assert toasts(window) == "Message 7 Message 8 Message 9"
    press(window.toasts.shown[0], "Do it")
    assert (ran, toasts(window)) == ([7], "Message 8 Message 9")
