from itertools import islice

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.graph.sources import ScheduleSource
from flowstudio.service.timetable import MAX_CATCH_UP, advance, describe, local_time, next_times
from tests.service.support import DAY, HOUR, ms

NIGHTLY = ScheduleSource(at="02:30", timezone="Europe/Berlin")


def fired(source, start, steps):
    now = until = ms(start)
    times = []
    for step in steps:
        now += step
        due, until = advance(source, until, now)
        times += due
    return times


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-26T12:00+01:00", ["27 02:30+0100", "28 03:00+0200", "29 02:30+0200"]),
        ("2027-10-29T12:00+02:00", ["30 02:30+0200", "31 02:30+0200", "01 02:30+0100"]),
    ],
)
@pytest.mark.parametrize("step", [7 * 60_000, HOUR, 5 * HOUR])
def test_a_daily_job_fires_once_a_day_across_both_clock_changes(start, expected, step):
    times = fired(NIGHTLY, start, [step] * (3 * DAY // step))
    assert [f"{local_time(NIGHTLY, time):%d %H:%M%z}" for time in times] == expected


@given(st.lists(st.integers(1, 30 * HOUR), max_size=12), st.sampled_from(["2027-03-27", "2027-10-30"]))
def test_catching_up_on_all_gives_the_same_times_however_often_the_clock_is_read(steps, day):
    source = ScheduleSource(mode="cron", cron="30 */2 * * *", timezone="Europe/Berlin", missed="all")
    start = f"{day}T20:00+00:00"
    assert fired(source, start, steps) == fired(source, start, [sum(steps)])


@pytest.mark.parametrize(("missed", "days"), [("once", [4]), ("all", [2, 3, 4]), ("skip", [])])
def test_the_policy_for_missed_runs_decides_what_follows_a_sleep(missed, days):
    source = NIGHTLY.replace(missed=missed)
    times = fired(source, "2027-06-01T12:00+02:00", [3 * DAY, 1])
    assert [local_time(source, time).day for time in times] == days


def test_catching_up_after_years_is_bounded():
    for source in (ScheduleSource(mode="cron", cron="* * * * *"), ScheduleSource(mode="interval", every=100)):
        assert len(fired(source.replace(missed="all"), "2020-01-01T00:00Z", [3000 * DAY])) == MAX_CATCH_UP


def test_an_interval_goes_on_when_the_clock_is_set_back():
    source = ScheduleSource(mode="interval", every=60_000)
    assert len(fired(source, "2027-06-01T12:00Z", [60_000, -HOUR, 60_000, 60_000])) == 3


def test_a_daily_job_is_neither_repeated_by_a_small_step_back_nor_silenced_by_a_large_one():
    assert len(fired(NIGHTLY, "2027-06-01T02:00+02:00", [HOUR, -2 * HOUR, HOUR, HOUR])) == 1
    assert len(fired(NIGHTLY, "2027-06-01T02:00+02:00", [HOUR, -365 * DAY, DAY])) == 2


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"mode": "interval", "every": HOUR}, "Every hour"),
        ({"mode": "interval", "every": 90 * 60_000}, "Every 90 minutes"),
        ({"at": " 8:05 PM", "timezone": "Asia/Tokyo"}, "Every day at 20:05 (Asia/Tokyo)"),
        ({"at": "12am"}, "Every day at 00:00"),
        (
            {"mode": "weekly", "at": "9", "days": ["sun", "mon", "wed"]},
            "Every Monday, Wednesday and Sunday at 09:00",
        ),
        (
            {"mode": "weekly", "at": "9.30", "days": ["mon", "tue", "wed", "thu", "fri"]},
            "Every weekday at 09:30",
        ),
        ({"mode": "cron", "cron": "@daily"}, "At 00:00 every day"),
    ],
)
def test_a_schedule_is_described_and_its_next_five_times_are_known(config, words):
    source = ScheduleSource(**config)
    assert describe(source) == words
    assert len(set(next_times(source))) == 5


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "needs"),
        ({"at": "25:00"}, "not a time of day"),
        ({"at": "8:00", "timezone": "../x"}, "no time zone"),
        ({"at": "8:00", "timezone": "Europe"}, "no time zone"),
        ({"mode": "cron", "cron": "* * *"}, "not a cron expression"),
        ({"mode": "interval", "every": 0}, "at least"),
    ],
)
def test_a_wrong_schedule_says_why_and_has_no_times(config, cause):
    assert cause in describe(ScheduleSource(**config))
    assert next_times(ScheduleSource(**config)) == []


@given(st.lists(st.text("0123459*/,-#LW?²", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=6))
def test_no_cron_text_raises(fields):
    source = ScheduleSource(mode="cron", cron=" ".join(fields))
    assert describe(source) and len(next_times(source)) <= 5


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2027-03-27T12:00+01:00", ["28 03:00:15+0200", "29 02:30:15+0200"]),
        ("2027-10-30T12:00+02:00", ["31 02:30:15+0200", "01 02:30:15+0100"]),
    ],
)
def test_a_daily_line_with_seconds_also_fires_once_across_a_clock_change(start, expected):
    source = ScheduleSource(mode="cron", cron="15 30 2 * * *", timezone="Europe/Berlin")
    assert [f"{time:%d %H:%M:%S%z}" for time in next_times(source, 2, ms(start))] == expected


@given(
    st.sampled_from(["* * * * * *", "*/20 * * * * *", "0,59 1 * * * *", "*/2 * * * *"]),
    st.integers(0, 200_000),
)
def test_on_an_ordinary_day_the_times_are_those_of_the_cron_line(line, offset):
    source, after = (
        ScheduleSource(mode="cron", cron=line, timezone="UTC"),
        ms("2027-01-05T00:00+00:00") + offset,
    )
    assert next_times(source, 5, after) == list(islice(CronSim(line, local_time(source, after)), 5))
