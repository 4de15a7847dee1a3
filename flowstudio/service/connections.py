"""The connections that runs may use, from the data folder and from environment variables."""

import asyncio
import contextlib
import logging
import os
import re
import secrets
import threading
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from flowstudio.blocks.connection_kinds import CONNECTION_VARIABLE, KINDS, SECRET_VARIABLE
from flowstudio.engine.host import BlockError, Connection
from flowstudio.graph.fields import missing_essentials
from flowstudio.graph.json_text import UnreadableError, load_json
from flowstudio.service.masking import Masker
from flowstudio.store.connections import ConnectionRow, ConnectionStore
from flowstudio.store.database import Database
from flowstudio.store.errors import NotFoundError, StoreError
from flowstudio.store.vault import KeychainError

# Every result is searched for each secret.
MAX_SECRET_LENGTH = 16_384

log = logging.getLogger(__name__)


class InvalidConnection(StoreError):
    """The connection was not saved. The message is a sentence for its author."""


@dataclass(frozen=True, kw_only=True)
class Listed:
    """A connection without its secret."""

    id: str
    name: str
    kind: str
    settings: dict[str, Any]
    secret_in: str  # "keychain", "file", "environment", or "" if it has none
    editable: bool  # False if an environment variable defines it

    @property
    def server(self) -> str:
        return str(self.settings.get("origin") or self.settings.get("host") or "")


@dataclass(frozen=True)
class Verdict:
    ok: bool
    message: str


def secret_variable(name_or_id: str) -> str:
    return SECRET_VARIABLE + re.sub(r"\W+", "_", name_or_id.upper()).strip("_")


def new_token() -> str:
    return secrets.token_urlsafe(32)


def checked_settings(kind: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    if kind not in KINDS:
        raise InvalidConnection(f"There is no kind of connection “{kind}”. There are: {', '.join(KINDS)}.")
    model = KINDS[kind].settings
    try:
        read = model.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = f"a {kind} connection has no such setting ({', '.join(model.model_fields) or 'none'})"
        raise InvalidConnection(f"{'.'.join(map(str, first['loc'])) or 'settings'}: {problem}.") from None
    if missing := missing_essentials(read):
        raise InvalidConnection(f"Fill in {', '.join(f'{spec.title} ({spec.key})' for spec in missing)}.")
    return read.model_dump()


def _checked_secret(kind: str, secret: str) -> str:
    # Spaces around a pasted token are an accident, but they may be part of a password.
    secret = secret.strip("\r\n") if KINDS[kind].secret_title == "Password" else secret.strip()
    if len(secret) > MAX_SECRET_LENGTH or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", secret):
        raise InvalidConnection(f"A secret is one line of text, of at most {MAX_SECRET_LENGTH:,} characters.")
    return re.sub(r"(?i)^bearer +", "", secret) if kind == "bearer" else secret


def _checked_id(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise InvalidConnection("A connection's id must be a uuid.") from None


class Connections:
    """`save`, `delete` and `reveal` wait for the disk or the keychain, so call them from a thread."""

    def __init__(self, db: Database) -> None:
        self._store = ConnectionStore(db)
        self._masker = Masker()
        self.mask = self._masker.mask
        self._secrets: dict[tuple[str, int], str] = {}
        self._readings: dict[tuple[str, int], Future[Connection]] = {}
        self._defined: dict[str, Connection] = {}
        self._given: dict[str, str] = {}
        self._read_environment()
        for row in self._store.all():
            if row.secret_in == "file":  # a keychain is opened only when a run needs it, since it may ask
                with contextlib.suppress(BlockError):
                    self._complete(row)

    def hide(self, secret: str) -> None:
        self._masker.hide_while_in_use(secret)

    def ids(self) -> frozenset[str]:
        return frozenset((*self._defined, *(row.id for row in self._store.all())))

    def list(self) -> "list[Listed]":
        stored = [row for row in self._store.all() if row.id not in self._defined]
        every: list[ConnectionRow | Connection] = [*stored, *self._defined.values()]
        return sorted(map(self._listed, every), key=lambda listed: listed.name.casefold())

    def find(self, name_or_id: str) -> Listed:
        for listed in self.list():
            if name_or_id.casefold() in (listed.id, listed.name.casefold()):
                return listed
        raise NotFoundError(f"There is no connection named {name_or_id}.")

    def storage_note(self, listed: Listed) -> str:
        """Where the secret is kept, in a sentence to show after saving."""
        return {
            "keychain": "The secret is in this computer's keychain.",
            "file": "This computer has no keychain, so the secret is in an unencrypted file that only you"
            f" can read, in {self._store.vault.folder}.",
            "environment": "The secret comes from an environment variable.",
            "": f"No secret is stored. One can be given in {secret_variable(listed.name)}.",
        }[listed.secret_in]

    async def get(self, connection_id: str, *, ask_again: bool = True) -> Connection:
        """Without `ask_again`, a keychain that has refused is left alone, since each try shows a prompt."""
        connection_id = connection_id.lower()
        row = self._store.get(connection_id)
        if row and connection_id not in self._defined and (row.id, row.version) not in self._secrets:
            reading = self._readings.get((row.id, row.version))
            if reading is None or (ask_again and reading.done()):
                reading = self._readings[row.id, row.version] = self._read_aside(row)
            return await asyncio.wrap_future(reading)
        return self.reveal(connection_id)

    def _read_aside(self, row: ConnectionRow) -> Future[Connection]:
        """A prompt can stay open all night. It must neither use up a pool's threads nor hold up the exit."""
        reading: Future[Connection] = Future()
        reading.set_running_or_notify_cancel()  # so that one who stops waiting cancels it for nobody else

        def read() -> None:
            try:
                reading.set_result(self._complete(row))
            except Exception as error:
                reading.set_exception(error)

        threading.Thread(target=read, name="keychain", daemon=True).start()
        return reading

    def reveal(self, connection_id: str) -> Connection:
        if connection_id in self._defined:
            return self._defined[connection_id]
        if row := self._store.get(connection_id):
            return self._complete(row)
        raise BlockError(
            f"The connection {connection_id} does not exist here. Choose one of your own.", field="connection"
        )

    def save(
        self,
        name: str,
        kind: str,
        settings: Mapping[str, Any],
        secret: str | None = None,
        connection_id: str | None = None,
    ) -> Listed:
        """Adds a connection or replaces the one with this id. A secret of None keeps the stored one."""
        if not (name := " ".join(name.split())):
            raise InvalidConnection("A connection needs a name.")
        connection_id = _checked_id(connection_id) if connection_id else str(uuid.uuid4())
        row = ConnectionRow(id=connection_id, name=name, kind=kind, settings=checked_settings(kind, settings))
        return self.keep(row, None if secret is None else _checked_secret(kind, secret))

    def keep(self, row: ConnectionRow, secret: str | None) -> Listed:
        """`save` without its checks, for a secret that must be put away although settings are missing."""
        self._refuse_defined(row.id)
        if namesake := self.namesake(row):
            raise InvalidConnection(f"There is already a connection named “{namesake.name}”.")
        self._masker.hide(secret or "")
        try:
            self._store.save(row, secret)
        except KeychainError as error:
            variable = secret_variable(row.name)
            raise StoreError(
                f"{error} Nothing was saved. Open the keychain, or save no secret and set {variable}."
            ) from error
        return self.find(row.id)

    def namesake(self, row: ConnectionRow) -> Listed | None:
        """Another that reads the same variable, whose secret would then go to this one's server."""
        others = (listed for listed in self.list() if listed.id != row.id)
        return next(
            (each for each in others if secret_variable(each.name) == secret_variable(row.name)), None
        )

    def delete(self, connection_id: str) -> None:
        self._refuse_defined(connection_id)
        self._store.delete(connection_id)

    async def test(
        self, connection_id: str = "", *, kind: str = "", settings: Any = None, secret: str | None = None
    ) -> Verdict:
        """Signs in to the real server. What is given, say from a form, replaces what is saved."""
        from flowstudio.service.connection_trials import trial

        try:
            if connection_id and secret is None:
                connection = await self.get(connection_id)
            else:
                connection = Connection(id=str(uuid.uuid4()), name="being tested", kind=kind, settings={})
            if settings is not None:
                connection = replace(connection, settings=checked_settings(connection.kind, settings))
            if secret is not None:
                connection = replace(connection, secret=_checked_secret(connection.kind, secret))
            masker = Masker()  # of its own: a mistyped password must not be masked in every later result
            masker.hide(connection.secret)
            try:
                return Verdict(True, masker.mask(await trial(connection, masker)))
            except BlockError as error:
                return Verdict(False, masker.mask(str(error)))
        except (BlockError, StoreError) as error:
            return Verdict(False, str(error))

    def _complete(self, row: ConnectionRow) -> Connection:
        secret = self._given_secret(row) or self._secrets.get((row.id, row.version))
        otherwise = f"or set {secret_variable(row.name)}."
        advice = f"Enter it again, {otherwise}"
        if secret is None:
            try:
                secret = self._store.vault.get(row.id, row.secret_in)
            except StoreError as error:
                if isinstance(error, KeychainError):
                    advice = f"Open the keychain, {otherwise}"
                raise BlockError(f"“{row.name}”: {error} {advice}", field="connection") from None
        if secret is None or (not secret and KINDS[row.kind].needs_secret):
            raise BlockError(f"The connection “{row.name}” has no secret. {advice}", field="connection")
        self._secrets[row.id, row.version] = secret
        return self._hidden(
            Connection(id=row.id, name=row.name, kind=row.kind, settings=row.settings, secret=secret)
        )

    def _hidden(self, connection: Connection) -> Connection:
        self._masker.hide(connection.secret)
        if connection.kind == "header":  # a server may echo only the key in "Token abc" or "id=abc"
            for part in re.findall(r"[^\s=;,]{12,}(?![^\s;,]*=[^=\s;,])", connection.secret):
                self._masker.hide(part)
        if connection.kind == "basic":
            self._masker.hide(f"{connection.settings.get('username', '')}:{connection.secret}")
        return connection

    def _given_secret(self, row: ConnectionRow | Connection) -> str | None:
        return self._given.get(secret_variable(row.id)) or self._given.get(secret_variable(row.name))

    def _listed(self, row: ConnectionRow | Connection) -> Listed:
        stored = isinstance(row, ConnectionRow)
        place = (
            row.secret_in if isinstance(row, ConnectionRow) and not self._given_secret(row) else "environment"
        )
        return Listed(
            id=row.id, name=row.name, kind=row.kind, settings=row.settings, secret_in=place, editable=stored
        )

    def _refuse_defined(self, connection_id: str) -> None:
        if defined := self._defined.get(connection_id):
            raise InvalidConnection(f"“{defined.name}” comes from an environment variable. Change it there.")

    def _read_environment(self) -> None:
        for variable, text in os.environ.items():
            if variable.upper().startswith(SECRET_VARIABLE):
                self._given[variable.upper()] = text.strip("\r\n")
                self._masker.hide(text.strip("\r\n"))
        for variable, text in os.environ.items():
            if variable.upper().startswith(CONNECTION_VARIABLE):
                try:
                    connection = self._define(variable[len(CONNECTION_VARIABLE) :], load_json(text))
                    self._defined[connection.id] = self._hidden(connection)
                except (InvalidConnection, UnreadableError) as error:
                    log.error("%s is ignored. %s", variable, error)

    def _define(self, name: str, raw: Any) -> Connection:
        match raw:
            case {"id": str(connection_id), "kind": str(kind)}:
                connection = Connection(
                    id=_checked_id(connection_id),
                    name=str(raw.get("name") or name),
                    kind=kind,
                    settings=checked_settings(kind, raw.get("settings", {})),
                )
                secret = self._given_secret(connection) or _checked_secret(kind, str(raw.get("secret", "")))
                if not secret and KINDS[kind].needs_secret:
                    raise InvalidConnection(f"It has no secret. Set {secret_variable(connection.name)}.")
                return replace(connection, secret=secret)
        raise InvalidConnection("It must be a JSON object with id, kind and settings.")
