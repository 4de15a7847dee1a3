import sqlite3
from contextlib import closing

import pytest

from flowstudio.store import writer
from flowstudio.store.database import Database, StoreError

INSERT = "INSERT INTO settings {rows}"


def test_a_row_is_committed_in_place_only_without_a_window_and_on_a_quick_disk(monkeypatch):
    monkeypatch.setattr(writer, "QUICK_COMMIT_SECONDS", 60)
    with closing(Database()) as db:
        db.set_setting("first", 1)
        assert not db.writer.try_in_place(INSERT, ("with a window", 2))
        db.writer.commits_in_place = True
        with pytest.raises(sqlite3.IntegrityError):
            db.writer.try_in_place(INSERT, ("refused", None))
        monkeypatch.setattr(writer, "QUICK_COMMIT_SECONDS", 0)
        assert db.writer.try_in_place(INSERT, ("in place", 4))
        assert not db.writer.try_in_place(INSERT, ("after a slow commit", 5))
        assert [db.setting(name) for name in ("with a window", "in place", "after a slow commit")] == [
            None,
            4,
            None,
        ]


def test_a_full_disk_is_named_for_a_commit_in_place_too(monkeypatch):
    monkeypatch.setattr(writer, "QUICK_COMMIT_SECONDS", 60)
    with closing(Database()) as db:
        db.writer.commits_in_place = True
        db.write(lambda sql: sql.execute("PRAGMA max_page_count = 1").close())
        with pytest.raises(StoreError, match="disk is full"):
            db.writer.try_in_place(INSERT, ("large", "x" * 100_000))
