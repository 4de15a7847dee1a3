"""Commands that look at flows and run nothing: validate, export and diff."""

from pathlib import Path
from typing import Any

import click

from flowstudio.cli.common import EXIT_FAILED, Failure, find_flow, issue_line, print_json, say
from flowstudio.graph.canonical import canonical_value
from flowstudio.graph.config_checks import validate_config, validate_document
from flowstudio.graph.diff import diff_graphs
from flowstudio.graph.files import write_atomically
from flowstudio.graph.issues import FlowValidationError, Issue, errors_in
from flowstudio.graph.json_text import dump_json
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.nesting import EditRefused, check_caps
from flowstudio.graph.opening import MalformedConfig, Opened
from flowstudio.graph.reading import dump_graph
from flowstudio.graph.to_config import config_from_graph
from flowstudio.graph.validation import validate_graph
from flowstudio.service.credentials import has_credentials, without_credentials


@click.command()
@click.argument("flow")
@click.option("--json", "as_json", is_flag=True, help="Print {valid, issues}.")
@click.pass_context
def validate(ctx: click.Context, flow: str, as_json: bool) -> None:
    """Checks a flow file or a saved flow.

    Exits with 1 if it has errors. Warnings alone do not fail the check.
    """
    try:
        issues = _issues_in(find_flow(flow).opened)
    except Failure as failure:
        if isinstance(failure.__cause__, MalformedConfig):
            issues = failure.__cause__.issues
        else:
            if as_json:
                print_json(_report([Issue(level="error", code="unreadable", message=failure.message)]))
            raise
    errors = len(errors_in(issues))
    if as_json:
        print_json(_report(issues))
    else:
        for issue in issues:
            say(issue_line(issue))
        counts = [(errors, "error"), (len(issues) - errors, "warning")]
        tally = ", ".join(f"{count} {noun}{'' if count == 1 else 's'}" for count, noun in counts if count)
        say(f"{flow} is {'not valid' if errors else 'valid'}{f': {tally}' if tally else ''}.")
    ctx.exit(EXIT_FAILED if errors else 0)


def _issues_in(opened: Opened) -> list[Issue]:
    if opened.document is not None:
        return validate_document(opened.document, None)
    if opened.config is not None:
        return validate_config(opened.config, None)
    issues = validate_graph(opened.graph)
    try:
        check_caps(opened.graph)
    except EditRefused as refusal:
        return [*issues, Issue(level="warning", code="too-large", message=f"It cannot be saved. {refusal}")]
    return issues


def _report(issues: list[Issue]) -> dict[str, Any]:
    return {"valid": not errors_in(issues), "issues": [issue.to_dict() for issue in issues]}


@click.command()
@click.argument("flow")
@click.option("--format", "form", type=click.Choice(["graph", "config"]), default="graph", show_default=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
def export(flow: str, form: str, output: Path | None) -> None:
    """Prints a flow file or a saved flow as normalized JSON.

    NAME@3 is the third revision of a saved flow. Exits with 1 if a config cannot express the flow.
    """
    opened = find_flow(flow).opened

    def convert(graph: FlowGraph) -> dict[str, Any]:
        if has_credentials(graph):
            say("A credential typed into a request was left out. Import the file to keep it.", err=True)
        return (dump_graph if form == "graph" else config_from_graph)(without_credentials(graph))

    try:
        if opened.document is None:
            exported = convert(opened.graph)
        else:
            exported = {**opened.document, "flows": {name: convert(g) for name, g in opened.flows.items()}}
    except FlowValidationError as error:
        reasons = "\n".join(map(issue_line, error.issues))
        raise Failure(f"An engine config cannot express this flow.\n{reasons}", EXIT_FAILED) from None
    if output is None or output == Path("-"):
        print_json(exported)
    else:
        write_atomically(output, dump_json(exported))


@click.command()
@click.argument("old")
@click.argument("new")
@click.pass_context
def diff(ctx: click.Context, old: str, new: str) -> None:
    """Compares two flow files or saved flows.

    NAME@3 is the third revision of a saved flow. Exits with 0 if they are the same, else 1.
    """
    lines = _differences(find_flow(old).opened, find_flow(new).opened)
    for line in lines:
        say(line)
    ctx.exit(EXIT_FAILED if lines else 0)


def _differences(old: Opened, new: Opened) -> list[str]:
    lines = []
    if len(old.flows) == len(new.flows) == 1 and None in (old.document, new.document):
        lines += diff_graphs(old.graph, new.graph).lines()
    else:
        lines += [f"+ flow {name}" for name in new.flows if name not in old.flows]
        lines += [f"- flow {name}" for name in old.flows if name not in new.flows]
        for name, graph in new.flows.items():
            if name in old.flows and (changes := diff_graphs(old.flows[name], graph).lines()):
                lines += [f"~ flow {name}", *(f"    {line}" for line in changes)]
    before, after = old.document or {}, new.document or {}
    for section in before | after:
        if section != "flows" and canonical_value(before.get(section)) != canonical_value(after.get(section)):
            lines.append(f"~ {section}")
    return lines
