import asyncio
import base64
import json
import subprocess
import sys
from urllib.parse import quote

from aiohttp import web

from flowstudio.graph.reading import graph_text
from tests.servers import echo, serving
from tests.service.support import chain, node

SAVED, TYPED = "saved/marker+Qq81zz", "typed-marker-Ww42yy"


async def flowstudio(*arguments, stdin="", code=0):
    command = [sys.executable, "-m", "flowstudio", *arguments]
    result = await asyncio.to_thread(
        subprocess.run, command, input=stdin, capture_output=True, encoding="utf-8"
    )
    result.output = result.stdout + result.stderr
    assert result.returncode == code, result.output
    return result


async def test_a_connection_is_added_tested_changed_and_removed():
    def answer(request):
        return web.Response(status=200 if request.headers.get("X-Shop") == SAVED else 403)

    async with serving(answer) as site:
        add = ("connections", "add", "Shop", "header")
        added = await flowstudio(*add, f"origin={site.url}", "header=X-Shop", stdin="wrong\n")
        assert "no keychain" in added.stderr
        assert "403" in (await flowstudio("connections", "test", "shop", code=1)).stderr
        await flowstudio(*add, "--update", stdin=f"\ufeff{SAVED}\r\n")
        assert "accepted" in (await flowstudio("connections", "test", "Shop")).stdout
    listed = (await flowstudio("connections", "list", "--json")).stdout
    assert json.loads(listed)[0]["id"] == added.stdout.strip() and SAVED not in listed
    assert SAVED not in (await flowstudio(*add, SAVED, code=2)).output
    await flowstudio("connections", "remove", "Shop")
    await flowstudio("connections", "remove", "Shop", code=2)


async def test_a_secret_that_a_server_echoes_is_in_no_database_log_or_export(tmp_path, home):
    async def answer(request):
        seen = json.dumps(await echo(request))
        spelled = [seen, quote(seen), base64.b64encode(seen.encode()).decode()]
        return web.json_response(
            spelled, status=500 if request.path == "/fail" else 200, headers={"X-Seen": seen}
        )

    async with serving(answer) as site:
        added = await flowstudio("connections", "add", "Shop", "query", f"origin={site.url}", stdin=SAVED)
        keys = {"connection": added.stdout.strip(), "headers": {"Authorization": f"Bearer {TYPED}"}}
        flow = chain(
            node("one", "http.request", url=site.url, output_key="one", **keys),
            node("paged", "http.request", url=site.url, pagination="link", **keys),
            node("say", "log", message="{{ steps.one }}"),
            node("two", "http.request", url=f"{site.url}/fail", **keys),
        )
        file = tmp_path / "flow.json"
        file.write_text(graph_text(flow))
        shown = [
            await flowstudio("run", str(file), "--json", code=1),
            await flowstudio("import", str(file), "--name", "Saved"),
            await flowstudio("run", "Saved", "--json", code=1),
            await flowstudio("export", "Saved"),
            await flowstudio("export", str(file)),
        ]
    assert len(site.requests) == 6
    assert all(r.query["api_key"] == SAVED and TYPED in r.headers["Authorization"] for r in site.requests)
    kept = [path.read_bytes() for path in home.rglob("*") if path.is_file() and path.parent.name != "secrets"]
    everything = b"".join([*kept, *(result.output.encode() for result in shown)])
    assert b"[secret]" in everything
    for secret in (SAVED, TYPED):
        assert secret[-6:].encode() not in everything
        assert not any(base64.b64encode(secret[shift:][:12].encode()) in everything for shift in range(3))
