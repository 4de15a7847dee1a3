from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QMenu, QToolButton

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.graph.fields import Mark, field_specs
from flowstudio.graph.nesting import node_at
from flowstudio.ui.connections.copying import CopyField
from tests.service.support import chain, node
from tests.ui.connections.support import MARKER, fill, leaks
from tests.ui.driving import press, titles, toasts, trigger, words_in
from tests.ui.runs.support import asked, open_flow, shown


def new_dialog(qtbot, window):
    press(window.sidebar.show_page("connections"), "New connection")
    return shown(qtbot, window, "connectionDialog")


def test_a_connection_is_tested_against_its_server_and_saved(qtbot, window, service, api, home):
    dialog = new_dialog(qtbot, window)
    qtbot.keyClicks(dialog.name, "Shop")
    fill(qtbot, dialog, "origin", api.url)
    assert fill(qtbot, dialog, "secret", "mistyped").echoMode() == QLineEdit.EchoMode.Password
    press(dialog, "Test")
    qtbot.waitUntil(lambda: "401" in dialog.verdict.text(), timeout=20_000)
    fill(qtbot, dialog, "secret", MARKER)
    assert not dialog.verdict.isVisible()
    press(dialog, "Test")
    qtbot.waitUntil(lambda: dialog.verdict.property("note") == "preview")
    assert service.connections.list() == []

    press(dialog, "Save")
    qtbot.waitUntil(lambda: titles(window.sidebar.page("connections").list) == ["Shop"])
    qtbot.waitUntil(lambda: "unencrypted file" in toasts(window))
    api.heard.clear()
    trigger(window, "testConnection")
    qtbot.waitUntil(lambda: "“Shop”:" in toasts(window))
    assert f"Bearer {MARKER}" in api.heard
    assert leaks(home) == []


def test_editing_shows_no_secret_and_keeps_it(qtbot, window, service):
    made = service.connections.save("Shop", "basic", {"origin": "shop.example.com"}, f" {MARKER} ")
    window.sidebar.show_page("connections")
    trigger(window, "editConnection")
    dialog = shown(qtbot, window, "connectionDialog")
    assert shown(qtbot, dialog, "secret").text() == ""
    assert "unencrypted file" in words_in(dialog)
    fill(qtbot, dialog, "username", "ann")
    press(dialog, "Save")
    qtbot.waitUntil(lambda: service.connections.find("Shop").settings["username"] == "ann")
    assert service.connections.reveal(made.id).secret == f" {MARKER} "


def test_what_is_amiss_is_said_and_nothing_typed_is_lost(qtbot, window, service):
    dialog = new_dialog(qtbot, window)
    service.connections.save("Shop", "webhook", {}, "another-secret")
    qtbot.keyClicks(dialog.name, "Shop")
    for field, text, complaint in (
        ("origin", "", "Fill in Token"),
        ("secret", MARKER, "Fill in Server"),
        ("origin", "ftp://shop.example.com", "Correct the fields"),
        ("origin", "shop.example.com", "already a connection named"),
    ):
        fill(qtbot, dialog, field, text)
        press(dialog, "Save")
        qtbot.waitUntil(lambda complaint=complaint: complaint in dialog.verdict.text())
    dialog.name.clear()
    qtbot.keyClick(dialog.name, Qt.Key_Return)
    qtbot.waitUntil(lambda: len(service.connections.list()) == 2)
    assert service.connections.reveal(service.connections.find("shop.example.com").id).secret == MARKER


def test_every_kind_has_a_form_and_a_generated_token_is_shown_once(qtbot, window, service):
    dialog = new_dialog(qtbot, window)
    for kind in KINDS.values():
        assert dialog.kind.currentText() == kind.title
        assert set(dialog.form.data) == {*kind.settings.model_fields, "secret"}
        qtbot.keyClick(dialog.kind, Qt.Key_Down)
    press(dialog, "Generate a token")
    press(dialog, "Save")
    token = asked(qtbot, window).findChild(CopyField).text()
    assert len(token) > 30
    assert service.connections.reveal(service.connections.find("Webhook token").id).secret == token


def test_deleting_names_the_flows_that_use_it_and_erases_the_secret(qtbot, window, service, home):
    made = service.connections.save("Shop", "bearer", {"origin": "shop.example.com"}, MARKER)
    service.flows.create("Unrelated", chain())
    flow = open_flow(
        window, chain(node("get", "http.request", url="https://shop.example.com", connection=made.id))
    )
    window.sidebar.show_page("connections")
    trigger(window, "deleteConnection")
    words = words_in(asked(qtbot, window))
    assert "“Orders”" in words
    assert "Unrelated" not in words
    press(asked(qtbot, window), "Delete")
    qtbot.waitUntil(lambda: bool(flow.document.issues) and not list((home / "secrets").iterdir()))


def test_a_connection_made_from_a_field_is_for_its_server_and_fills_it(qtbot, window, service):
    flow = open_flow(window, chain(node("get", "http.request", url="https://shop.example.com/orders")))
    flow.document.select(["get"])
    qtbot.mouseClick(
        shown(qtbot, flow.inspector, "connection").parentWidget().findChild(QToolButton), Qt.LeftButton
    )
    menu = window.findChild(QMenu, "connectionMenu")
    qtbot.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    dialog = shown(qtbot, window, "connectionDialog")
    fill(qtbot, dialog, "secret", MARKER)
    press(dialog, "Save")
    qtbot.waitUntil(lambda: node_at(flow.document.root, "get").config.connection != "")
    (made,) = service.connections.list()
    assert (made.id, made.server) == (
        node_at(flow.document.root, "get").config.connection,
        "https://shop.example.com",
    )


def test_a_secret_comes_right_after_the_name_that_it_belongs_to():
    for kind in KINDS.values():
        keys = [spec.key for spec in field_specs(kind.settings) if Mark.ADVANCED not in spec.marks]
        assert {"username", "client_id"}.isdisjoint(keys[:-1]), kind.title
