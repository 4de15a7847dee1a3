"""A flow with its tests: from the store or from an exported file, and as a JUnit report."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree import ElementTree

from pydantic import BaseModel, ValidationError

from flowstudio.graph.json_text import UnreadableError, dump_json
from flowstudio.graph.models import FlowGraph
from flowstudio.graph.reading import dump_graph, read_graph
from flowstudio.service.debug.flow_tests import FlowTest, Verdict, run_test
from flowstudio.service.deployments import gather
from flowstudio.store.beside import BesideFlow
from flowstudio.store.database import Database
from flowstudio.store.flows import FlowStore
from flowstudio.store.programs import Program, program_of

FORMAT = "flowstudio-tests"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _File(BaseModel, defer_build=True):
    format: str
    version: Literal[1]
    name: str
    flow: Any
    subflows: dict[str, Any] = {}
    tests: list[FlowTest]


@dataclass(frozen=True)
class Suite:
    name: str
    program: Program
    tests: list[FlowTest]

    async def run(self) -> list[Verdict]:
        return [await run_test(test, self.program) for test in self.tests]

    def to_text(self) -> str:
        subflows = {name: dump_graph(graph) for name, graph in self.program.flows.items()}
        flow = dump_graph(self.program.graph)
        file = _File(format=FORMAT, version=1, name=self.name, flow=flow, subflows=subflows, tests=self.tests)
        return dump_json(file.model_dump())


def saved_tests(db: Database) -> BesideFlow:
    """Each value is a `FlowTest.model_dump()`."""
    return BesideFlow(db, "flow_tests")


def stored_suite(db: Database, flow_id: str, graph: FlowGraph | None = None) -> Suite:
    """A saved flow's tests, for `graph` or else its latest revision."""
    flows = FlowStore(db)
    tests = [FlowTest.model_validate(test) for test in saved_tests(db).all(flow_id).values()]
    return Suite(flows.get(flow_id).name, gather(graph or flows.load(flow_id), flows), tests)


def is_suite(raw: Any) -> bool:
    return isinstance(raw, dict) and raw.get("format") == FORMAT


def read_suite(raw: Any) -> Suite:
    """Raises UnreadableError."""
    if not is_suite(raw):
        raise UnreadableError(
            "It is not a file of tests. Export one with `flowstudio test FLOW --export FILE`."
        )
    if isinstance(raw.get("version"), int) and raw["version"] > 1:
        raise UnreadableError("It was written by a newer version of Flow Studio.")
    try:
        file = _File.model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        raise UnreadableError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    subflows = {name: read_graph(graph) for name, graph in file.subflows.items()}
    return Suite(file.name, program_of(read_graph(file.flow), subflows), file.tests)


def junit_xml(verdicts: Mapping[str, list[Verdict]]) -> bytes:
    """`verdicts` is by flow name."""

    def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        texts = {name: _NOT_IN_XML.sub("\ufffd", str(value)) for name, value in attributes.items()}
        return ElementTree.SubElement(parent, tag, texts)

    root = ElementTree.Element("testsuites")
    for flow, results in verdicts.items():
        suite = add(
            root, "testsuite", name=flow, tests=len(results), failures=sum(not v.passed for v in results)
        )
        for verdict in results:
            case = add(suite, "testcase", classname=flow, name=verdict.name, time=f"{verdict.seconds:.3f}")
            if not verdict.passed:
                failure = add(case, "failure", message=verdict.differences[0])
                failure.text = _NOT_IN_XML.sub("\ufffd", "\n".join(verdict.differences))
    ElementTree.indent(root)
    report: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return report
