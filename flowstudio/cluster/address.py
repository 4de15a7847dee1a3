"""Where a cluster's database is. An address prints without its password."""

import os

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL

from flowstudio.blocks.databases import postgres
from flowstudio.engine.host import BlockError
from flowstudio.service.connections import Connections
from flowstudio.store.errors import NotFoundError, StoreError

_EXAMPLE = "postgresql://user@host:5432/database"


class Address:
    def __init__(self, **parameters: object) -> None:
        """Takes libpq's connection parameters."""
        given = {name: str(value) for name, value in parameters.items() if value not in (None, "")}
        self.password = given.pop("password", os.environ.get("PGPASSWORD", ""))
        self._parameters = given

    @classmethod
    def parse(cls, text: str) -> "Address":
        """No error repeats `text`, or any part of it that could be a password."""
        unreadable = StoreError(
            f"The database URL cannot be read. It should look like {_EXAMPLE},"
            " with any @, / or % in the password written as %40, %2F or %25."
        )
        try:
            parts = conninfo_to_dict(text.strip())
        except (psycopg.Error, ValueError):
            raise unreadable from None
        # An unescaped character has ended the password early if any @ is left over, and its rest would show.
        if text.count("@") > ("@" in text.partition("://")[2].partition("/")[0]):
            raise unreadable
        return cls(**parts)

    @property
    def url(self) -> URL:
        query = dict(self._parameters)
        return URL.create(
            "postgresql+psycopg",
            username=query.pop("user", ""),
            password=self.password or None,
            database=query.pop("dbname", None),
            query={"connect_timeout": "10", "application_name": "flowstudio", **query},
        )

    def __repr__(self) -> str:
        name, host, port = (self._parameters.get(part) for part in ("dbname", "host", "port"))
        return f"{name or 'the default database'} on {host or 'this computer'}{f':{port}' if port else ''}"


def find_address(given: str, connections: Connections) -> Address:
    """From a URL, or the name or id of a connection. It may wait for the keychain."""
    if given.strip().startswith(("postgresql://", "postgres://")):
        return Address.parse(given)
    try:
        connection = connections.reveal(connections.find(given).id)
    except NotFoundError:
        raise StoreError(f"Give the database as a URL such as {_EXAMPLE}, or name a connection.") from None
    except BlockError as error:
        raise StoreError(str(error)) from None
    if connection.kind != "database":
        raise StoreError(f"“{connection.name}” is not a connection to a PostgreSQL database.")
    return Address(**postgres.libpq_parameters(connection))
