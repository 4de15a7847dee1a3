"""Credentials that arrive by other ways than a header or a URL in the inspector."""

import json

import pytest

from flowstudio.graph.reading import dump_graph, graph_text
from flowstudio.service.credentials import find_credentials, text_without_credentials
from tests.service.support import chain, node
from tests.ui.connections.support import MARKER, fill, leaks
from tests.ui.driving import notices, save, trigger
from tests.ui.runs.support import open_flow

URL = "https://api.example.com/me"
COMMAND = f'curl {URL} -H "Authorization: Bearer {MARKER}"'


def request(**config):
    return chain(node("get", "http.request", **{"url": URL, **config}))


def has_draft(window):
    return bool(window.service.db.rows("SELECT * FROM drafts"))


@pytest.mark.parametrize(
    "config",
    [
        {"headers": {"Authorization": f"Bearer {MARKER}"}},
        {"headers": {"Cookie": f"a='1', b={MARKER}"}},
        {"query": {"a": "{{ input.a }}", "key": MARKER}},
        {"url": f"https://ann:{MARKER}@api.example.com/"},
        {"url": f"{URL}?a=1&api_key={MARKER}"},
        {"url": COMMAND},
    ],
)
def test_json_that_is_cut_off_anywhere_keeps_no_credential(config):
    text = json.dumps(dump_graph(request(**config)))
    assert not any(MARKER in text_without_credentials(text[:end]) for end in range(len(text) + 1))
    assert json.loads(text_without_credentials(text))["edges"] == json.loads(text)["edges"]


def test_json_without_credentials_is_kept_to_the_letter():
    flow = chain(
        node("get", "http.request", url=f"{URL}?q=1", headers={"Authorization": "Bearer {{ vars.token }}"}),
        node("recall", "memory.get", key="the last order seen"),
        node("say", "log", message="password: ask Ann"),
    )
    assert text_without_credentials(graph_text(flow)) == graph_text(flow)


def test_a_repair_reaches_neither_draft_nor_library_with_its_secret(qtbot, window, home, tmp_path):
    text = graph_text(request(headers={"Authorization": f"Bearer {MARKER}"}))
    (tmp_path / "broken.json").write_text(text.rstrip()[:-1])
    window.open_file(tmp_path / "broken.json").editor.setPlainText(text)
    qtbot.waitUntil(lambda: has_draft(window))
    assert leaks(home) == []
    save(qtbot, window)
    (connection,) = window.service.connections.list()
    assert (window.service.connections.reveal(connection.id).secret, leaks(home)) == (MARKER, [])


@pytest.mark.parametrize("command", [COMMAND, f"curl -u ann:{MARKER} {URL}", f"curl -sb id={MARKER} {URL}"])
def test_a_curl_command_gives_away_its_credential_at_no_point_of_typing(command):
    for end in range(len(command) + 1):
        assert MARKER not in graph_text(find_credentials(request(url=command[:end])).graph)


def test_a_typed_curl_command_fills_the_request_and_one_that_is_unfinished_stays_out(qtbot, window, home):
    flow = open_flow(window, request())
    flow.document.select(["get"])
    field = fill(qtbot, flow.inspector, "url", COMMAND[:-1])
    trigger(window, "save")
    qtbot.waitUntil(lambda: flow.revision == 2)
    assert "could not be read" in notices(window)
    assert (field.text(), leaks(home)) == (COMMAND[:-1], [])
    fill(qtbot, flow.inspector, "url", COMMAND)
    save(qtbot, window)
    config = flow.document.root.nodes[1].config
    assert (config.url, window.service.connections.reveal(config.connection).secret) == (URL, MARKER)
    assert (notices(window), leaks(home)) == ("", [])
