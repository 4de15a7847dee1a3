"""Generated configs with known results, run in every form that a flow can take."""

import json
from pathlib import Path

import pytest

from flowstudio import config_from_graph, dump_graph, graph_from_config, parse_graph

SAMPLES = json.loads(Path(__file__).with_name("flow_cases.json").read_text())


def observed(result):
    seen = {"status": result.status, "vars": result.context["vars"]}
    if result.status == "failed":
        return {**seen, "kind": result.error.kind}
    return {
        **seen,
        "output": result.output,
        **({"finishedBy": result.finished_by} if result.finished_by else {}),
    }


@pytest.mark.parametrize("case", SAMPLES["cases"], ids=range(len(SAMPLES["cases"])))
async def test_same_result_directly_as_a_graph_re_exported_and_from_every_checkpoint(lab, case):
    expected = {key: value for key, value in case["expect"].items() if (key, value) != ("finishedBy", None)}
    graph = parse_graph(json.dumps(dump_graph(graph_from_config(case["config"]))))
    for flow in (case["config"], graph, config_from_graph(graph)):
        assert observed(await lab.runner().run(flow, SAMPLES["input"]).get_result()) == expected
        snapshots = lab.snapshots()
        lab.events.clear()
        assert snapshots
        fresh = lab.runner(on_event=None)
        for snapshot in snapshots:
            assert observed(await fresh.restore(snapshot).get_result()) == expected
