import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from flowstudio.service.service import Service
from flowstudio.store import backup as backups
from flowstudio.store.backup import _uri_of, back_up, restore
from flowstudio.store.database import FILE_NAME, Database, StoreError
from flowstudio.store.flows import FlowStore
from tests.service.support import chain, effect, effects_block, graph, node, publish, settled, until, values


@pytest.fixture
def backup(tmp_path):
    with closing(Database()) as db:
        FlowStore(db).create("Kept", chain())
        back_up(db, tmp_path / "backup #1 100%.db")
    return tmp_path / "backup #1 100%.db"


def names(folder):
    with closing(Database(folder)) as db:
        return [row.name for row in FlowStore(db).list()]


async def test_a_running_service_is_backed_up_and_restored_without_repeating_an_effect(home, tmp_path):
    service, file = Service(), tmp_path / "backup.db"
    await service.start()
    with effects_block([]) as effects:
        asks = [
            node("first", "approval"),
            effect("a", "{{ input }} a"),
            node("second", "approval"),
            effect("b", "{{ input }} b"),
        ]
        flow_id = await publish(service, "Orders", chain(*asks, event_types=["order"]))
        runs = {
            name: (await service.emit("order", name)).started[0] for name in ("ended", "halfway", "untouched")
        }
        await settled(service, 3, "waiting")
        await asyncio.to_thread(back_up, service.db, file)

        async def approve(name):
            (pending,) = await until(
                lambda: [each for each in service.approvals() if each.run_id == runs[name]]
            )
            await service.answer(pending.id, True)

        for name in ("ended", "ended", "halfway"):
            await approve(name)
        await until(lambda: len(service.approvals()) == 2 and service.runs.count(status="waiting") == 2)
        await settled(service, 1)
        service.flows.delete(flow_id)

        kept = await asyncio.to_thread(restore, file, home)

        await until(lambda: {each.node_id for each in service.approvals()} == {"first", "second"})
        assert len(service.approvals()) == 2
        for name in ("halfway", "untouched", "untouched"):
            await approve(name)
        await settled(service, 2)
        assert sorted(values(effects)) == sorted(f"{name} {step}" for name in runs for step in "ab")
        assert (await service.emit("order", "new")).started
        await service.stop()
    assert kept.exists()


def test_a_backup_is_restored_into_a_new_folder_or_over_a_damaged_database(backup, home, tmp_path):
    assert restore(backup, tmp_path / "new") is None
    assert names(tmp_path / "new") == ["Kept"]
    with closing(Database(tmp_path / "new")) as db:
        assert (db.value("PRAGMA journal_mode"), db.value("PRAGMA auto_vacuum")) == ("wal", 2)

    (home / FILE_NAME).write_bytes(b"rubbish" * 1000)
    assert restore(backup, home).read_bytes() == b"rubbish" * 1000
    assert names(home) == ["Kept"]


def make_newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (make_newer, "newer version"),
        (lambda path: path.write_bytes(b""), "not a Flow Studio database"),
        (lambda path: path.write_text('{"nodes": []}'), "not a Flow Studio database"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
    ],
)
def test_a_backup_that_cannot_be_used_changes_nothing(backup, home, spoil, cause):
    spoil(backup)
    before = {path: path.read_bytes() for path in (backup, home / FILE_NAME)}
    with pytest.raises(StoreError, match=cause):
        restore(backup, home)
    assert {path: path.read_bytes() for path in before} == before


def test_a_newer_versions_database_is_not_replaced(backup, home):
    make_newer(home / FILE_NAME)
    with pytest.raises(StoreError, match="newer version"):
        restore(backup, home)


async def test_a_busy_run_repeats_no_more_than_its_step_in_flight_when_a_backup_is_restored(home, tmp_path):
    service, file = Service(), tmp_path / "backup.db"
    await service.start()
    with effects_block([]) as effects:
        each = [node("each", "loop", mode="times", times="100000"), effect("a", seconds=0.001)]
        service.start_run(graph(each, "start each", "each body a"))
        await until(lambda: effects)
        await asyncio.to_thread(back_up, service.db, file)
        await asyncio.to_thread(restore, file, home)
        so_far = len(effects)
        await until(lambda: len(effects) > so_far + 100)
        await service.stop()
    assert len(effects) - len({key for key, _ in effects}) <= 1


async def test_a_schedule_fires_no_time_twice_while_a_backup_is_restored(home, tmp_path, monkeypatch):
    service, file, apply = Service(), tmp_path / "backup.db", backups._apply
    monkeypatch.setattr(backups, "_apply", lambda *given, **more: (time.sleep(0.4), apply(*given, **more)))
    await service.start()
    with effects_block([]) as effects:
        often = [{"type": "schedule", "mode": "interval", "every": 100, "missed": "all", "overlap": "allow"}]
        await publish(service, "Tick", chain(effect("a", "{{ input.scheduled_at }}"), sources=often))
        await asyncio.to_thread(back_up, service.db, file)
        await asyncio.to_thread(restore, file, home)
        so_far = len(effects)
        await until(lambda: len(effects) > so_far + 5)
        await service.stop()
    assert len(set(values(effects))) == len(effects)


def test_a_backup_on_a_network_share_is_named_as_sqlite_wants_it():
    assert _uri_of(PureWindowsPath("//nas/share/my flows.db")) == "file:////nas/share/my%20flows.db"
    assert _uri_of(PureWindowsPath("C:/flows.db")) == "file:///C:/flows.db"
