"""Keychains that are locked, slow, small or gone."""

import asyncio
import threading

import aiohttp
import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail
from keyring.errors import KeyringLocked, PasswordDeleteError

from flowstudio.engine.host import BlockError
from flowstudio.graph.sources import WebhookSource
from flowstudio.service.connections import Connections
from flowstudio.service.triggers import webhooks
from flowstudio.store import vault
from flowstudio.store.errors import StoreError
from tests.service.support import chain, publish, until

SHOP = {"origin": "shop.test"}
TOKEN = "hook-token-0123456789"


class Keychain(KeyringBackend):
    priority = 5

    def __init__(self):
        self.entries = {}
        self.locked = False
        self.prompts = 0
        self.answered = threading.Event()
        self.answered.set()

    def open(self):
        if self.locked:
            self.prompts += 1
            self.answered.wait()
        if self.locked:
            raise KeyringLocked("Failed to unlock the collection!")
        return self.entries

    def set_password(self, service, name, secret):
        if len(secret.encode("utf-16-le")) > 2560:
            raise OSError(1783, "The stub received bad data")
        self.open()[name] = secret

    def get_password(self, service, name):
        return self.open().get(name)

    def delete_password(self, service, name):
        if self.open().pop(name, None) is None:
            raise PasswordDeleteError(service)


@pytest.fixture
def keychain(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", made := Keychain())
    yield made
    made.answered.set()


async def test_a_token_too_long_for_one_entry_is_kept_replaced_and_erased(service, keychain, monkeypatch):
    monkeypatch.setattr(vault, "ENTRY_LENGTH", 640)
    saved = service.connections.save("Shop", "bearer", SHOP)
    for secret, entries in [("a🔑" * 2000, 8), ("b" * 1281, 4), ("short", 1), ("c" * 641, 3)]:
        service.connections.save("Shop", "bearer", SHOP, secret, saved.id)
        assert (service.connections.reveal(saved.id).secret, len(keychain.entries)) == (secret, entries)
    service.connections.delete(saved.id)
    assert not keychain.entries


async def test_a_locked_keychain_saves_nothing_and_names_the_way_out(service, keychain, home):
    keychain.locked = True
    with pytest.raises(StoreError, match=r"is locked.*set FLOWSTUDIO_SECRET_SHOP"):
        service.connections.save("Shop", "bearer", SHOP, TOKEN)
    assert not service.connections.list() and not (home / "secrets").exists()


@pytest.mark.parametrize("trouble", ["locked", "No keychain"])
async def test_a_secret_that_cannot_be_erased_is_reported(service, keychain, trouble):
    saved = service.connections.save("Shop", "bearer", SHOP, TOKEN)
    keychain.locked = True
    if trouble == "No keychain":
        keyring.set_keyring(fail.Keyring())
    with pytest.raises(
        StoreError, match=f"removed, but its secret could not be erased.*{trouble}.*{saved.id}"
    ):
        service.connections.delete(saved.id)
    assert not service.connections.list()


async def test_a_secret_that_its_owner_has_deleted_already_is_no_error(service, keychain):
    saved = service.connections.save("Shop", "bearer", SHOP, TOKEN)
    keychain.entries.clear()
    service.connections.delete(saved.id)
    assert not service.connections.list()


async def test_a_secret_can_be_entered_again_where_its_keychain_is_gone(service, keychain, caplog):
    saved = service.connections.save("Shop", "bearer", SHOP, TOKEN)
    keyring.set_keyring(fail.Keyring())
    assert service.connections.save("Shop", "bearer", SHOP, "another", saved.id).secret_in == "file"
    assert "could not be erased" in caplog.text


async def test_a_backend_that_writes_plain_text_is_not_called_a_keychain(service, keychain):
    keychain.priority = 0.5
    assert service.connections.save("Shop", "bearer", SHOP, TOKEN).secret_in == "file"


async def test_many_runs_share_one_prompt_and_leave_the_threads_free(service, keychain):
    saved = service.connections.save("Shop", "bearer", SHOP, TOKEN)
    keychain.locked = True
    keychain.answered.clear()
    impatient, *waiting = (asyncio.ensure_future(service.connections.get(saved.id)) for _ in range(64))
    await until(lambda: keychain.prompts)
    await asyncio.wait_for(asyncio.to_thread(impatient.get_name), 10)
    impatient.cancel()
    keychain.locked = False
    keychain.answered.set()
    assert {each.secret for each in await asyncio.gather(*waiting)} == {TOKEN}
    assert keychain.prompts == 1


async def test_a_run_asks_again_after_a_refusal(service, keychain):
    saved = service.connections.save("Shop", "bearer", SHOP, TOKEN)
    connections, keychain.locked = Connections(service.db), True
    with pytest.raises(BlockError, match=r"is locked.*Open the keychain"):
        await connections.get(saved.id)
    keychain.locked = False
    assert (await connections.get(saved.id)).secret == TOKEN


async def test_an_open_prompt_holds_up_no_start_and_a_dismissed_one_stays_away(
    services, keychain, monkeypatch
):
    first = await services()
    source = WebhookSource(path="in", connection=first.connections.save("Hook", "webhook", {}, TOKEN).id)
    flow_id = await publish(first, "Orders", chain(sources=[source.model_dump()]))
    await first.stop()
    keychain.locked = True
    keychain.answered.clear()
    monkeypatch.setattr(webhooks, "KEYCHAIN_SECONDS", 0.05)
    service = await asyncio.wait_for(services(), 10)
    hooks, url = service.triggers.webhooks, f"{service.webhook_url(source)}?token={TOKEN}"
    assert "waiting to be unlocked" in hooks.problems[flow_id]
    async with aiohttp.ClientSession() as client:
        assert (await client.post(url)).status == 503
        monkeypatch.setattr(webhooks, "KEYCHAIN_SECONDS", 10)
        keychain.answered.set()
        for _ in range(3):
            await hooks.refresh()
        assert keychain.prompts == 1 and "is locked" in hooks.problems[flow_id]
        keychain.locked = False
        assert (await client.post(url)).status == 202
    await hooks.refresh()
    assert not hooks.problems
