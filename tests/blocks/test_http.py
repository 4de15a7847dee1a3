import asyncio
import base64
import gzip
import json

import pytest
from aiohttp import web

from flowstudio.blocks.web import client
from flowstudio.blocks.web.config import RequestConfig
from flowstudio.engine.host import BlockError
from tests.servers import SECRET, ConnectedHost, certificate, echo, serving

AWKWARD = 'He said "hi"\nand & left, Zoë'


@pytest.fixture
async def site():
    async with serving() as site:
        yield site


@pytest.fixture
def host(tmp_path):
    return ConnectedHost(tmp_path)


@pytest.fixture
def call(run_block, site, host, monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0)

    def call(input=None, path="/", **config):
        return run_block("http.request", {"url": site.url + path, **config}, input, host=host)

    return call


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


@pytest.mark.parametrize("body", [{"all": "{{ input }}"}, '{"all": "{{ input }}"}'])
async def test_a_body_goes_as_json_with_typed_values(call, body):
    value = {"text": AWKWARD, "id": 9007199254740993001, "list": [1.5, None, True]}
    seen = (await call(value, method="POST", body=body))["body"]
    assert json.loads(seen["text"]) == {"all": value}
    assert seen["sent"]["Content-Type"] == "application/json"


async def test_values_in_the_url_and_query_stay_values(call):
    seen = await call("a/b&c=d#e", "/x/{{ input }}?q={{ input }}", query={"n": [1, True], "no": None})
    assert seen["body"]["target"].startswith("/x/a%2Fb")
    assert seen["body"]["query"] == [["q", "a/b&c=d#e"], ["n", "1"], ["n", "true"]]


async def test_a_signed_address_is_sent_as_it_is_spelled_and_a_typed_one_is_escaped(call, site):
    signed = "/file?Credential=a%2Fb%3Ac&Signature=x%2By%3D%7e"
    assert (await call(path=signed))["body"]["target"] == signed
    site.handler = lambda request: (
        echo(request) if request.query else web.Response(status=302, headers={"Location": signed})
    )
    assert (await call())["body"]["target"] == signed
    assert (await call(path="/?q=50% Zoë"))["body"]["query"] == [["q", "50% Zoë"]]


@pytest.mark.parametrize("form", ["form", "multipart"])
async def test_forms_arrive_field_by_field(call, site, tmp_path, form):
    (tmp_path / "Bär 1.bin").write_bytes(b"\0\xff")

    async def read(request):
        return {
            k: v if isinstance(v, str) else [v.filename, *v.file.read()]
            for k, v in (await request.post()).items()
        }

    site.handler = read
    body = {"text": "{{ input }}", "n": 2}
    seen = await call(AWKWARD, method="POST", body_format=form, body=body, files={"f": "Bär 1.bin"})
    assert seen["body"] == {"text": AWKWARD, "n": "2"} | (
        {"f": ["Bär 1.bin", 0, 255]} if form != "form" else {}
    )


@pytest.mark.parametrize("headers", [{"X-Note": "a{{ input }}"}, {"X-A\r\nX-B": "1"}])
async def test_a_line_break_in_a_header_sends_nothing(call, site, headers):
    with pytest.raises(BlockError, match="header"):
        await call("\r\nX-Admin: 1", headers=headers)
    assert not site.requests


async def test_a_failing_status_names_the_cause_unless_opted_out(call, site):
    site.handler = lambda request: web.json_response({"why": "no such order"}, status=404)
    with pytest.raises(BlockError, match=r"GET http://127.*/orders answered 404.*no such order"):
        await call(path="/orders")
    assert (await call(fail_on_status=False))["status"] == 404


@pytest.mark.parametrize(
    ("method", "status", "wait", "calls"),
    [
        ("GET", 503, "0", 5),
        ("POST", 429, "0", 5),
        ("POST", 503, "0", 1),
        ("GET", 429, "9999", 1),
        ("GET", 500, "", 1),
    ],
)
async def test_a_request_is_repeated_when_asked_and_safe(call, site, method, status, wait, calls):
    site.handler = lambda request: web.Response(status=status, headers={"Retry-After": wait})
    with pytest.raises(BlockError, match=str(status)):
        await call(method=method)
    assert len(site.requests) == calls


async def test_the_idempotency_key_is_the_same_for_a_retry_and_new_for_another_run(call, site):
    site.handler = in_turn(web.Response(status=500), {}, {})
    await call(method="POST", retry={"attempts": 1})
    await call(method="POST")
    first, retried, other = (request.headers["Idempotency-Key"] for request in site.requests)
    assert first == retried != other


async def test_the_size_limit_holds_after_decompression(call, site):
    packed = gzip.compress(bytes(65 * 1024 * 1024), 1)
    site.handler = lambda request: web.Response(body=packed, headers={"Content-Encoding": "gzip"})
    with pytest.raises(BlockError, match="limit of 64 MB"):
        await call()


async def test_a_silent_server_times_out(call, site):
    site.handler = lambda request: asyncio.sleep(60)
    with pytest.raises(BlockError, match="timeout"):
        await call(timeout=100)


async def test_a_download_overwrites_nothing(call, site, tmp_path):
    site.handler = lambda request: web.Response(body=b"\x89PNG\0\0\x81\x8d\xff", content_type="image/png")
    (tmp_path / "a.png").write_text("mine")
    assert (await call(response="file", save_as="a.png"))["body"]["name"] == "a (2).png"
    assert (tmp_path / "a (2).png").read_bytes() == b"\x89PNG\0\0\x81\x8d\xff"
    with pytest.raises(BlockError, match="Save it as a file"):
        await call()


def paged(request):
    query = request.query
    start = int(query.get("offset") or query.get("cursor") or (int(query.get("page", 1)) - 1) * 2)
    following = start + 2 if start < 4 else None
    link = {"Link": f'<?offset={following}>; rel="next"'} if following else {}
    body = {"data": list(range(5))[start : start + 2], "meta": {"next": following}}
    return web.json_response(body, headers=link)


@pytest.mark.parametrize(
    ("mode", "field"), [("page", ""), ("offset", ""), ("cursor", "meta.next"), ("link", "")]
)
async def test_pages_become_one_list(call, site, mode, field):
    site.handler = paged
    assert (await call(pagination=mode, next_field=field))["body"] == [0, 1, 2, 3, 4]
    assert (await call(pagination=mode, next_field=field, max_pages=2))["body"] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"pagination": "page", "page_parameter": "p"}, "Page 2 has the same items"),
        ({"pagination": "cursor", "next_field": "nxt"}, "but it has “meta.next”"),
        ({"pagination": "page", "items_field": "rows"}, "The answer has: data, meta"),
    ],
)
async def test_a_paging_mistake_is_named_rather_than_giving_part_of_the_list(call, site, config, message):
    site.handler = paged
    with pytest.raises(BlockError, match=message):
        await call(**config)


KINDS = {
    "bearer": ({}, lambda r: r.headers["Authorization"] == f"Bearer {SECRET}"),
    "header": ({"header": "X-Shop"}, lambda r: r.headers["X-Shop"] == SECRET),
    "query": ({}, lambda r: r.query["api_key"] == SECRET),
    "path": ({}, lambda r: r.path == f"/{SECRET}"),
    "basic": (
        {"username": "u"},
        lambda r: base64.b64decode(r.headers["Authorization"][6:]) == f"u:{SECRET}".encode(),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
async def test_a_secret_reaches_its_own_server_only_and_is_masked_when_echoed(call, site, host, kind):
    settings, arrived = KINDS[kind]
    connection = host.add(kind, origin=site.url, **settings)
    seen = json.dumps(await call(path="/~secret~", connection=connection))
    assert arrived(site.requests[0])
    assert "[secret]" in seen and "Zx9" not in seen

    async with serving() as other:
        with pytest.raises(BlockError, match="is only for"):
            await call(url=f"{other.url}/~secret~", connection=connection)
        assert not other.requests
        site.handler = lambda request: web.Response(
            status=307, headers={"Location": other.url + request.raw_path}
        )
        await call(path="/~secret~", connection=connection, headers={"Cookie": "{{ 'Zx9' }}"})
        (followed,) = other.requests
        assert "Zx9" not in f"{followed.raw_path} {dict(followed.headers)}"
        assert "Authorization" not in followed.headers


async def test_a_next_page_on_another_server_is_not_fetched(call, site):
    async with serving() as other:
        site.handler = lambda request: web.json_response([1], headers={"Link": f"<{other.url}>; rel=next"})
        with pytest.raises(BlockError, match="another server"):
            await call(pagination="link")
        assert not other.requests


async def test_a_moved_post_fails_rather_than_losing_its_data(call, site):
    site.handler = lambda request: web.Response(status=301, headers={"Location": "/new"})
    with pytest.raises(BlockError, match="has moved"):
        await call(method="POST", body={"a": 1})
    with pytest.raises(BlockError, match="redirected more than"):
        await call()


async def test_cookies_are_masked(call, site):
    site.handler = lambda request: web.Response(headers={"Set-Cookie": "id=1", "X-Next-Page-Token": "2"})
    headers = (await call())["headers"]
    assert (headers["set-cookie"], headers["x-next-page-token"]) == ("[secret]", "2")


async def test_an_oauth_token_is_reused_renewed_when_refused_and_masked(call, site, host):
    issued = []

    def answer(request):
        if request.path == "/token":
            issued.append(f"access-token-{len(issued)}")
            return {"access_token": issued[-1], "expires_in": 3600}
        return (
            echo(request)
            if request.headers["Authorization"] == f"Bearer {issued[-1]}"
            else web.Response(status=401)
        )

    site.handler = answer
    connection = host.add("oauth2", origin=site.url, token_url=f"{site.url}/token", client_id="me")
    await call(connection=connection)
    assert (await call(connection=connection))["body"]["sent"]["Authorization"] == "Bearer [secret]"
    assert len(issued) == 1
    issued.append("revoked")
    assert (await call(connection=connection))["status"] == 200


async def test_a_certificate_is_verified(call, host, tmp_path):
    tls, authority = certificate(tmp_path)
    async with serving(tls=tls) as site:
        with pytest.raises(BlockError, match="certificate is not trusted"):
            await call(url=site.url)
        connection = host.add("bearer", origin=site.url, ca_file=authority)
        assert (await call(url=site.url, connection=connection))["status"] == 200


@pytest.mark.parametrize("url", ["orders", "file:///orders", "http://"])
async def test_only_web_addresses_are_called(call, url):
    with pytest.raises(BlockError, match="not a web address"):
        await call(url=url)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("curl -sSL https://a.test/x | jq .", {"method": "GET", "url": "https://a.test/x", "body": None}),
        (
            "$ curl -XPUT 'https://a.test' \\\r\n -H 'X-A: b: c' --data-raw $'{\"a\":\"it\\'s é\"}'",
            {"method": "PUT", "headers": {"X-A": "b: c"}, "body": {"a": "it's é"}},
        ),
        (
            "curl a.test -u key: -d a=1 -d a=2 --data-urlencode 'b=x&y'",
            {
                "method": "POST",
                "headers": {"Authorization": "Basic a2V5Og=="},
                "body": {"a": ["1", "2"], "b": "x&y"},
            },
        ),
        ("curl -G https://a.test -d q=1", {"method": "GET", "query": {"q": "1"}}),
        ("curl https://a.test -F f=@a.png -F n=1", {"files": {"f": "a.png"}, "body": {"n": "1"}}),
        ('curl ^"https://a.test^" ^\n --data-raw ^"^{^\\^"a^\\^":1^}^"', {"body": {"a": 1}}),
    ],
)
def test_a_curl_command_fills_in_the_request(command, expected):
    pasted = RequestConfig.from_pasted(command)
    assert {key: pasted[key] for key in expected} == expected
    RequestConfig.model_validate(pasted)


@pytest.mark.parametrize("text", ["", "wget x", "curl 'unclosed", "curl -s"])
def test_other_text_is_no_curl_command(text):
    assert RequestConfig.from_pasted(text) is None


@pytest.mark.parametrize("end", [{"next": None}, {"has_more": False}])
async def test_no_page_is_asked_for_after_one_that_says_it_is_the_last(call, site, end):
    site.handler = in_turn(
        {"next": "more", "results": [1]}, {**end, "results": [2]}, web.Response(status=404)
    )
    assert (await call(pagination="page"))["body"] == [1, 2]


async def test_pages_are_counted_from_the_first_page_that_the_author_names(call, site):
    site.handler = lambda request: ["a", "b"][int(request.query["page"]) :][:1]
    assert (await call(pagination="page", first_page=0))["body"] == ["a", "b"]


async def test_a_link_in_the_body_is_not_passed_over_as_if_there_were_one_page(call, site):
    site.handler = lambda request: {"results": [1], "next": "/?page=2"}
    with pytest.raises(BlockError, match="no Link header, but it has “next”"):
        await call(pagination="link")


async def test_a_broken_link_header_does_not_fail_a_request_that_was_delivered(call, site):
    async def answer(request):
        return web.json_response([1], headers={"Link": '<http://[>; rel="next"'})

    site.handler = answer
    assert (await call(method="POST"))["body"] == [1]


async def test_a_cookie_set_by_a_redirect_comes_back_to_a_server_named_by_its_address(call, site):
    async def answer(request):
        if request.query:
            return web.json_response(dict(request.cookies))
        return web.Response(status=302, headers={"Location": "/?in=1", "Set-Cookie": "visit=7"})

    site.handler = answer
    assert (await call())["body"] == {"visit": "7"}
