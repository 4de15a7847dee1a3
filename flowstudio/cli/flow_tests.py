"""The `test` command."""

import asyncio
import dataclasses
import os
from contextlib import closing
from pathlib import Path

import click

from flowstudio.cli.common import EXIT_FAILED, Failure, find_flow, naming, say
from flowstudio.graph.files import read_limited, write_atomically
from flowstudio.graph.json_text import load_json
from flowstudio.service.debug.flow_tests import Verdict
from flowstudio.service.debug.suites import Suite, junit_xml, read_suite, saved_tests, stored_suite
from flowstudio.store.database import Database
from flowstudio.store.flows import FlowStore
from flowstudio.store.programs import program_of

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("sources", metavar="[FLOW|FILE]...", nargs=-1)
@click.option(
    "--flow", "other", metavar="FLOW", help="Test this file or saved flow instead of the tests' own."
)
@click.option("--junit", type=_NEW_FILE, help="Also write a JUnit XML report.")
@click.option("--export", type=_NEW_FILE, help="Write one flow and its tests to a file, and run nothing.")
@click.pass_context
def test(
    ctx: click.Context, sources: tuple[str, ...], other: str | None, junit: Path | None, export: Path | None
) -> None:
    """Runs saved tests, with no network and no effects.

    Name saved flows or exported files of tests. With none, every saved flow's tests run.
    """
    suites = [_find_suite(source) for source in sources] or _all_suites()
    if other:
        opened = find_flow(other).opened
        suites = [
            dataclasses.replace(
                suite, program=program_of(opened.graph, {**suite.program.flows, **opened.flows})
            )
            for suite in suites
        ]
    if not any(suite.tests for suite in suites):
        raise Failure("There are no tests. In the window, run a flow and choose Save as test.")
    if export:
        if len(suites) > 1:
            raise Failure("Name one flow to export.")
        write_atomically(export, suites[0].to_text())
        return
    verdicts: dict[str, list[Verdict]] = {}
    for suite in suites:
        results = asyncio.run(suite.run())
        verdicts[suite.name] = [*verdicts.get(suite.name, ()), *results]
        for verdict in results:
            say(f"{'passed' if verdict.passed else 'FAILED'}  {suite.name}: {verdict.name}")
            for line in verdict.differences:
                say(f"        {line}")
    outcomes = [verdict.passed for results in verdicts.values() for verdict in results]
    say(f"{sum(outcomes)} passed, {len(outcomes) - sum(outcomes)} failed")
    if junit:
        write_atomically(junit, junit_xml(verdicts))
    ctx.exit(0 if all(outcomes) else EXIT_FAILED)


def _find_suite(source: str) -> Suite:
    if os.path.isfile(source):
        with naming(source):
            return read_suite(load_json(read_limited(Path(source))))
    with closing(Database()) as db:
        found = find_flow(source, FlowStore(db))
        assert found.flow_id
        return stored_suite(db, found.flow_id, found.graph)


def _all_suites() -> list[Suite]:
    with closing(Database()) as db:
        return [stored_suite(db, flow.id) for flow in FlowStore(db).list() if saved_tests(db).names(flow.id)]
