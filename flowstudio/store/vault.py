"""Where secrets are kept: the system's keychain or, on a machine without one, owner-only files."""

import contextlib
import os
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from flowstudio.store.errors import StoreError, explained

Place = Literal["keychain", "file", ""]

SERVICE = "Flow Studio"
# Windows refuses an entry of over 2,560 bytes, at up to four a character, and many tokens are longer.
ENTRY_LENGTH = 640 if sys.platform == "win32" else sys.maxsize

# Begins an entry that lists the entries which hold a long secret. No secret has a control character.
_IN_PARTS = "\x01"
# keyring's rank for a backend that writes plain text. Those that keep nothing are lower.
_PLAIN_TEXT_PRIORITY = 0.5
# On Windows, keyring adds an entry by moving the one before, so two writes at once can lose one.
_writing = threading.Lock()


class KeychainError(StoreError):
    pass


@contextlib.contextmanager
def _keychain_errors() -> Iterator[None]:
    from keyring.errors import InitError, KeyringLocked, NoKeyringError

    try:
        yield
    except KeyringLocked as error:
        raise KeychainError("The keychain is locked, or refused access.") from error
    except InitError as error:
        raise KeychainError("The keychain has not been set up, or does not answer.") from error
    except NoKeyringError as error:  # keyring looks for one only once
        raise KeychainError(
            "No keychain was found. If it started later than Flow Studio, restart Flow Studio."
        ) from error
    except Exception as error:  # each backend has errors of its own
        raise KeychainError(f"The keychain cannot be used: {str(error).rstrip('.')}.") from error


def _has_keychain() -> bool:
    import keyring

    chosen = keyring.get_keyring()
    written_to = next(iter(getattr(chosen, "backends", ())), chosen)  # the first of a chain
    return bool(written_to.priority > _PLAIN_TEXT_PRIORITY)


def _parts_of(name: str, entry: str | None) -> list[str]:
    if not (entry and entry.startswith(_IN_PARTS)):
        return []
    mark, count = entry.removeprefix(_IN_PARTS).split()
    return [f"{name} {mark} {number}" for number in range(int(count))]


def _put_in_keychain(name: str, secret: str) -> None:
    """The secret before stays whole until one write replaces it."""
    import keyring

    before, entry = keyring.get_password(SERVICE, name), secret
    pieces = [secret[start : start + ENTRY_LENGTH] for start in range(0, len(secret), ENTRY_LENGTH)]
    if len(pieces) > 1:
        entry = f"{_IN_PARTS}{uuid.uuid4().hex[:8]} {len(pieces)}"
        for part, piece in zip(_parts_of(name, entry), pieces, strict=True):
            keyring.set_password(SERVICE, part, piece)
    keyring.set_password(SERVICE, name, entry)
    _erase(_parts_of(name, before))


def _erase(names: list[str]) -> None:
    import keyring

    for name in names:
        # keyring has one error for an entry that is missing and for one that may not be deleted.
        if keyring.get_password(SERVICE, name) is not None:
            keyring.delete_password(SERVICE, name)


class Vault:
    """A keychain may wait for its owner to unlock it, so call these from a thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "secrets"

    def put(self, name: str, secret: str) -> Place:
        with _keychain_errors(), _writing:
            if _has_keychain():
                _put_in_keychain(name, secret)
                return "keychain"
        self._write(name, secret)
        return "file"

    def get(self, name: str, place: Place) -> str | None:
        if place == "keychain":
            import keyring

            with _keychain_errors():
                entry = keyring.get_password(SERVICE, name)
                pieces = [keyring.get_password(SERVICE, part) for part in _parts_of(name, entry)] or [entry]
            return None if None in pieces else "".join(filter(None, pieces))
        with explained(self.folder), contextlib.suppress(FileNotFoundError):
            return (self.folder / name).read_bytes().decode() if place else ""
        return None

    def remove(self, name: str, place: Place) -> None:
        if place == "keychain":
            import keyring

            with _keychain_errors(), _writing:
                _erase([*_parts_of(name, keyring.get_password(SERVICE, name)), name])
        elif place == "file":
            with explained(self.folder):
                (self.folder / name).unlink(missing_ok=True)

    def _write(self, name: str, secret: str) -> None:
        with explained(self.folder):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(dir=self.folder)  # owner-only from its first moment
            try:
                with open(descriptor, "wb") as file:
                    file.write(secret.encode())
                    file.flush()
                    os.fsync(descriptor)
                os.replace(partial, self.folder / name)
            finally:
                Path(partial).unlink(missing_ok=True)
