"""Manages connections. A secret is never an argument, where the shell's history would keep it."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict

import click

from flowstudio.blocks.connection_kinds import KINDS
from flowstudio.cli.common import EXIT_FAILED, Failure, print_json, say
from flowstudio.service.connections import MAX_SECRET_LENGTH, Connections, checked_settings, new_token
from flowstudio.store.database import Database

_SETTINGS = "\n".join(
    f"{name}: {', '.join(kind.settings.model_fields) or '-'}" for name, kind in KINDS.items()
)


@contextmanager
def _opened() -> Iterator[Connections]:
    with closing(Database()) as database:
        yield Connections(database)


@click.group()
def connections() -> None:
    """Lists, adds, removes and tests connections."""


@connections.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_connections(as_json: bool) -> None:
    """Lists connections, without their secrets."""
    with _opened() as saved:
        every = saved.list()
    if as_json:
        print_json([asdict(each) for each in every])
        return
    for each in every:
        details = filter(None, (each.kind, each.server, each.secret_in and f"secret in {each.secret_in}"))
        say(f"{each.id}  {each.name}  ({', '.join(details)})")
    if not every:
        say("There are no connections yet.", err=True)


@connections.command(epilog=f"\b\nThe settings of each kind:\n{_SETTINGS}")
@click.argument("name")
@click.argument("kind", type=click.Choice(list(KINDS)), metavar="KIND")
@click.argument("settings", nargs=-1, metavar="[SETTING=VALUE]...")
@click.option("--id", "connection_id", help="The id that an imported flow names it by.")
@click.option("--update", is_flag=True, help="Change the connection of that name.")
@click.option(
    "--no-secret", is_flag=True, help="Ask for none: keep the stored one, or use the environment's."
)
def add(
    name: str, kind: str, settings: tuple[str, ...], connection_id: str | None, update: bool, no_secret: bool
) -> None:
    """Adds a connection and prints its id.

    The secret is asked for, or read from standard input. A webhook's token is made up if you give none.
    """
    if not all("=" in each for each in settings):
        raise Failure("Write each setting as SETTING=VALUE. The secret is asked for, and is no argument.")
    given = dict(each.split("=", 1) for each in settings)
    with _opened() as saved:
        if update:
            old = saved.find(name)
            name, connection_id = old.name, old.id
            given = {**old.settings, **given} if old.kind == kind else given
        elif connection_id and connection_id.lower() in saved.ids():
            raise Failure("There is already a connection with that id. Change it with --update.")
        checked_settings(kind, given)
        secret = None if no_secret else _read_secret(KINDS[kind].secret_title)
        token = new_token() if kind == "webhook" and secret == "" else None
        if secret == "" and not token and KINDS[kind].needs_secret:
            raise Failure("The secret is empty. To give it in an environment variable, pass --no-secret.")
        listed = saved.save(name, kind, given, token or secret, connection_id)
        say(listed.id)
        say(saved.storage_note(listed), err=True)
        if token:
            say(f"Its token is {token}", err=True)


def _read_secret(title: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(title, hide_input=True, default="", show_default=False, err=True))
    return sys.stdin.read(MAX_SECRET_LENGTH + 3).removeprefix("\ufeff").strip("\r\n")


@connections.command()
@click.argument("name")
def remove(name: str) -> None:
    """Removes a connection and its secret."""
    with _opened() as saved:
        listed = saved.find(name)
        saved.delete(listed.id)
    say(f"Removed {listed.name}.")


@connections.command()
@click.argument("name")
def test(name: str) -> None:
    """Signs in to a connection's server."""
    with _opened() as saved:
        verdict = asyncio.run(saved.test(saved.find(name).id))
    if not verdict.ok:
        raise Failure(verdict.message, EXIT_FAILED)
    say(verdict.message)
