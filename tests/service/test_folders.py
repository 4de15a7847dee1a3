import asyncio
import sys
import threading

import pytest

from flowstudio.service.triggers import folders
from flowstudio.service.triggers.folders import matches
from tests.service.support import chain, effect, publish, settled, until, values


def inbox_flow(**source):
    watch = {"type": "folder", "path": "inbox", "pattern": "*.csv", "quiet": 0, **source}
    return chain(effect("take", "{{ input.name }} {{ input.size }}"), sources=[watch])


async def test_each_file_is_handled_once_including_those_that_came_while_closed(services, effects, tmp_path):
    first = await services()
    await publish(first, "inbox", inbox_flow(), tmp_path)
    inbox = await until(lambda: next(tmp_path.glob("inbox"), None))
    (inbox / "März.CSV").write_text("12")
    (inbox / "notes.txt").write_text("no")
    (row,) = await settled(first, 1)
    assert first.runs.start_of(row.id).input["path"] == str(inbox / "März.CSV")
    await first.stop()

    (inbox / "b.csv").write_text("123")
    second = await services()
    await settled(second, 2)
    (inbox / "b.csv").write_text("replaced")
    await settled(second, 3)
    assert values(effects) == ["März.CSV 2", "b.csv 3", "b.csv 8"]


async def test_a_file_that_is_copied_slowly_is_handled_when_it_is_whole(service, effects, tmp_path):
    (tmp_path / "inbox").mkdir()
    await publish(service, "inbox", inbox_flow(quiet=800), tmp_path)
    with (tmp_path / "inbox" / "slow.csv").open("wb", buffering=0) as file:
        for _ in range(20):
            file.write(b"x")
            await asyncio.sleep(0.05)
    await settled(service, 1)
    assert values(effects) == ["slow.csv 20"]


async def test_a_folder_that_cannot_be_reached_is_a_problem_until_it_is_back(service, effects, tmp_path):
    flow_id = await publish(service, "inbox", inbox_flow(path="drive/inbox"), tmp_path)
    assert "cannot be watched" in (await until(service.problems))[flow_id]

    (tmp_path / "drive" / "inbox").mkdir(parents=True)
    (tmp_path / "drive" / "inbox" / "a.csv").write_text("1")
    service.check_clock()
    await settled(service, 1)
    await until(lambda: not service.problems())


async def test_files_are_not_handled_again_when_their_folder_has_been_away(service, effects, tmp_path):
    (tmp_path / "inbox").mkdir()
    for name in ("a.csv", "download.csv", "download.csv.part"):
        (tmp_path / "inbox" / name).touch()
    await publish(service, "inbox", inbox_flow(), tmp_path)
    await settled(service, 1)
    (tmp_path / "inbox").rename(tmp_path / "away")
    service.check_clock()
    await until(service.problems)

    (tmp_path / "away" / "download.csv.part").write_text("123")
    (tmp_path / "away" / "download.csv.part").replace(tmp_path / "away" / "download.csv")
    (tmp_path / "away").rename(tmp_path / "inbox")
    service.check_clock()
    await settled(service, 2)
    assert values(effects) == ["a.csv 0", "download.csv 3"]


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("a.xlsx", "*.csv; *.xlsx", True),
        ("anything", "", True),
        ("a.csv", "*.csv, *.txt", True),
        ("a.txt", "*.csv *.txt", True),
        ("a.csv", "Smith, *.csv", False),
        ("~$a.xlsx", "*.xlsx", False),
        (".a.csv", "*.csv", False),
        ("a.csv.crdownload", "", False),
        ("a.tmp", "*.tmp", True),
    ],
)
def test_temporary_names_match_only_a_pattern_that_asks_for_them(name, pattern, expected):
    assert matches(name, pattern) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_folder_is_still_watched_after_a_file_whose_name_is_not_valid_text(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_WATCH_AGAIN_SECONDS", 0)
    changed = threading.Event()
    watcher = folders.Watcher(changed.set)
    watcher.watch({tmp_path})
    for name in ("first.csv", "caf\udce9.csv", "last.csv"):
        changed.clear()
        assert any((tmp_path / name).write_text("1") and changed.wait(0.5) for _ in range(40))
    watcher.watch(set())


async def test_a_folder_that_is_deleted_and_made_again_is_still_watched(tmp_path):
    inbox, changed = tmp_path / "inbox", threading.Event()
    inbox.mkdir()
    watcher = folders.Watcher(changed.set)

    async def notices_a_file():
        async with asyncio.timeout(10):
            while not changed.is_set():
                (inbox / "a").write_text("a")
                await asyncio.sleep(0.3)
        changed.clear()

    watcher.watch({inbox})
    try:
        await notices_a_file()
        (inbox / "a").unlink()
        inbox.rmdir()
        inbox.mkdir()
        await until(changed.is_set)
        changed.clear()
        await notices_a_file()
    finally:
        watcher.watch(set())
