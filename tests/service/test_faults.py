"""Runs survive kills and failed commits. FLOWSTUDIO_KILLS sets how many kills there are."""

import asyncio
import os
import random
import sqlite3
import sys
from pathlib import Path

import pytest

from flowstudio.service import executor, host, routine
from flowstudio.service.service import Service
from flowstudio.store import journal
from flowstudio.store.errors import StoreError
from flowstudio.store.writer import Writer
from tests.service.support import chain, effect, graph, node, publish, settled, until

KILLS = int(os.environ.get("FLOWSTUDIO_KILLS", "4"))
UNFINISHED = ("queued", "running", "waiting", "interrupted")


def hard_flow(rounds, seconds=0):
    """A loop around a try, a parallel, waits of each kind, and an event that starts another flow."""
    key = "{{ run.id }} {{ loop.index }}"
    results = "[steps.left, steps.right, vars.caught, steps.heard]"
    nodes = [
        node("loop", "loop", mode="times", times=rounds, output_key="all", collect=results),
        node("try", "try"),
        effect("risky", "{{ loop.index }}", seconds=seconds),
        node("fail", "fail", message="round {{ steps.risky }}"),
        node("caught", "assign", mappings=[{"to": "caught", "from": "error.message"}]),
        effect("cleanup", seconds=seconds),
        node("fork", "parallel", branches=["a", "b"]),
        effect("early", seconds=seconds),
        node("long", "wait", ms=25),
        effect("left", "{{ loop.index * 2 }}", seconds=seconds),
        node("short", "wait", ms=3),
        effect("right", "{{ input.n + loop.index }}", seconds=seconds),
        node("tell", "event.emit", event="round", key=key, payload="{{ loop.index }}"),
        node("hear", "event.wait", event="round", key=key, output_key="heard"),
    ]
    edges = (
        "start loop, loop body try, try try risky, risky fail, try catch caught, try finally cleanup,"
        "try fork, fork a early, early long, long left, fork b short, short right, fork tell, tell hear"
    )
    return graph(nodes, *edges.split(","), event_types=["go"], output="steps.all")


def expected_output(rounds):
    return [[index * 2, 7 + index, f"round {index}", index] for index in range(rounds)]


async def deploy(service, rounds, seconds=0):
    await publish(service, "listener", chain(effect("listener"), event_types=["round"]))
    return await publish(service, "hard", hard_flow(rounds, seconds))


def journaled_keys(service):
    return {
        key
        for (key,) in service.db.rows("SELECT id || ':' || place FROM journal JOIN runs ON run = runs.number")
    }


async def launch(marks):
    command = (sys.executable, "-m", "tests.service.victim", str(marks))
    root = Path(__file__).parents[2]
    victim = await asyncio.create_subprocess_exec(*command, cwd=root, stdout=asyncio.subprocess.PIPE)
    assert await victim.stdout.readline()
    return victim


@pytest.mark.timeout(120 + 10 * KILLS)
async def test_kills_at_random_moments_lose_no_run_and_repeat_no_finished_effect(services, effects, tmp_path):
    rounds, chance, marks = 4, random.Random(5), tmp_path / "marks"
    watcher = await services(own_triggers=False)
    flow_id = await deploy(watcher, rounds, seconds=0.003)
    started, finished_before, killed_mid_run = [], [], 0

    for _ in range(KILLS):
        while watcher.runs.count(flow_id=flow_id, status=UNFINISHED) < 3:
            started += (await watcher.emit("go", {"n": 7})).started
        victim = await launch(marks)
        await asyncio.sleep(chance.uniform(0, 0.25))
        victim.kill()
        await victim.wait()
        killed_mid_run += watcher.runs.count(status="running") > 0
        finished_before.append((len(marks.read_text().splitlines()), journaled_keys(watcher)))
    victim = await launch(marks)
    try:
        await until(lambda: not watcher.runs.count(status=UNFINISHED), 100)
    finally:
        victim.kill()
        await victim.wait()

    done = marks.read_text().splitlines()
    for position, finished in finished_before:
        assert finished.isdisjoint(done[position:])
    assert [watcher.runs.result(run_id).get("output") for run_id in started] == [
        expected_output(rounds)
    ] * len(started)
    assert watcher.runs.count() == watcher.runs.count(status="completed") == len(started) * (1 + rounds)
    assert len(set(done)) == len(started) * rounds * 6
    assert watcher.db.value("PRAGMA integrity_check") == "ok"
    print(f"{killed_mid_run} mid-run, {len(started)} runs, {len(done) - len(set(done))} repeats")


class FailingDisk:
    def __init__(self, monkeypatch, lands):
        self.countdown = None
        self.broken = False
        commit = Writer.commit

        def failing(writer, batch):
            if self.countdown is not None:
                self.countdown -= 1
            if self.countdown != 0 and not self.broken:
                return commit(writer, batch)
            if lands:
                commit(writer, batch)
            error = sqlite3.OperationalError("disk I/O error")
            error.sqlite_errorcode = sqlite3.SQLITE_IOERR
            raise error

        monkeypatch.setattr(Writer, "commit", failing)
        monkeypatch.setattr(host, "SHORT_WAIT_MS", 10)
        monkeypatch.setattr(journal, "RETRY_SECONDS", (0,))
        monkeypatch.setattr(journal, "PATIENT_RETRY_SECONDS", 0.005)
        for module in (executor, host, routine):
            monkeypatch.setattr(module, "RETRY_MS", 5)


@pytest.mark.parametrize("lands", [False, True], ids=["before it lands", "after it lands"])
async def test_failing_the_nth_commit_changes_nothing_about_how_a_run_ends(
    service, effects, monkeypatch, lands
):
    disk = FailingDisk(monkeypatch, lands)
    await deploy(service, 1)
    await until(lambda: service.db.setting("pruned_at"))
    for nth in range(2, 200):  # the first commit is the event's own
        effects.clear()
        disk.countdown = nth
        (run_id,) = (await service.emit("go", {"n": 7})).started
        await settled(service, 2 * (nth - 1))
        await service.executor.idle()

        assert service.runs.result(run_id)["output"] == expected_output(1)
        assert service.runs.count() == 2 * (nth - 1)
        assert len(effects) == len({key for key, _ in effects}) == 6
        places = [entry.place for entry, _ in service.runs.entries(run_id)]
        assert len(places) == len(set(places))
        if disk.countdown > 0:
            break
    assert 15 < nth < 199
    disk.countdown = None


@pytest.mark.parametrize("lands", [False, True])
async def test_a_run_whose_start_cannot_be_stored_has_no_effect_unless_it_was(
    home, effects, monkeypatch, lands
):
    service, disk = Service(home), FailingDisk(monkeypatch, lands)
    disk.countdown = 1
    with pytest.raises(StoreError, match="disk"):
        await service.start_run(chain(effect("a"))).get_result()
    assert effects == []
    if lands:
        await settled(service, 1)
    assert service.runs.count() == len(effects) == lands
    await service.stop()


async def test_a_triggered_run_outlasts_a_full_disk_while_a_caller_is_told_of_it(
    service, effects, monkeypatch
):
    disk = FailingDisk(monkeypatch, lands=False)
    flow = chain(effect("a", "{{ input }}", seconds=0.3), event_types=["go"])
    await publish(service, "flow", flow)
    await service.emit("go", "triggered")
    by_hand = service.start_run(flow, "by hand", test=True)
    await until(lambda: len(effects) == 2)
    disk.broken = True
    with pytest.raises(StoreError, match="disk"):
        await by_hand.get_result()
    await asyncio.sleep(0.05)

    disk.broken = False
    await settled(service, 1)
    await settled(service, 1, "interrupted")
    assert len(effects) == 2


async def test_of_two_processes_one_fires_and_executes_and_the_other_takes_over_when_it_dies(
    services, effects, tmp_path
):
    tick = {"type": "schedule", "mode": "interval", "every": 100, "overlap": "allow", "missed": "all"}
    terminal = await services(own_triggers=False)
    await publish(terminal, "tick", chain(effect("tick"), sources=[tick]))
    serve = await launch(tmp_path / "marks")
    try:
        await settled(terminal, 1)
        window = await services()
        await settled(window, window.runs.count() + 3)
        assert (window.triggers.owned, effects) == (False, [])
    finally:
        serve.kill()
        await serve.wait()
    finished = journaled_keys(terminal)
    await until(lambda: len(effects) >= 3)
    await window.stop()

    assert finished.isdisjoint(key for key, _ in effects)
    times = sorted(
        terminal.runs.start_of(row.id).input["scheduled_at"] for row in terminal.runs.list(limit=9999)
    )
    assert times == list(range(times[0], times[-1] + 1, 100))
