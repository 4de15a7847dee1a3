import asyncio
import http.client
import json
import shlex
import socket
from urllib.parse import urlsplit

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from flowstudio.ui.connections.copying import CopyField
from flowstudio.ui.runs.source_panels import FolderPanel, SchedulePanel
from flowstudio.ui.runs.webhook_panel import WebhookPanel
from tests.service.support import HOUR, Clock, chain
from tests.ui.driving import press, trigger, words_in
from tests.ui.runs.support import asked, open_flow, shown


def open_trigger(window, source, **more):
    flow = open_flow(window, chain(sources=[source]), **more)
    flow.document.select(["start"])
    return flow


def follow_curl(command):
    """Sends what the command would, and gives the answer's status."""
    _, _, method, url, *rest = shlex.split(command)
    options = list(zip(rest[::2], rest[1::2], strict=True))
    headers = dict(value.split(": ") for flag, value in options if flag == "-H")
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    server = http.client.HTTPConnection(address.hostname, address.port, timeout=10)
    try:
        server.request(method, address.path, dict(options).get("-d"), headers)
        return server.getresponse().status
    finally:
        server.close()


@pytest.fixture
def hook(qtbot, window):
    """A webhook's panel, after "Create a token", with that token."""
    flow = open_trigger(window, {"type": "webhook", "path": "orders"})
    before = shown(qtbot, flow.inspector, WebhookPanel)
    assert not before.listen.isVisible()
    press(before, "Create a token")
    dialog = asked(qtbot, window)
    qtbot.mouseClick(dialog.findChild(CopyField).button, Qt.LeftButton)
    token = QApplication.clipboard().text()
    press(dialog, "Done")
    qtbot.waitUntil(lambda: shown(qtbot, flow.inspector, WebhookPanel).listen.isVisible())
    return shown(qtbot, flow.inspector, WebhookPanel), token


def test_a_schedule_is_put_in_words_with_its_next_five_times(qtbot, window, monkeypatch):
    Clock(monkeypatch).set("2027-03-25T12:00:00+00:00")
    flow = open_trigger(window, {"type": "schedule", "at": "02:30", "timezone": "Europe/Berlin"})
    panel = shown(qtbot, flow.inspector, SchedulePanel)
    assert "Every day at 02:30" in words_in(panel)
    times = [line.replace(" 2027", "") for line in panel.times.text().splitlines()]
    assert times[1:4] == ["Sat 27 Mar, 02:30", "Sun 28 Mar, 03:00", "Mon 29 Mar, 02:30"]
    assert len(times) == 5

    at = shown(qtbot, flow.inspector, "sources.0.at")
    at.selectAll()
    qtbot.keyClicks(at, "7pm")
    qtbot.waitUntil(lambda: "Every day at 19:00" in words_in(flow.inspector))


def test_an_active_interval_shows_the_times_at_which_it_will_really_run(
    qtbot, window, service, finish, monkeypatch
):
    clock = Clock(monkeypatch)
    clock.set("2027-03-25T12:10:00+00:00")
    flow = open_flow(
        window, chain(sources=[{"type": "schedule", "mode": "interval", "every": HOUR, "timezone": "UTC"}])
    )
    finish(service.publish(flow.flow_id, 1))
    qtbot.waitUntil(lambda: bool(service.db.rows("SELECT * FROM schedules")))
    clock.jump(HOUR / 2)
    flow.document.select(["start"])
    assert shown(qtbot, flow.inspector, SchedulePanel).times.text().splitlines()[0].endswith("13:10")


def test_a_folder_source_says_where_it_looks(qtbot, window, tmp_path):
    flow = open_trigger(window, {"type": "folder", "path": "inbox"}, folder=tmp_path)
    assert str(tmp_path / "inbox") in words_in(shown(qtbot, flow.inspector, FolderPanel)).replace(
        "\u200b", ""
    )


def test_the_curl_example_starts_the_published_flow_and_holds_no_token(qtbot, window, service, finish, hook):
    panel, token = hook
    trigger(window, "publish")
    qtbot.waitUntil(lambda: ":0/" not in panel.url.text())
    press(panel, "Copy a curl example")
    example = QApplication.clipboard().text()
    assert token not in example + service.flows.text(window.current.flow_id)
    assert finish(asyncio.to_thread(follow_curl, example)) == 401
    assert finish(asyncio.to_thread(follow_curl, example.replace("YOUR_TOKEN", token))) == 202
    assert service.runs.start_of(service.runs.list()[0].id).input["body"] == {"id": 1}


def test_listening_makes_a_real_request_the_test_input(qtbot, window, service, finish, hook):
    panel, token = hook
    press(panel, "Listen for a test event")
    qtbot.waitUntil(lambda: ":0/" not in panel.url.text())
    press(panel, "Copy a curl example")
    assert (
        finish(asyncio.to_thread(follow_curl, QApplication.clipboard().text().replace("YOUR_TOKEN", token)))
        == 200
    )
    sample = shown(qtbot, window, "testInput").text()
    assert json.loads(sample)["body"] == {"id": 1}
    assert token not in sample
    assert panel.listen.text() == "Listen for a test event"
    assert service.runs.count() == 0


def test_listening_on_a_port_that_is_taken_says_so(qtbot, hook, monkeypatch):
    panel, _ = hook
    panel._patience.setInterval(50)
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setenv("FLOWSTUDIO_WEBHOOK_PORT", str(other.getsockname()[1]))
        press(panel, "Listen for a test event")
        qtbot.waitUntil(lambda: "cannot be opened" in panel.note.text())


@pytest.mark.parametrize("how", ["button", "edit", "close"])
def test_listening_stops(qtbot, window, service, hook, how):
    panel, _ = hook
    press(panel, "Listen for a test event")
    qtbot.waitUntil(lambda: bool(service.db.rows("SELECT * FROM samples")))
    if how == "button":
        press(panel, "Stop listening")
    elif how == "edit":
        qtbot.keyClicks(shown(qtbot, window, "sources.0.path"), "x")
    else:
        window.tabs.remove(window.current)
    qtbot.waitUntil(lambda: not service.db.rows("SELECT * FROM samples"))
