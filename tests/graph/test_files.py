import errno
import os

import pytest

from flowstudio.graph.files import MAX_FILE_MB, read_limited, write_atomically
from flowstudio.graph.json_text import UnreadableError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


def test_text_is_written_as_utf8_with_its_own_line_ends(tmp_path):
    write_atomically(tmp_path / "a.json", "é\n")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"\xc3\xa9\n"]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    target = tmp_path / "a.json"
    target.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        write_atomically(target, "new")
    assert caught.value.filename == str(target)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@posix_only
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    target, link = tmp_path / "real.json", tmp_path / "link.json"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_missing_files_folders_and_huge_files_are_refused_by_cause(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_MB * 1024 * 1024 + 1)
    for name, cause in (("absent", "No such file"), (".", "folder"), ("huge", f"{MAX_FILE_MB} MB")):
        with pytest.raises(UnreadableError, match=cause):
            read_limited(tmp_path / name)
