import asyncio
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import NoneType

import pytest

from flowstudio.store import database
from flowstudio.store.database import FILE_NAME, Database, StoreError


def change(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def from_the_future(path):
    Database(path.parent).close()
    change(path, "PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (from_the_future, "newer version"),
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: change(path, "CREATE TABLE recipes (name)"), "not a Flow Studio database"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_untouched(home, prepare, cause):
    prepare(home / FILE_NAME)
    before = (home / FILE_NAME).read_bytes()
    with pytest.raises(StoreError, match=cause):
        Database()
    assert (home / FILE_NAME).read_bytes() == before


def test_a_data_folder_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="file cannot be used"):
        Database(tmp_path / "file")


def test_several_first_starts_at_once_share_one_database():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Database().close(), range(6)))


def test_commits_are_synced_in_wal_mode():
    with closing(Database()) as db:
        modes = "SELECT * FROM pragma_synchronous, pragma_journal_mode"
        assert db.write(lambda sql: tuple(sql.execute(modes).fetchone())) == (2, "wal")


def test_a_locked_database_says_so_and_can_still_be_read(monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.01)
    with closing(Database()) as db, closing(sqlite3.connect(db.path)) as other:
        db.set_setting("a", 1)
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            db.set_setting("a", 2)
        assert db.setting("a") == 1
        other.rollback()
        db.set_setting("a", 3)


def test_a_full_disk_says_so_and_loses_nothing():
    with closing(Database()) as db:
        db.set_setting("a", 1)
        db.write(lambda sql: sql.execute("PRAGMA max_page_count = 1").close())
        with pytest.raises(StoreError, match="disk is full"):
            db.set_setting("a", "x" * 100_000)
        assert db.setting("a") == 1


async def test_a_write_that_fails_takes_nothing_else_in_its_commit_with_it():
    def half_done(sql):
        sql.execute("INSERT INTO settings VALUES ('half', 1)")
        raise KeyError

    with closing(Database()) as db:
        rows = [("a", 1), ("b", None), ("c", 3)]
        pending = [
            db.commit(half_done),
            *(db.append("INSERT INTO settings {rows}", row, asyncio.get_running_loop()) for row in rows),
        ]
        results = await asyncio.gather(*pending, return_exceptions=True)
        assert [type(result) for result in results] == [KeyError, NoneType, sqlite3.IntegrityError, NoneType]
        assert [db.setting(name) for name in ("half", "a", "b", "c")] == [None, 1, None, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_the_database_is_private_even_in_a_folder_that_is_not(home):
    home.chmod(0o755)
    with closing(Database()) as db:
        db.set_setting("a", 1)
        assert {path.stat().st_mode & 0o777 for path in home.glob("flowstudio.db*")} == {0o600}


def test_an_old_sqlite_is_named_before_anything_is_written(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StoreError, match=r"3\.33 or later"):
        Database()
    assert not (home / FILE_NAME).exists()
