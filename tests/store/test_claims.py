from collections import Counter

from flowstudio.service.service import Service
from flowstudio.store import run_states
from flowstudio.store.programs import program_of
from flowstudio.store.runs import RunStart
from tests.service.support import chain

PROGRAM = program_of(chain())


def queue(sql, flow_id, count, wake_at=0):
    starts = [RunStart(program=PROGRAM, flow_id=flow_id) for _ in range(count)]
    for start in starts:
        run_states.add(sql, start)
        sql.execute("UPDATE runs SET wake_at = ? WHERE id = ?", (wake_at, start.id))
    return [start.id for start in starts]


def claim(sql):
    return run_states.claim(sql, "me", True, set(), Counter(), per_flow=3)


async def in_a_store(folder, work):
    service = Service(folder)
    try:
        return await service.db.commit(work)
    finally:
        await service.stop()


async def test_a_backlog_holds_up_neither_other_flows_nor_a_wait_that_has_run_out(tmp_path):
    def work(sql):
        queue(sql, "busy", 1, wake_at=2**60)
        slept, busy = queue(sql, "busy", 1, wake_at=5), queue(sql, "busy", 50)
        others = queue(sql, "quiet", 1) + queue(sql, None, 2)
        return claim(sql), slept + busy[:2] + others

    taken, expected = await in_a_store(tmp_path, work)
    assert taken == expected


async def test_a_claim_does_no_more_work_for_a_longer_backlog(tmp_path):
    def instructions(sql, backlog):
        queue(sql, "busy", backlog)
        steps = []
        sql.set_progress_handler(lambda: steps.append(1), 10)
        assert len(claim(sql)) == 3
        sql.set_progress_handler(None, 0)
        return len(steps)

    short, long = await in_a_store(tmp_path, lambda sql: (instructions(sql, 10), instructions(sql, 500)))
    assert long <= short * 1.5
