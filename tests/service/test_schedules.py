import sys

import pytest
import tzlocal

from tests.service.support import DAY, HOUR, chain, effect, node, publish, settled, until, values

NIGHTLY = {"type": "schedule", "at": "02:30", "timezone": "Europe/Berlin"}
STAMP = effect("stamp", "{{ input.time }}")


async def handled(service):
    """Returns once the schedules have looked at the clock as it is now."""
    await service.triggers.schedules.fire_due()


async def test_a_schedule_catches_up_once_for_the_days_that_nothing_ran(services, effects, clock):
    clock.set("2027-10-30T12:00+02:00")
    first = await services()
    await publish(first, "nightly", chain(STAMP, sources=[NIGHTLY]))
    clock.set("2027-10-31T02:30:01+02:00", first)
    await settled(first, 1)
    await first.stop()

    clock.set("2027-10-31T02:30:01+01:00")
    second = await services()
    await handled(second)
    clock.jump(3 * DAY + HOUR, second)
    await settled(second, 2)
    assert values(effects) == ["2027-10-31T02:30:00+02:00", "2027-11-03T02:30:00+01:00"]


async def test_publishing_an_edit_keeps_the_schedule_and_time_switched_off_is_not_caught_up(
    service, effects, clock
):
    hourly = {"type": "schedule", "mode": "interval", "every": HOUR}
    flow_id = await publish(service, "hourly", chain(effect("old"), sources=[hourly]))
    await handled(service)
    clock.jump(HOUR * 0.9)
    service.flows.save(flow_id, chain(effect("new"), sources=[hourly]), base=1)
    await service.publish(flow_id, 2)
    clock.jump(HOUR * 0.1, service)
    await settled(service, 1)

    await service.publish(flow_id, None)
    clock.jump(DAY)
    await service.publish(flow_id, 2)
    await handled(service)
    assert (values(effects), service.runs.count()) == (["new"], 1)


@pytest.mark.parametrize(
    ("overlap", "statuses"),
    [("skip", ["waiting"]), ("queue", ["queued", "waiting"]), ("allow", ["waiting", "waiting"])],
)
async def test_the_policy_for_overlap_decides_what_happens_while_a_run_is_unfinished(
    service, clock, overlap, statuses
):
    await publish(
        service, "nightly", chain(node("ask", "approval"), sources=[{**NIGHTLY, "overlap": overlap}])
    )
    clock.jump(DAY + HOUR, service)
    await settled(service, 1, "waiting")
    clock.jump(DAY + HOUR)
    await handled(service)
    await until(lambda: [row.status for row in service.runs.list()] == statuses)

    await service.answer(service.approvals()[0].id, True)
    await settled(service, 1)
    await until(lambda: service.runs.count(status="waiting") == len(statuses) - 1)


@pytest.mark.parametrize(("missed", "runs"), [("once", 2), ("all", 4)])
@pytest.mark.parametrize("waits", [HOUR, 10 * DAY], ids=["overdue", "still waiting"])
async def test_a_run_that_only_the_stop_held_up_costs_no_catch_up(services, clock, missed, runs, waits):
    clock.set("2027-06-01T02:00+02:00")
    first = await services()
    flow = chain(node("pause", "wait", ms=waits), sources=[{**NIGHTLY, "missed": missed}])
    await publish(first, "nightly", flow)
    clock.set("2027-06-01T02:30:01+02:00", first)
    await settled(first, 1, "waiting")
    await first.stop()

    clock.jump(3 * DAY)
    second = await services(own_triggers=False)
    await handled(second)
    assert second.runs.count() == (runs if waits == HOUR else 1)


@pytest.mark.skipif(sys.platform == "win32", reason="The zone comes from the registry there.")
async def test_a_schedule_without_a_zone_follows_the_computer_to_another(services, effects, clock, request):
    request.addfinalizer(tzlocal.reload_localzone)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Berlin")
        tzlocal.reload_localzone()
        clock.set("2027-06-01T12:00+02:00")
        service = await services()
        await publish(service, "morning", chain(STAMP, sources=[{"type": "schedule", "at": "08:00"}]))
        await handled(service)
        patch.setenv("TZ", "Asia/Tokyo")
        clock.set("2027-06-02T08:00:01+09:00", service)
        await settled(service, 1)
    assert values(effects) == ["2027-06-02T08:00:00+09:00"]


async def test_a_time_that_comes_after_a_publish_never_runs_the_revision_before(
    services, effects, clock, monkeypatch
):
    service = await services(own_triggers=False)
    hourly = {"type": "schedule", "mode": "interval", "every": HOUR}
    flow_id = await publish(service, "hourly", chain(effect("old"), sources=[hourly]))
    service.flows.save(flow_id, chain(effect("new"), sources=[hourly]), base=1)
    await handled(service)

    def read_just_before_the_publish(current=service.deployments.current):
        active = current()
        service.flows.publish(flow_id, 2)
        clock.jump(HOUR)
        return active

    with monkeypatch.context() as patch:
        patch.setattr(service.deployments, "current", read_just_before_the_publish)
        await handled(service)
    await handled(service)
    assert [run.revision for run in service.runs.list()] == [2]
