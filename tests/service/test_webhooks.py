import asyncio
import socket
import sqlite3
from urllib.parse import urlencode

import aiohttp
import pytest
from yarl import URL

from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service import executor, webhook_server
from flowstudio.service.triggers import webhooks
from flowstudio.store.writer import Writer
from tests.service.support import chain, effect, node, publish, settled, until

TOKEN = "hook-token-0123456789"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def source(service):
    token = service.connections.save("Shop", "webhook", {}, TOKEN)
    return WebhookSource(path="/orders/", connection=token.id)


@pytest.fixture
def hook(service, source):
    async def deploy(*nodes, **changes):
        await publish(service, "Orders", chain(*nodes, sources=[source.replace(**changes).model_dump()]))
        await until(lambda: service.db.setting("webhook_listener"))
        return service.webhook_url(source)

    return deploy


@pytest.fixture
async def client():
    async with aiohttp.ClientSession() as session:
        yield session


async def test_a_request_is_stored_without_its_credentials_before_it_is_acknowledged(service, hook, client):
    url = await hook()
    headers = {**SIGNED, "Cookie": "session=abc", "X-Api-Key": "k", "X-Shop": "Acme"}
    body = {"id": 10**19 + 1, "note": f"my token is {TOKEN}"}

    async with client.post(f"{url}?a=1&a=2&b=é&token={TOKEN}", json=body, headers=headers) as response:
        assert response.status == 202
        received = service.runs.start_of((await response.json())["run_id"]).input

    assert (received["body"]["id"], received["query"]) == (10**19 + 1, {"a": ["1", "2"], "b": "é"})
    assert received["headers"]["x-shop"] == "Acme"
    assert not received["headers"].keys() & {"authorization", "cookie", "x-api-key"}
    assert TOKEN not in str(received)


async def test_json_forms_and_text_arrive_as_values(service, hook, client):
    url = await hook()
    multipart = aiohttp.FormData({"name": "Zoë"}, default_to_multipart=True)
    sent = [
        ({"name": "Zoë", "zip": "01"}, None, {"name": "Zoë", "zip": "01"}),
        (multipart, None, {"name": "Zoë"}),
        (b'{"n": 1}', "application/x-www-form-urlencoded", {"n": 1}),
        ('\ufeff{"n": 2}'.encode(), "application/vnd.shop+json", {"n": 2}),
        ("Zoë".encode("latin-1"), "text/plain; charset=latin-1", "Zoë"),
        (b"", "application/json", None),
    ]
    for data, kind, expected in sent:
        headers = {"X-Webhook-Token": TOKEN, **({"Content-Type": kind} if kind else {})}
        async with client.post(url, data=data, headers=headers) as response:
            assert service.runs.start_of((await response.json())["run_id"]).input["body"] == expected


async def test_a_request_that_is_wrong_is_told_why_and_starts_nothing(service, hook, client, monkeypatch):
    monkeypatch.setattr(webhook_server, "MAX_BODY_BYTES", 1000)
    url = await hook()

    async def endless():
        for _ in range(5):
            yield b"x" * 400

    as_json = {**SIGNED, "Content-Type": "application/json"}
    upload = aiohttp.FormData()
    upload.add_field("file", b"abc", filename="a.txt")
    for method, address, options, status in [
        ("POST", url, {}, 401),
        ("POST", f"{url}?token=wröng", {}, 401),
        ("GET", url, {"headers": SIGNED}, 405),
        ("POST", f"{url}/more", {"headers": SIGNED}, 404),
        ("POST", url, {"headers": as_json, "data": '{"n": '}, 400),
        ("POST", url, {"headers": as_json, "data": "[" * 500}, 400),
        ("POST", url, {"headers": SIGNED, "data": b"\xff\xfe\x00"}, 400),
        ("POST", url, {"headers": SIGNED, "data": b"x" * 1001}, 413),
        ("POST", url, {"headers": SIGNED, "data": endless()}, 413),
        ("POST", url, {"headers": SIGNED, "data": upload}, 415),
    ]:
        async with client.request(method, address, **options) as response:
            assert (response.status, bool((await response.json())["error"])) == (status, True)
    assert service.runs.count() == 0


async def test_a_request_that_cannot_be_stored_is_not_acknowledged(service, hook, client, monkeypatch):
    url = await hook()

    def full(writer, batch):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "commit", full)
        async with client.post(url, headers=SIGNED) as response:
            assert (response.status, "Retry-After" in response.headers) == (503, True)


async def test_a_full_backlog_turns_senders_away_and_a_repeated_key_starts_one_run(
    service, hook, client, monkeypatch
):
    monkeypatch.setattr(executor, "MAX_RUNNING_PER_FLOW", 0)
    monkeypatch.setattr(webhooks, "MAX_BACKLOG", 2)
    url, statuses = await hook(), []
    for key in "aabc":
        async with client.post(url, headers={**SIGNED, "Idempotency-Key": key}) as response:
            statuses.append(response.status)
    assert (statuses, service.runs.count()) == ([202, 202, 202, 429], 2)


async def test_a_respond_block_answers_while_the_run_goes_on(service, hook, client):
    respond = node(
        "r",
        "webhook.respond",
        status=201,
        body={"n": "{{ input.body.n + 1 }}"},
        headers={"X-N": "{{ input.body.n }}"},
    )
    url = await hook(respond, node("ask", "approval"), reply="respond")
    async with client.post(url, json={"n": 1}, headers=SIGNED) as response:
        assert (response.status, await response.json(), response.headers["X-N"]) == (201, {"n": 2}, "1")
    await settled(service, 1, "waiting")

    async with client.post(url, json={"n": "1\r\nSet-Cookie: a=b"}, headers=SIGNED) as response:
        assert (response.status, "Set-Cookie" in response.headers) == (500, False)


@pytest.mark.parametrize(
    ("last", "status"),
    [(effect("a"), 204), (node("f", "fail", message="private"), 500), (node("ask", "approval"), 202)],
)
async def test_a_sender_is_answered_when_the_run_stops_without_responding(
    hook, client, effects, last, status
):
    async with client.post(await hook(last, reply="respond"), headers=SIGNED) as response:
        assert (response.status, "private" in await response.text()) == (status, False)


async def test_a_window_captures_a_test_event_that_another_process_receives(
    service, services, source, client
):
    window = await services()
    listening = asyncio.create_task(window.listen_for_test_event(source))
    await until(lambda: window.db.setting("webhook_listener"))
    url = window.webhook_url(source, test=True)

    async with client.post(url, json={"n": 1}) as response:
        assert response.status == 401
    async with client.post(url, json={"n": 2}, headers=SIGNED) as response:
        assert response.status == 200

    assert (await listening)["body"] == {"n": 2}
    async with client.post(url, headers=SIGNED) as response:
        assert (response.status, service.runs.count()) == (404, 0)


async def test_two_flows_cannot_publish_the_same_webhook(service, source, hook):
    await hook()
    with pytest.raises(FlowValidationError, match="Orders"):
        await publish(service, "Rival", chain(sources=[source.model_dump()]))


async def test_a_taken_port_is_a_problem_until_it_is_free(service, source):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        service.triggers.webhooks.address = holder.getsockname()
        flow_id = await publish(service, "Orders", chain(sources=[source.model_dump()]))
        assert "another program" in (await until(service.problems))[flow_id]
    service.check_clock()
    await until(lambda: not service.problems())


async def test_a_malformed_request_leaves_its_token_in_no_log(service, hook, caplog):
    await hook()
    reader, writer = await asyncio.open_connection(*service.db.setting("webhook_listener")["address"])
    writer.write(f"POST /hooks/orders?name=two words&token={TOKEN} HTTP/1.1\r\n\r\n".encode())
    assert b" 400 " in await reader.read()
    writer.close()
    assert TOKEN not in caplog.text


async def test_a_form_field_with_a_type_of_its_own_is_text_and_no_file(service, hook, client):
    form = aiohttp.FormData()
    form.add_field("payload", '{"n": 1}', content_type="application/json")
    async with client.post(await hook(), data=form, headers=SIGNED) as response:
        assert response.status == 202
        assert service.runs.start_of((await response.json())["run_id"]).input["body"] == {
            "payload": '{"n": 1}'
        }


async def test_a_repeated_header_keeps_all_its_values(service, hook, client):
    headers = [*SIGNED.items(), ("X-Forwarded-For", "a"), ("X-Forwarded-For", "b")]
    async with client.post(await hook(), headers=headers) as response:
        received = service.runs.start_of((await response.json())["run_id"]).input
    assert received["headers"]["x-forwarded-for"] == "a, b"


@pytest.mark.parametrize("line", ["nonsense", "Content-Transfer-Encoding: unheard-of"])
async def test_a_form_with_a_broken_part_is_the_senders_fault(hook, client, line):
    body = f'--b\r\nContent-Disposition: form-data; name="a"\r\n{line}\r\n\r\nx\r\n--b--\r\n'
    headers = {**SIGNED, "Content-Type": "multipart/form-data; boundary=b"}
    async with client.post(await hook(), data=body, headers=headers) as response:
        assert response.status == 400


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
@pytest.mark.parametrize("declared", [True, False])
async def test_a_form_reads_the_same_in_either_encoding(service, hook, client, charset, declared):
    fields = {"Straße": "Zoë + 5 € „groß“", "empty": ""}
    escaped = urlencode(fields, encoding=charset)
    kind = "application/x-www-form-urlencoded" + f"; charset={charset}" * declared
    url = URL(f"{await hook()}?{escaped}", encoded=True)
    for data in (escaped.encode(), "Straße=Zoë+%2B+5+€+„groß“&empty\n".encode(charset)):
        async with client.post(url, data=data, headers={**SIGNED, "Content-Type": kind}) as response:
            received = service.runs.start_of((await response.json())["run_id"]).input
        assert received["body"] == received["query"] == fields


@pytest.mark.parametrize(
    ("data", "charset", "status", "cause"),
    [
        ("a=%EB", "; charset=utf-8", 400, "utf-8"),
        ("a=%81", "", 400, "0x81"),
        ("a=caf%C3%A9%E2%80", "", 400, "unexpected end"),
        ("a=1&" * 2000, "", 413, "fields"),
    ],
    ids=["wrong charset", "no text", "cut off", "too many"],
)
async def test_a_form_that_cannot_be_read_is_refused(hook, client, data, charset, status, cause):
    headers = {**SIGNED, "Content-Type": f"application/x-www-form-urlencoded{charset}"}
    async with client.post(await hook(), data=data, headers=headers) as response:
        assert response.status == status and cause in await response.text()
