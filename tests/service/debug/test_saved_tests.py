import asyncio
import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from flowstudio.cli import main
from flowstudio.graph.reading import graph_text
from flowstudio.service.debug.flow_tests import NotRepeatable, record_test, run_test
from flowstudio.service.debug.suites import saved_tests
from flowstudio.store.programs import program_of
from tests.service.support import chain, effect, graph, node


def report(limit=100, text="{{ steps.price }} at {{ run.startedAt }}", output="steps.save.path", more=()):
    nodes = [
        effect("price", "{{ input.n * 50 }}"),
        node("big", "if", cases=[{"label": "yes", "when": f"steps.price > {limit}"}], label="Big?"),
        node("save", "file.write", path="report.txt", content=text, output_key="save", label="Save"),
        *more,
    ]
    return graph(
        nodes,
        "start price",
        "price big",
        "big yes save",
        *(f"save {each['id']}" for each in more),
        output=output,
    )


@pytest.fixture
async def saved(service, effects, tmp_path):
    flow_id = service.flows.create("Report", report(), tmp_path)
    run = service.start_run(report(), {"n": 3}, flow_id=flow_id)
    assert (await run.finished()).status == "completed"
    test = await record_test(service.runs, run.run_id, "a big <order>")
    saved_tests(service.db).put(flow_id, test.name, test.model_dump())
    (tmp_path / "report.txt").unlink()
    effects.clear()
    yield test
    assert (effects, (tmp_path / "report.txt").exists()) == ([], False)


async def command(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, main, ["test", *map(str, arguments)])


async def test_an_unchanged_flow_passes_and_the_test_names_no_local_folder(saved, tmp_path):
    assert (await run_test(saved, program_of(report()))).passed
    assert str(tmp_path) not in saved.model_dump_json()


@pytest.mark.parametrize(
    ("edit", "node_id", "difference"),
    [
        ({"limit": 500}, "big", "The path differs: “Big?” left by “next” instead of “yes”."),
        (
            {"text": "other"},
            "save",
            '“Save” is asked for something else: content is "other", expected "150 at ',
        ),
        ({"output": "1"}, None, 'The result differs: output is 1, expected "/flow/report.txt"'),
        ({"more": [effect("extra")]}, "extra", "made a call that was not recorded"),
        ({"output": "nope"}, "start", "The flow cannot run"),
    ],
)
async def test_each_kind_of_change_gives_a_readable_difference(saved, edit, node_id, difference):
    verdict = await run_test(saved, program_of(report(**edit)))
    assert (verdict.node_id, difference in verdict.differences[0]) == (node_id, True), verdict.differences


async def test_an_edit_that_never_ends_fails_instead_of_hanging(saved, monkeypatch):
    monkeypatch.setattr("flowstudio.service.debug.flow_tests.MAX_EXTRA_VISITS", 100)
    endless = chain(node("spin", "loop", mode="while", condition="true"))
    assert any("endless" in line for line in (await run_test(saved, program_of(endless))).differences)


async def test_a_failed_run_can_be_saved_but_not_one_that_still_waits(service):
    failing = chain(node("no", "fail", message="refused"))
    run = service.start_run(failing)
    await run.finished()
    assert (await run_test(await record_test(service.runs, run.run_id, "t"), program_of(failing))).passed
    waiting = service.start_run(chain(node("nap", "wait", ms=60_000)))
    await waiting.get_result()
    with pytest.raises(NotRepeatable, match="waiting"):
        await record_test(service.runs, waiting.run_id, "t")


async def test_exported_tests_run_on_a_clean_profile_against_any_file_with_a_junit_report(
    saved, tmp_path, monkeypatch
):
    assert (await command()).output == "passed  Report: a big <order>\n1 passed, 0 failed\n"
    tests, edited, junit = tmp_path / "tests.json", tmp_path / "edited.json", tmp_path / "junit.xml"
    assert (await command("Report", "--export", tests)).exit_code == 0
    monkeypatch.setenv("FLOWSTUDIO_HOME", str(tmp_path / "clean"))
    assert (await command(tests)).exit_code == 0
    edited.write_text(graph_text(report(limit=500)), encoding="utf-8")
    assert (await command(tests, "--flow", edited, "--junit", junit)).exit_code == 1
    case = ElementTree.parse(junit).find("testsuite/testcase")
    assert (case.get("name"), "The path differs" in case.find("failure").text) == ("a big <order>", True)

    whole = json.loads(tests.read_text(encoding="utf-8"))
    for damage, message in [
        ({"version": 2}, "newer version"),
        ({"tests": [{}]}, "tests.0.name"),
        ({"format": 1}, "not a file of tests"),
    ]:
        tests.write_text(json.dumps({**whole, **damage}))
        refused = await command(tests)
        assert (refused.exit_code, message in refused.output) == (2, True)
