import base64
import json
import os
import uuid
from urllib.parse import quote, quote_plus

import keyring
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from keyring.backend import KeyringBackend
from keyring.backends import null

from flowstudio.engine.host import BlockError
from flowstudio.graph.reading import dump_graph, graph_text
from flowstudio.service.access import access_summary, missing_connections, remap_connections
from flowstudio.service.connections import Connections
from flowstudio.service.credentials import (
    has_credentials,
    lift_credentials,
    text_without_credentials,
    without_credentials,
)
from flowstudio.service.masking import Masker
from flowstudio.store.errors import StoreError
from tests.servers import SECRET, mail_server, serving
from tests.service.support import chain, node

SHOP = {"origin": "Shop.test:443/v1"}
KEY = "typed-marker-4711"


class MemoryKeyring(KeyringBackend):
    priority = 1
    kept = {}

    def set_password(self, service, name, secret):
        self.kept[name] = secret

    def get_password(self, service, name):
        return self.kept.get(name)

    def delete_password(self, service, name):
        del self.kept[name]


async def test_a_secret_goes_to_the_keychain_and_leaves_with_its_connection(service, home, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", MemoryKeyring())
    saved = service.connections.save("Shop", "bearer", SHOP, f" Bearer {SECRET}\n")
    service.connections.save("Renamed", "bearer", SHOP, None, saved.id)
    found = await Connections(service.db).get(saved.id)
    assert (found.name, found.secret, found.settings["origin"]) == ("Renamed", SECRET, "https://shop.test")
    assert not (home / "secrets").exists()
    service.connections.delete(saved.id)
    assert not MemoryKeyring.kept
    with pytest.raises(BlockError, match="does not exist"):
        await service.connections.get(saved.id)


async def test_without_a_keychain_the_secret_is_in_a_private_file_and_says_so(service, home):
    saved = service.connections.save("Shop", "bearer", SHOP, "first-secret")
    assert "no keychain" in service.connections.storage_note(saved)
    assert os.name == "nt" or (home / "secrets" / saved.id).stat().st_mode & 0o077 == 0
    await service.connections.get(saved.id)
    Connections(service.db).save("Shop", "bearer", SHOP, "second-secret", saved.id)
    assert (await service.connections.get(saved.id)).secret == "second-secret"


async def test_the_environment_supplies_secrets_and_whole_connections(service, monkeypatch, caplog):
    saved = service.connections.save("My shop", "bearer", SHOP)
    with pytest.raises(BlockError, match="set FLOWSTUDIO_SECRET_MY_SHOP"):
        await service.connections.get(saved.id)
    hook = {"id": str(uuid.uuid4()), "kind": "webhook", "secret": KEY}
    monkeypatch.setenv("FLOWSTUDIO_SECRET_MY_SHOP", SECRET)
    monkeypatch.setenv("FLOWSTUDIO_CONNECTION_HOOK", json.dumps(hook))
    monkeypatch.setenv("FLOWSTUDIO_CONNECTION_BAD", json.dumps(hook)[:-1])
    connections = Connections(service.db)
    assert [(await connections.get(each)).secret for each in (saved.id, hook["id"])] == [SECRET, KEY]
    assert "CONNECTION_BAD is ignored" in caplog.text and KEY not in caplog.text


@pytest.mark.parametrize(
    ("name", "settings", "secret", "message"),
    [
        ("shop", SHOP, KEY, "already a connection"),
        ("b", {}, "x", "Fill in Server"),
        ("b", {"origin": "ftp://a.test"}, "x", "begins with https"),
        ("b", {**SHOP, "token": "x"}, "x", "no such setting"),
        ("b", SHOP, "a\r\nb", "one line"),
    ],
)
async def test_a_wrong_connection_is_not_saved(service, name, settings, secret, message):
    service.connections.save("Shop", "bearer", SHOP, KEY)
    with pytest.raises(StoreError, match=message):
        service.connections.save(name, "bearer", settings, secret)
    assert len(service.connections.list()) == 1


async def test_a_test_tells_accepted_from_refused_from_unchecked(service):
    def answer(request):
        allowed = request.path == "/open" or request.headers.get("Authorization") == f"Bearer {KEY}"
        return web.Response(status=200 if allowed else 401, text=request.headers.get("Authorization"))

    test = service.connections.test
    async with serving(answer) as site, mail_server() as box:
        saved = service.connections.save("Shop", "bearer", {"origin": site.url}, KEY)
        assert "accepted the secret" in (await test(saved.id)).message
        refused = await test(kind="bearer", settings=saved.settings, secret="other-secret")
        assert not refused.ok and "401" in refused.message and "other-secret" not in refused.message
        unchecked = await test(saved.id, settings={"origin": site.url, "test_path": "/open"})
        assert "with or without the secret" in unchecked.message
        mail = {**box.settings, "username": "me"}
        assert (await test(kind="smtp", settings=mail, secret="mail-password")).ok
        assert not (await test(kind="smtp", settings=mail, secret="other-secret")).ok


@given(st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=8), st.binary(max_size=4))
def test_a_secret_is_masked_in_every_common_spelling(secret, before):
    masker = Masker()
    masker.hide(secret)
    encoded = base64.b64encode(before + secret.encode() + before).decode()
    for form in (
        secret,
        quote(secret),
        quote_plus(secret),
        quote(quote_plus(secret)),
        json.dumps(secret),
        encoded,
    ):
        value = [{form: f"a{form}b"}]
        ((key, text),) = masker.mask(value)[0].items()
        assert "[secret]" in key and "[secret]" in text
        assert value == [{form: f"a{form}b"}]


def test_masking_leaves_other_data_alone():
    masker = Masker()
    for secret in ("a", "admin", "123456789012"):
        masker.hide(secret)
    assert masker.mask(["a", "administer", "admin", 123456789012, 5]) == [
        "a",
        "administer",
        "[secret]",
        "[secret]",
        5,
    ]


def request(**config):
    return chain(node("call", "http.request", **{"url": "https://a.test/x", **config}))


@pytest.mark.parametrize(
    "config",
    [
        {"headers": {"authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Api-Key": KEY, "Cookie": f"id={KEY}"}},
        {"headers": {"X-Shopify-Access-Token": KEY}, "method": "UNREADABLE"},
        *({"headers": {name: KEY}} for name in ("X-Api-Token", "X-Shop-Secret", "Ocp-Apim-Subscription-Key")),
        *({"headers": {name: KEY}} for name in ("X-Shop-Key", "AppToken", "X-Session-Id", "X-Passphrase")),
        {"headers": {"X-Shop": f"Bearer {KEY}"}},
        {"headers": {"X-Shop": f"sk_live_{KEY}-0123"}},
        {"headers": {"X-Shop": f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{KEY}"}},
        {"query": {"hapikey": KEY, "consumer_secret": KEY}},
        {"query": {"token": KEY}},
        {"url": f"https://me:{KEY}@a.test/x"},
        {"url": f"https://{KEY}@a.test/x"},
        {"url": f"{{{{ input.base }}}}/x?a=1&api_key={KEY}"},
        {"url": f"https://hooks.slack.com/services/T0/B0/{KEY}"},
    ],
)
async def test_a_typed_credential_moves_into_one_connection_however_often_it_is_lifted(service, config):
    graph = chain(node("group", "flow.call", graph=dump_graph(request(**config))))
    assert has_credentials(graph) and KEY not in graph_text(without_credentials(graph))
    lifted = lift_credentials(graph, service.connections)
    made = service.connections.ids()
    assert KEY not in graph_text(lifted) and all(each in graph_text(lifted) for each in made) and made
    assert not has_credentials(lifted)
    assert lift_credentials(graph, service.connections) == lifted and service.connections.ids() == made


def test_ordinary_values_and_expressions_stay_in_the_graph():
    headers = {"Authorization": "Bearer {{ steps.login.token }}", "Idempotency-Key": KEY, "X-Api-Key": ""}
    graph = request(url=f"https://a.test/@me?key=name&page_token={KEY}&to=a@b.test", headers=headers)
    assert without_credentials(graph) is graph


def test_a_guess_takes_no_ordinary_header_and_stops_no_flow_with_a_computed_server():
    ordinary = dict.fromkeys(
        ("X-Request-Id", "X-Cache-Key", "X-Project-Key", "X-Page-Token", "X-Author"), KEY
    )
    ordinary |= dict.fromkeys(
        ("X-Auth-Tenant-Id", "X-Passenger-Id", "X-Session-Date", "X-Auth-User", "X-Key-Id"), KEY
    )
    ordinary |= {
        "X-Sort-Key": "created_at_descending",
        "X-Auth-Type": "oauth2",
        "X-Plan": "Basic subscription",
    }
    assert not has_credentials(request(headers=ordinary))
    assert not has_credentials(request(url="{{ input }}/x", headers={"X-Shop-Key": KEY}))
    assert not has_credentials(request(url=f"{{{{ input }}}}/x?jwt={KEY}", query={"consumer_secret": KEY}))
    assert not has_credentials(request(headers={"X-Second-Pass": "true", "X-Pass": "2"}))


def test_a_draft_of_broken_json_loses_a_guessed_header_but_no_setting_of_a_like_name():
    text = f'{{"output_key": "orders_of_2026_sorted", "headers": {{"X-Shop-Key": "{KEY}'
    assert text_without_credentials(text) == text.removesuffix(KEY)


async def test_a_placeholder_key_and_a_short_password_work(service):
    connections = service.connections
    assert (await connections.get(connections.save("Local model", "bearer", SHOP, "x").id)).secret == "x"
    await connections.get(connections.save("Router", "basic", {**SHOP, "username": "admin"}, "pw").id)
    assert connections.mask(base64.b64encode(b"admin:pw").decode()) == "[secret]"


def test_an_imported_flow_lists_what_it_can_touch_and_takes_local_connections():
    theirs, mine = str(uuid.uuid4()), str(uuid.uuid4())
    inner = chain(node("run", "command", program="git", arguments=["a b"]), node("py", "code.python"))
    graph = chain(
        node(
            "call",
            "http.request",
            url="https://a.test/x",
            connection=theirs,
            response="file",
            save_as="a.pdf",
        ),
        node("group", "flow.call", graph=dump_graph(inner)),
    )
    assert access_summary(graph).lines({theirs: "Shop"}) == [
        "Runs a command: git 'a b'",
        "Runs code: Python",
        "Uses files: HTTP request (a.pdf)",
        "Uses a connection: Shop, in HTTP request",
        "Contacts https://a.test",
    ]
    assert not access_summary(request())
    assert [(each.id, each.server) for each in missing_connections(graph, {mine})] == [
        (theirs, "https://a.test")
    ]
    assert missing_connections(remap_connections(graph, {theirs: mine}), {mine}) == []


async def test_old_access_tokens_are_forgotten_but_saved_secrets_and_tokens_in_use_are_not(service):
    connections = service.connections
    connections.save("Shop", "bearer", SHOP, KEY)
    for number in range(150):
        connections.hide(f"token-{number:03}")
        connections.hide("token-in-use")
    values = [KEY, "token-in-use", "token-149", "token-000"]
    assert connections.mask(values) == ["[secret]"] * 3 + ["token-000"]


async def test_a_credential_for_a_computed_server_is_sent_nowhere_until_its_server_is_named(service):
    async with serving() as site:
        graph = request(url="{{ input }}/x", headers={"Authorization": f"Bearer {KEY}"})
        assert "Fill in its Server" in (await service.start_run(graph, site.url).get_result()).error.message
        assert not site.requests
        (made,) = service.connections.list()
        service.connections.save(made.name, made.kind, {"origin": site.url}, None, made.id)
        assert (await service.start_run(graph, site.url).get_result()).status == "completed"
    assert site.requests[0].headers["Authorization"] == f"Bearer {KEY}"


async def test_a_keychain_that_is_switched_off_does_not_swallow_the_secret(service, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", null.Keyring())
    saved = service.connections.save("Shop", "bearer", SHOP, SECRET)
    assert (saved.secret_in, Connections(service.db).reveal(saved.id).secret) == ("file", SECRET)


async def test_a_secret_from_the_environment_reaches_no_connection_with_a_similar_name(service, monkeypatch):
    monkeypatch.setenv("FLOWSTUDIO_SECRET_MY_SHOP", SECRET)
    connections = Connections(service.db)
    connections.save("My shop", "bearer", SHOP)
    with pytest.raises(StoreError, match="already a connection named “My shop”"):
        connections.save("my-shop", "bearer", {"origin": "other.test"}, KEY)
    typed = chain(node("get", "http.request", url="https://my.shop/", headers={"X-Api-Key": KEY}))
    lifted = lift_credentials(typed, connections).nodes[1].config.connection
    assert connections.reveal(lifted).secret == KEY
