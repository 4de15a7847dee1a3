import asyncio
import errno
import json
import os
import subprocess
import sys

import pytest

from flowstudio.blocks.limits import MAX_FILE_BYTES
from flowstudio.engine.host import BlockError


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_text("utf-8") for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(params=["hard links", "no hard links"])
def any_drive(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


async def test_a_second_write_keeps_both_and_says_so(run_block, tmp_path, any_drive):
    first = await run_block("file.write", {"path": "out/summary.txt", "content": "één"})
    second = await run_block("file.write", {"path": "out/summary.txt", "content": "two"})
    assert contents(tmp_path) == {"out/summary.txt": "één", "out/summary (2).txt": "two"}
    assert (first["renamed"], second["renamed"]) == (False, True)
    assert "summary (2).txt" in second["note"]


async def test_writes_at_the_same_time_each_get_a_file(run_block, tmp_path):
    await asyncio.gather(*(run_block("file.write", {"path": "a.txt", "content": "x"}) for _ in range(12)))
    assert list(contents(tmp_path).values()) == ["x"] * 12


async def test_a_file_is_replaced_only_by_choice(run_block, tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(BlockError, match="already exists"):
        await run_block("file.write", {"path": "a.txt", "content": "new", "if_exists": "fail"})
    assert contents(tmp_path) == {"a.txt": "old"}
    await run_block("file.write", {"path": "a.txt", "content": "new", "if_exists": "replace"})
    assert contents(tmp_path) == {"a.txt": "new"}


@pytest.mark.parametrize("if_exists", ["keep_both", "replace", "fail", "append"])
async def test_a_replayed_write_happens_once(replay_block, tmp_path, if_exists):
    result = await replay_block("file.write", {"path": "a.txt", "content": "x\n", "if_exists": if_exists})
    assert (contents(tmp_path), result["name"]) == ({"a.txt": "x\n"}, "a.txt")


async def test_a_replayed_write_spares_a_file_that_took_its_name(replay_block, tmp_path):
    config = {"path": "a.txt", "content": "mine"}
    await replay_block("file.write", config, meanwhile=lambda: (tmp_path / "a.txt").write_text("theirs"))
    assert contents(tmp_path) == {"a.txt": "theirs", "a (2).txt": "mine"}


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ("line", "line\nline\n"),
        ("line\nli", "line\nline\n"),
        ("line\nline\nother\n", "line\nline\nother\n"),
        ("line\nother\nline\n", "line\nother\nline\n"),
        ("line\nanother line\n", "line\nanother line\nline\n"),
    ],
)
async def test_a_replayed_append_finishes_what_the_kill_left(replay_block, tmp_path, found, expected):
    log = tmp_path / "log.txt"
    log.write_bytes(b"line")
    config = {"path": "log.txt", "content": "line", "if_exists": "append"}
    await replay_block("file.write", config, meanwhile=lambda: log.write_bytes(found.encode()))
    assert log.read_text() == expected


async def test_equal_appends_by_different_runs_all_count(run_block, tmp_path):
    config = {"path": "log.jsonl", "format": "json", "value": "input", "if_exists": "append"}
    await asyncio.gather(*(run_block("file.write", config, {"a": [1]}) for _ in range(10)))
    assert contents(tmp_path) == {"log.jsonl": '{"a":[1]}\n' * 10}


async def test_json_survives_a_file(run_block, tmp_path):
    value = {"id": 1234567890123456789, "text": 'é"\n', "none": None}
    await run_block("file.write", {"path": "a.json", "format": "json", "value": "input"}, value)
    assert json.loads((tmp_path / "a.json").read_bytes()) == value
    assert (await run_block("file.read", {"path": "a.json", "format": "json"}))["content"] == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Grüße – 5 €\r\nzwei\r\n", "é", "ab", "Café", "ÄÖ", "€5", "n;£3", "™"])
async def test_text_reads_alike_in_every_encoding(run_block, tmp_path, encoding, text):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert (await run_block("file.read", {"path": "a.txt", "format": "lines"}))[
        "content"
    ] == text.splitlines()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone", "does not exist"),
        (".", "a folder"),
        ("big", "limit is 64 MB"),
        ("bad.json", "Line 2, column"),
    ],
)
async def test_an_unreadable_file_is_explained(run_block, tmp_path, name, message):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "bad.json").write_text('{\n"a": nope}')
    with pytest.raises(BlockError, match=message):
        await run_block("file.read", {"path": name, "format": "json"})


async def test_listing_matches_names_and_passes_over_hidden_files(run_block, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.csv", "A.CSV", "c.txt", ".d.csv", "~$e.xlsx", "sub/f.xlsx"):
        (tmp_path / name).write_text("x")
    config = {"path": ".", "pattern": "*.csv, *.xlsx"}
    assert [file["name"] for file in await run_block("file.list", config)] == ["A.CSV", "b.csv"]
    os.utime(tmp_path / "sub/f.xlsx", (0, 86400))
    oldest = (await run_block("file.list", {**config, "recursive": True, "sort": "oldest_first"}))[0]
    assert (oldest["stem"], oldest["size"], oldest["modified"]) == ("f", 1, "1970-01-02T00:00:00+00:00")


@pytest.mark.parametrize(("block", "left"), [("file.move", {}), ("file.copy", {"a.csv": "new"})])
@pytest.mark.parametrize(
    ("if_exists", "archive"),
    [("keep_both", {"done/a.csv": "old", "done/a (2).csv": "new"}), ("replace", {"done/a.csv": "new"})],
)
async def test_a_replayed_move_or_copy_happens_once(
    replay_block, tmp_path, any_drive, block, left, if_exists, archive
):
    (tmp_path / "done").mkdir()
    (tmp_path / "done/a.csv").write_text("old")
    (tmp_path / "a.csv").write_text("new")
    await replay_block(block, {"path": "a.csv", "folder": "done", "if_exists": if_exists})
    assert contents(tmp_path) == left | archive


async def test_a_replayed_move_leaves_a_newcomer_of_the_same_name(replay_block, tmp_path):
    source = tmp_path / "a.csv"
    source.write_text("first")
    await replay_block(
        "file.move", {"path": "a.csv", "folder": "done"}, meanwhile=lambda: source.write_text("2")
    )
    assert contents(tmp_path) == {"a.csv": "2", "done/a.csv": "first"}


@pytest.mark.parametrize("if_exists", ["keep_both", "replace", "fail"])
async def test_moving_a_file_to_where_it_is_keeps_it(run_block, tmp_path, if_exists):
    (tmp_path / "a.csv").write_text("x")
    await run_block("file.move", {"path": "a.csv", "folder": ".", "if_exists": if_exists})
    assert contents(tmp_path) == {"a.csv": "x"}


@pytest.mark.parametrize("name", ["../b.csv", "..", "x\\b.csv"])
async def test_a_new_name_cannot_leave_its_folder(run_block, tmp_path, name):
    (tmp_path / "a.csv").write_text("x")
    with pytest.raises(BlockError, match="not a file name"):
        await run_block("file.move", {"path": "a.csv", "folder": "done", "name": "{{ input }}"}, name)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the trash cannot be redirected.")
def test_a_trashed_file_can_be_restored(tmp_path):
    (tmp_path / "a.txt").write_text("x")
    (tmp_path / "share").mkdir()
    nodes = [{"id": "t", "type": "trigger"}, {"id": "b", "type": "file.trash", "config": {"path": "a.txt"}}]
    (tmp_path / "flow.json").write_text(
        json.dumps({"nodes": nodes, "edges": [{"source": "t", "target": "b"}]})
    )
    subprocess.run(
        [sys.executable, "-m", "flowstudio", "run", tmp_path / "flow.json"],
        env=os.environ | {"XDG_DATA_HOME": str(tmp_path / "share"), "HOME": str(tmp_path)},
        check=True,
    )
    assert not (tmp_path / "a.txt").exists()
    assert (tmp_path / "share/Trash/files/a.txt").read_text() == "x"


@pytest.mark.parametrize(
    ("block", "config"),
    [
        ("file.write", {"path": "in/a.txt", "content": "new", "if_exists": "replace"}),
        ("file.copy", {"path": "b.txt", "folder": "in", "name": "a.txt", "if_exists": "replace"}),
        ("file.move", {"path": "in/a.txt", "folder": "."}),
    ],
)
async def test_what_is_read_only_is_left_as_it_is(run_block, tmp_path, monkeypatch, block, config):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text("old")
    (tmp_path / "b.txt").write_text("new")
    monkeypatch.setattr("os.access", lambda path, mode: False)  # since an administrator may write anything
    with pytest.raises(BlockError, match=r"read-only|permission is denied"):
        await run_block(block, config)
    assert ((tmp_path / "in" / "a.txt").read_text(), (tmp_path / "a.txt").exists()) == ("old", False)


async def test_a_file_that_is_moved_onto_another_name_of_itself_survives(run_block, tmp_path):
    (tmp_path / "a.txt").write_text("only copy")
    if not (tmp_path / "A.txt").exists():
        (tmp_path / "A.txt").hardlink_to(tmp_path / "a.txt")
    await run_block("file.move", {"path": "a.txt", "folder": ".", "name": "A.txt", "if_exists": "replace"})
    assert (tmp_path / "A.txt").samefile(tmp_path / "a.txt")
