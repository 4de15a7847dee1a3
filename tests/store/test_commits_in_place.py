import sqlite3
from contextlib import closing

import pytest

from flowstudio.store import writer
from flowstudio.store.database import Database

INSERT = "INSERT INTO settings VALUES {rows}"


async def test_a_lone_row_is_committed_in_place_only_without_a_window_and_on_a_quick_disk(monkeypatch):
    monkeypatch.setattr(writer, "QUICK_COMMIT_SECONDS", 60)
    with closing(Database()) as db:
        await db.append(INSERT, ("first", 1), alone=True)
        await db.append(INSERT, ("with a window", 2), alone=True)
        db.commits_in_place = True
        await db.append(INSERT, ("among others", 3))
        with pytest.raises(sqlite3.IntegrityError):
            db.append(INSERT, ("refused", None), alone=True)
        monkeypatch.setattr(writer, "QUICK_COMMIT_SECONDS", 0)
        assert db.append(INSERT, ("in place", 4), alone=True) is None
        assert db.setting("in place") == 4
        await db.append(INSERT, ("after a slow commit", 5), alone=True)
