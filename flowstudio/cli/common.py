"""What the commands share: finding a flow, printing, and turning a user's mistake into an exit code."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from flowstudio.graph.issues import FlowValidationError, Issue
from flowstudio.graph.json_text import UnreadableError, dump_json
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import EditRefused
from flowstudio.graph.opening import Opened, open_flow_file
from flowstudio.store.database import Database
from flowstudio.store.errors import StoreError
from flowstudio.store.flows import FlowStore
from flowstudio.store.home import data_folder

EXIT_FAILED = 1
EXIT_UNUSABLE = 2
EXIT_SUSPENDED = 3

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# A command reports an unreadable file itself; Python's fallback handler would print it a second time.
logging.getLogger("flowstudio.graph").addHandler(logging.NullHandler())


class Failure(click.ClickException):
    """Ends the command with "Error: message" on standard error."""

    def __init__(self, message: str, exit_code: int = EXIT_UNUSABLE) -> None:
        super().__init__(printable(message))
        self.exit_code = exit_code  # type: ignore[misc]


def failure_for(error: Exception) -> Failure | None:
    """None for a fault of the program, whose traceback is wanted. Applied to every command."""
    if isinstance(error, FlowValidationError):
        return Failure("\n".join(["The flow cannot be used as it is.", *map(issue_line, error.issues)]))
    if isinstance(error, UnreadableError | StoreError | EditRefused):
        return Failure(str(error))
    if isinstance(error, OSError):
        return Failure(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    return None


def printable(text: str) -> str:
    """Text from a flow must not be able to steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str, *, err: bool = False) -> None:
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_json(value: Any) -> None:
    """As UTF-8, whatever the console's encoding, so that redirecting it gives a valid file."""
    click.echo(dump_json(value).encode(errors="backslashreplace"), nl=False)


def issue_line(issue: Issue) -> str:
    place = ".".join(map(str, issue.path)) or issue.node_id
    return f"{issue.level}: {f'{place}: ' if place else ''}{issue.message} [{issue.code}]"


@dataclass(frozen=True, kw_only=True)
class FoundFlow:
    opened: Opened  # a saved flow counts as a graph file that holds it alone
    folder: Path  # what its relative paths start from
    flow_id: str | None = None
    revision: int | None = None

    @property
    def name(self) -> str:
        return self.opened.main

    @property
    def graph(self) -> FlowGraph:
        return self.opened.graph


@contextmanager
def flow_store() -> Iterator[FlowStore]:
    with closing(Database(data_folder())) as database:
        yield FlowStore(database)


def find_flow(reference: str, flows: FlowStore | None = None) -> FoundFlow:
    """FLOW is a file, or else a saved flow's name or id, with @N for a revision other than the latest."""
    if os.path.exists(reference) and not os.path.isdir(reference):
        with naming(reference):
            return FoundFlow(opened=open_flow_file(reference), folder=Path(reference).absolute().parent)
    if flows is None:
        with flow_store() as flows:
            return find_flow(reference, flows)
    name = reference.encode(errors="replace").decode()
    row, revision = flows.find(name), None
    if row is None and (numbered := re.fullmatch(r"(.+)@(\d{1,9})", name)):
        row, revision = flows.find(numbered[1]), int(numbered[2])
    if row is None and os.path.isdir(reference):
        raise Failure(f"{reference} is a folder, not a flow file.")
    if row is None:
        raise Failure(f"There is no file or saved flow named {reference}.")
    revision = row.head if revision is None else revision
    with naming(row.name):
        opened = Opened({row.name: flows.load(row.id, revision)}, row.name, "graph")
    return FoundFlow(opened=opened, folder=flows.folder_of(row.id), flow_id=row.id, revision=revision)


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    """Says which file or flow it was that could not be read."""
    try:
        yield
    except UnreadableError as error:
        raise Failure(f"{source} could not be read. {error}") from error
