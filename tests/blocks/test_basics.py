import logging
from datetime import UTC, datetime, timedelta

import pytest

from flowstudio.engine.host import BlockError, Host, now_ms
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.limits import MAX_WAIT_MS


class Deadlines(Host):
    def __init__(self):
        super().__init__()
        self.seen = []

    async def wait_until(self, context, deadline):
        self.seen.append(deadline)


async def test_log_writes_its_message_at_its_level(run_block, caplog):
    assert await run_block("log", {"message": "Got {{ input }}%s", "level": "warning"}, 7) == "Got 7%s"
    assert caplog.record_tuples == [("flowstudio.flow", logging.WARNING, "Got 7%s")]


async def test_fail_is_a_step_error_with_the_authors_message(start_block):
    result = await start_block("fail", {"message": "No customer {{ input }}"}, 7).get_result()
    assert (result.error.kind, result.error.message) == ("step", "No customer 7")


async def test_wait_does_not_end_early(run_block):
    before = now_ms()
    await run_block("wait", {"ms": 30})
    assert now_ms() >= before + 30


async def test_a_resumed_wait_keeps_its_deadline(replay_block, monkeypatch):
    host = Deadlines()

    def an_hour_passes():
        monkeypatch.setattr("flowstudio.blocks.basics.now_ms", lambda: now_ms() + 3_600_000)

    await replay_block("wait", {"ms": MAX_WAIT_MS}, meanwhile=an_hour_passes, host=host)
    assert host.seen == [host.seen[0]] * 2


@pytest.mark.parametrize("until", ["2020-01-01T01:00:00+01:00", "2020-01-01 00:00Z", 1577836800000])
async def test_wait_until_reads_offsets_and_milliseconds(run_block, until):
    host = Deadlines()
    await run_block("wait", {"until": "{{ input }}"}, until, host=host)
    assert host.seen == [1577836800000]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"ms": MAX_WAIT_MS + 1}, "30 days"),
        ({"until": "2999-01-01"}, "30 days"),
        ({"until": "tomorrow"}, "Expected a date"),
    ],
)
async def test_an_impossible_wait_is_a_validation_error(run_block, config, message):
    with pytest.raises(FlowValidationError, match=message):
        await run_block("wait", config)


@pytest.mark.parametrize(
    ("until", "message"),
    [((datetime.now(UTC) + timedelta(days=31)).isoformat(), "30 days"), (None, "came out empty")],
    ids=["too late", "missing"],
)
async def test_an_impossible_computed_wait_fails_the_step(run_block, until, message):
    with pytest.raises(BlockError, match=message):
        await run_block("wait", {"until": "{{ input }}"}, until)
