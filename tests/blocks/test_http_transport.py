"""What goes over the wire where aiohttp's own defaults would be wrong."""

import asyncio
import gzip
import ssl
import sys
import urllib.request
import zlib

import aiohttp
import pytest
from aiohttp import web

from flowstudio.blocks import network
from flowstudio.blocks.web import client
from flowstudio.engine.host import BlockError
from tests.servers import certificate, echo, serving


@pytest.fixture
async def site():
    async with serving() as site:
        yield site


@pytest.fixture
def call(run_block, site):
    return lambda input=None, path="/", **config: run_block(
        "http.request", {"url": site.url + path, **config}, input
    )


async def hang_up(request, after=b""):
    request.transport.write(after)
    request.transport.close()
    await asyncio.Event().wait()


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST", "PATCH"])
@pytest.mark.parametrize("how", ["close", "abort"])
async def test_a_request_with_an_effect_is_not_resent_after_a_lost_connection(call, site, method, how):
    site.handler = lambda request: getattr(request.transport, how)()
    with pytest.raises(BlockError, match="may have acted on it"):
        await call(method=method)
    assert len(site.requests) == 1


async def test_a_get_survives_a_kept_connection_that_the_server_has_given_up(call, site):
    answers = iter([lambda request: web.Response(status=302, headers={"Location": "/next"}), hang_up, echo])
    site.handler = lambda request: next(answers)(request)
    assert (await call())["body"]["target"] == "/next"
    assert site.requests[0].protocol is site.requests[1].protocol


async def test_a_put_that_reached_nobody_says_so(run_block):
    async with serving() as gone:
        pass
    with pytest.raises(BlockError, match="nothing is listening"):
        await run_block("http.request", {"url": gone.url, "method": "PUT"})


@pytest.mark.parametrize("rest", [b"Set-Cookie: id=private\r\nX", b"Content-Length: 9\r\n\r\nabc"])
async def test_half_an_answer_fails_in_plain_words(call, site, rest):
    site.handler = lambda request: hang_up(request, b"HTTP/1.1 200 OK\r\n" + rest)
    with pytest.raises(BlockError, match=r"failed: the answer was cut off or damaged\.$"):
        await call()


ROWS = "".join(f"{number},row\n" for number in range(5000)).encode()
PACKED = [
    ("gzip", gzip.compress(ROWS)),
    ("GZIP", gzip.compress(ROWS[:99]) + gzip.compress(ROWS[99:])),
    ("deflate", zlib.compress(ROWS)),
    ("deflate", zlib.compress(ROWS, wbits=-15)),
]


@pytest.mark.parametrize(("encoding", "packed"), PACKED, ids=range(len(PACKED)))
async def test_a_line_break_after_a_compressed_answer_does_no_harm(call, site, encoding, packed):
    site.handler = lambda request: web.Response(body=packed + b"\r\n", headers={"Content-Encoding": encoding})
    assert (await call(response="text"))["body"] == ROWS.decode()


@pytest.mark.parametrize(("encoding", "packed"), PACKED, ids=["gzip", "members", "zlib", "raw"])
async def test_a_compressed_answer_without_a_length_counts_only_if_it_is_whole(call, site, encoding, packed):
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: {encoding}\r\n\r\n".encode()
    site.handler = lambda request: hang_up(request, head + packed)
    assert (await call())["body"] == ROWS.decode()
    site.handler = lambda request: hang_up(request, head)
    assert (await call(method="HEAD"))["status"] == 200
    for size in (1, len(packed) // 2, len(packed) - 1):
        site.handler = lambda request, size=size: hang_up(request, head + packed[:size])
        with pytest.raises(BlockError, match="cut off or damaged"):
            await call()


async def test_an_answer_in_a_compression_that_was_not_offered_is_refused(call, site):
    site.handler = lambda request: web.Response(body=b"abc", headers={"Content-Encoding": "br"})
    with pytest.raises(BlockError, match="compressed with br"):
        await call()
    assert site.requests[0].headers["Accept-Encoding"] == "gzip, deflate"


async def test_a_connection_that_is_never_accepted_does_not_advise_a_longer_timeout(call, monkeypatch):
    async def time_out(*arguments, **options):
        raise TimeoutError

    monkeypatch.setattr(aiohttp.TCPConnector, "connect", time_out)
    with pytest.raises(BlockError, match="accepted no connection within 30"):
        await call()


async def test_a_post_without_a_body_claims_no_type(call):
    assert "Content-Type" not in (await call(method="POST"))["body"]["sent"]


@pytest.mark.parametrize("cookie", ["id=ab/c+d==", 'id="x y"', "id=a,b:c@d", "id="])
async def test_a_cookie_goes_back_as_it_came(call, site, cookie):
    moved = web.Response(status=302, headers={"Location": "/next", "Set-Cookie": f"{cookie}; Path=/"})
    site.handler = lambda request: moved if request.path == "/" else echo(request)
    assert (await call())["body"]["sent"]["Cookie"] == cookie


async def test_escapes_in_a_path_are_kept(call):
    seen = await call("a;b=c@d", "/x:y/{{ input }}/%3A%2f/é 100%")
    assert seen["body"]["target"] == "/x:y/a%3Bb%3Dc%40d/%3A%2f/%C3%A9%20100%25"


@pytest.mark.parametrize("relation", ['"next last"', "Next"])
async def test_a_next_link_is_followed_however_its_relation_is_written(call, site, relation):
    first = web.json_response([1], headers={"Link": f"</two>; rel={relation}"})
    site.handler = lambda request: first if request.path == "/" else [2]
    assert (await call(pagination="link"))["body"] == [1, 2]


@pytest.fixture
def use_proxy(monkeypatch):
    monkeypatch.setattr(client, "is_this_computer", lambda host: False)
    monkeypatch.setenv("no_proxy", "")
    return lambda address: monkeypatch.setenv("http_proxy", address)


async def test_a_proxy_needs_no_scheme_and_is_bypassed_by_host_and_port(call, site, use_proxy, monkeypatch):
    async with serving(lambda request: "proxied") as proxy:
        use_proxy(proxy.url.removeprefix("http://"))
        assert (await call())["body"] == "proxied"
    with pytest.raises(BlockError, match=r"the proxy .* nothing is listening"):
        await call()
    monkeypatch.setenv("no_proxy", site.url.removeprefix("http://"))
    assert (await call())["body"]["target"] == "/"


async def test_a_server_that_macos_exempts_by_a_pattern_is_not_proxied(call, use_proxy, monkeypatch):
    settings = {"exclude_simple": False, "exceptions": ["*.0.1"]}
    monkeypatch.setattr(
        urllib.request,
        "proxy_bypass",
        lambda host: urllib.request._proxy_bypass_macosx_sysconf(host, settings),
    )
    async with serving(lambda request: "proxied") as proxy:
        use_proxy(proxy.url)
        assert (await call())["body"] != "proxied"


async def test_a_socks_proxy_works_if_it_also_speaks_http_and_is_blamed_if_not(call, use_proxy):
    async with serving(lambda request: "proxied") as proxy:
        use_proxy(proxy.url.replace("http://", "socks5://me:private@"))
        assert (await call())["body"] == "proxied"
        proxy.handler = hang_up
        with pytest.raises(BlockError, match="SOCKS") as failure:
            await call()
    assert "private" not in str(failure.value)


async def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(call, site, use_proxy):
    use_proxy(site.url.replace("//", "//me:private@") + "x")
    with pytest.raises(BlockError, match=r"^This computer's proxy for http is not of the form \S+$"):
        await call()
    assert not site.requests


@pytest.mark.skipif(sys.platform in ("win32", "darwin"), reason="The system itself verifies there.")
async def test_the_systems_certificates_are_read_once_and_verified(run_block, tmp_path, monkeypatch, request):
    tls, authority = certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    network._system_trust.cache_clear()
    request.addfinalizer(network._system_trust.cache_clear)
    assert type(network.tls_context()) is ssl.SSLContext
    async with serving(tls=tls) as trusted, serving(tls=certificate(tmp_path)[0]) as stranger:
        assert (await run_block("http.request", {"url": trusted.url}))["status"] == 200
        with pytest.raises(BlockError, match="not trusted"):
            await run_block("http.request", {"url": stranger.url})


async def test_a_header_that_looks_like_a_key_does_not_follow_a_redirect_to_another_server(call, site):
    async with serving() as other:
        site.handler = lambda request: web.Response(status=302, headers={"Location": other.url})
        sent = (await call(headers={"X-Shop-Key": "0123456789abcdef", "X-Shop": "Acme"}))["body"]["sent"]
    assert "X-Shop" in sent and "X-Shop-Key" not in sent
