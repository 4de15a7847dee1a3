import base64
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from flowstudio.graph import edits
from flowstudio.graph.nesting import node_at
from flowstudio.graph.reading import dump_graph, graph_text
from flowstudio.store.errors import StoreError
from flowstudio.store.vault import Vault
from flowstudio.ui.connections import lifting
from tests.service.support import chain, node
from tests.ui.connections.support import MARKER, fill, leaks
from tests.ui.driving import choose_file, notices, press, save, toasts, trigger, words_in, write_json
from tests.ui.runs.support import asked, open_flow, shown

BEARER = {"Authorization": f"Bearer {MARKER}"}


@pytest.fixture
def flow(window, api):
    flow = open_flow(window, chain(node("get", "http.request", url=api.url, headers={"Authorization": ""})))
    flow.document.select(["get"])
    return flow


@pytest.fixture
def typing(qtbot, flow):
    """The marker is typed into the header, which still has the focus."""
    return fill(qtbot, flow.inspector, "headers.Authorization", f"Bearer {MARKER}")


def secret_of(window, node_id="get"):
    connection = node_at(window.current.document.root, node_id).config.connection
    return connection and window.service.connections.reveal(connection).secret


def export(window, path, action="export"):
    trigger(window, action)
    choose_file(window, path)
    assert "http.request" in path.read_text()


def ran(qtbot, window):
    qtbot.waitUntil(lambda: window.service.runs.count(status="completed") == 1, timeout=20_000)


def test_a_typed_header_becomes_a_connection_when_editing_ends(qtbot, window, flow, typing):
    flow.canvas.setFocus()
    qtbot.waitUntil(lambda: secret_of(window) == MARKER)
    assert "moved into a connection" in toasts(window)
    qtbot.waitUntil(lambda: shown(qtbot, flow.inspector, "connection").currentText().startswith("127.0.0.1"))
    for action in ("undo", "redo"):
        trigger(window, action)
        assert MARKER not in graph_text(flow.document.root)
    assert secret_of(window) == MARKER
    assert len(window.service.connections.list()) == 1


def test_a_draft_stored_in_the_middle_of_typing_holds_no_secret(qtbot, window, home, typing):
    qtbot.waitUntil(lambda: bool(window.service.db.rows("SELECT * FROM drafts")))
    assert typing.text() == f"Bearer {MARKER}"
    assert leaks(home) == []


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (f"https://ann:{MARKER}", "https://ann:"),
        (f"https://ann:{MARKER}api.example.com/me", "https://ann:/me"),
        ("http://localhost:8080/a:b", "http://localhost:8080/a:b"),
        ("http://[::1]:8080", "http://[::1]:8080"),
        ("http://localhost:{{ input.port }}/", "http://localhost:{{ input.port }}/"),
    ],
)
def test_a_draft_leaves_out_a_password_whose_at_sign_is_still_to_come(flow, typed, kept):
    flow.document.edit("Type", lambda graph: edits.set_config(graph, "get", {"url": typed}))
    assert node_at(flow.draft(), "get").config.url == kept


def test_a_curl_command_that_is_cut_short_is_not_pasted_as_text(qtbot, flow, api):
    QApplication.clipboard().setText(f"curl https://api.example.com -H 'Authorization: Bearer {MARKER}")
    qtbot.keyClick(fill(qtbot, flow.inspector, "url", ""), Qt.Key_V, Qt.ControlModifier)
    assert node_at(flow.document.root, "get").config.url == api.url
    assert "could not be read" in words_in(flow.inspector)


@pytest.mark.parametrize("way", ["save", "export", "copy", "testRun", "publish"])
def test_no_way_out_of_the_editor_takes_the_secret_along(
    qtbot, window, flow, typing, api, home, tmp_path, way
):
    QApplication.clipboard().clear()
    if way == "export":
        export(window, tmp_path / "out.json")
    elif way == "copy":
        next(each for each in flow.canvas.commands() if each.objectName() == "copy").trigger()
        assert "http.request" in QApplication.clipboard().text()
    elif way == "testRun":
        trigger(window, way)
        ran(qtbot, window)
        assert api.heard == [f"Bearer {MARKER}"]
    else:
        trigger(window, way)
        qtbot.waitUntil(lambda: flow.revision == 2 and not flow.unsaved)
    assert secret_of(window) == MARKER
    assert len(window.service.connections.list()) == 1
    assert leaks(home, tmp_path) == []
    assert MARKER not in QApplication.clipboard().text()


@pytest.mark.parametrize(
    "text",
    [
        f"curl https://api.example.com/me -H 'Authorization: Bearer {MARKER}'",
        f"curl -u ann:{MARKER} https://api.example.com/me",
        f"https://ann:{MARKER}@api.example.com/me",
        f"https://api.example.com/me?api_key={MARKER}",
    ],
)
def test_a_credential_pasted_into_the_url_is_moved(qtbot, window, flow, home, text):
    QApplication.clipboard().setText(text)
    qtbot.keyClick(fill(qtbot, flow.inspector, "url", ""), Qt.Key_V, Qt.ControlModifier)
    flow.canvas.setFocus()
    encoded = "Basic " + base64.b64encode(f"ann:{MARKER}".encode()).decode()
    qtbot.waitUntil(lambda: secret_of(window) == (encoded if " -u " in text else MARKER))
    assert shown(qtbot, flow.inspector, "url").text() == "https://api.example.com/me"
    save(qtbot, window)
    assert leaks(home) == []


def test_a_header_typed_before_the_url_is_bound_to_that_url(qtbot, window):
    flow = open_flow(window, chain(node("get", "http.request", headers={"Authorization": ""})))
    flow.document.select(["get"])
    fill(qtbot, flow.inspector, "headers.Authorization", f"Bearer {MARKER}")
    fill(qtbot, flow.inspector, "url", "https://api.example.com/me")
    flow.canvas.setFocus()
    qtbot.waitUntil(lambda: secret_of(window) == MARKER)
    assert [each.server for each in window.service.connections.list()] == ["https://api.example.com"]


def test_a_secret_in_a_file_s_other_flow_stays_out_of_the_run(qtbot, window, api, home, tmp_path):
    flows = {
        "main": dump_graph(chain(node("call", "subflow", flow="fetch"))),
        "fetch": dump_graph(chain(node("get", "http.request", url=api.url, headers=BEARER))),
    }
    window.open_file(write_json(tmp_path / "both.json", {"flows": flows}))
    trigger(window, "testRun")
    press(asked(qtbot, window), "Trust it and go on")
    ran(qtbot, window)
    assert api.heard == [f"Bearer {MARKER}"]
    assert leaks(home) == []


def test_a_keychain_that_refuses_is_reported_and_nothing_leaks(
    qtbot, window, flow, typing, home, tmp_path, monkeypatch
):
    def refuse(*_):
        raise StoreError("The keychain is locked.")

    with monkeypatch.context() as patch:
        patch.setattr(Vault, "put", refuse)
        trigger(window, "save")
        qtbot.waitUntil(lambda: flow.revision == 2)
        export(window, tmp_path / "out.json")
    assert "The keychain is locked" in notices(window)
    assert flow.unsaved
    assert leaks(home, tmp_path) == []
    trigger(window, "save")
    qtbot.waitUntil(lambda: not flow.unsaved)
    assert (secret_of(window), notices(window)) == (MARKER, "")


def test_an_export_holds_no_secret_when_the_store_cannot_be_opened(open_window, tmp_path):
    graph = chain(node("get", "http.request", url="https://api.example.com", headers=BEARER))
    window = open_window(
        write_json(tmp_path / "in.json", dump_graph(graph)), service=StoreError("It is damaged.")
    )
    export(window, tmp_path / "out.json")
    assert leaks(tmp_path) == ["in.json"]


@pytest.fixture
def prompt(monkeypatch):
    """The keychain takes no secret until this is set, and never one from the window's thread."""
    answered, put = threading.Event(), Vault.put

    def put_when_answered(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        answered.wait()
        return put(*arguments)

    monkeypatch.setattr(Vault, "put", put_when_answered)
    monkeypatch.setattr(lifting, "PATIENCE_SECONDS", 0)
    yield answered
    answered.set()


def test_an_open_prompt_holds_up_neither_the_window_nor_a_save(qtbot, window, prompt, flow, typing, home):
    flow.canvas.setFocus()
    trigger(window, "save")
    qtbot.waitUntil(lambda: flow.revision == 2)
    assert "Unlock the keychain" in notices(window) and flow.unsaved
    prompt.set()
    qtbot.waitUntil(lambda: not flow.unsaved)
    assert (secret_of(window), notices(window), leaks(home)) == (MARKER, "", [])


def test_a_test_run_waits_for_an_open_prompt_and_starts_once(qtbot, window, prompt, flow, typing, api):
    for _ in range(2):
        trigger(window, "testRun")
    assert "Unlock the keychain" in notices(window) and window.service.runs.count() == 0
    prompt.set()
    ran(qtbot, window)
    assert (api.heard, window.service.runs.count()) == ([f"Bearer {MARKER}"], 1)


def test_what_is_typed_while_a_prompt_is_open_is_not_lost(qtbot, window, prompt, flow, typing):
    trigger(window, "save")
    later = {"headers": {"Authorization": "Bearer a-later-key"}}
    flow.document.edit("Type", lambda graph: edits.set_config(graph, "get", later))
    prompt.set()
    qtbot.waitUntil(lambda: not notices(window))
    trigger(window, "save")
    qtbot.waitUntil(lambda: secret_of(window) == "a-later-key")


def test_saving_closes_no_tab_that_still_holds_the_only_copy_of_a_credential(
    qtbot, window, prompt, flow, typing
):
    closed = []
    window.saver.close([flow], lambda: closed.append(True))
    press(asked(qtbot, window), "Save")
    qtbot.waitUntil(lambda: flow.revision == 2)
    assert not closed
    prompt.set()
    qtbot.waitUntil(lambda: not flow.unsaved)
    press(asked(qtbot, window), "Save")
    assert closed and secret_of(window) == MARKER
