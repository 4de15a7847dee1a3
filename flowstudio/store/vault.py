"""Where secrets are kept: the system's keychain or, on a machine without one, owner-only files."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Literal

from flowstudio.store.errors import StoreError, explained

Place = Literal["keychain", "file", ""]

_KEYCHAIN_SERVICE = "Flow Studio"


class Vault:
    """A keychain may wait for its owner to unlock it, so call these from a thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "secrets"

    def put(self, name: str, secret: str) -> Place:
        import keyring
        from keyring.errors import NoKeyringError

        try:
            keyring.set_password(_KEYCHAIN_SERVICE, name, secret)
            # A keychain that has been switched off takes every secret, and keeps none.
            if keyring.get_password(_KEYCHAIN_SERVICE, name) == secret:
                return "keychain"
        except NoKeyringError:
            pass
        except Exception as error:  # each backend has errors of its own
            raise StoreError(f"The keychain did not take the secret: {error}") from error
        self._write(name, secret)
        return "file"

    def get(self, name: str, place: Place) -> str | None:
        if place == "keychain":
            import keyring

            try:
                return keyring.get_password(_KEYCHAIN_SERVICE, name)
            except Exception as error:
                raise StoreError(f"The keychain is locked, or not available here: {error}") from error
        with explained(self.folder), contextlib.suppress(FileNotFoundError):
            return (self.folder / name).read_bytes().decode() if place else ""
        return None

    def remove(self, name: str, place: Place) -> None:
        if place == "keychain":
            import keyring
            from keyring.errors import KeyringError

            with contextlib.suppress(KeyringError):
                keyring.delete_password(_KEYCHAIN_SERVICE, name)
        with explained(self.folder):
            if place == "file":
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
