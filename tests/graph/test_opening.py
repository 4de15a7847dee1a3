import json
from pathlib import Path

import pytest

from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.opening import MalformedConfig, open_flow_data, open_flow_file
from flowstudio.graph.validation import validate_graph
from tests.graph.samples import document, node

CONFIG = {"nodes": [{"step": "greet"}]}


def test_a_graph_file_is_named_after_the_file_and_left_untouched(tmp_path):
    path = tmp_path / "Daily report.flow.json"
    content = json.dumps(document(node("t", "trigger", event_type="x"))).encode("utf-16")
    path.write_bytes(content)
    opened = open_flow_file(path)
    assert (opened.main, opened.form, opened.graph.nodes[0].id) == ("Daily report", "graph", "t")
    assert path.read_bytes() == content


def test_a_stored_row_gives_its_own_name():
    assert open_flow_data({"name": "Orders", "graph": document()}, "file").main == "Orders"


def test_an_engine_config_opens_laid_out():
    opened = open_flow_data(json.dumps(CONFIG), "hello")
    trigger, step = opened.graph.nodes
    assert (opened.form, opened.config, step.config.step) == ("config", CONFIG, "greet")
    assert trigger.position.x < step.position.x


def test_a_documents_main_flow_is_the_one_that_no_other_calls():
    written = {"flows": {"part": CONFIG, "whole": {"nodes": [{"subflow": "part"}]}}, "hooks": {}}
    opened = open_flow_data(written, "file")
    assert (list(opened.flows), opened.main, opened.document) == (["part", "whole"], "whole", written)


def test_a_malformed_config_names_its_flow_and_place():
    text = json.dumps({"flows": {"a": {"nodes": [{"step": "x"}, {"jump": 1}]}}})
    with pytest.raises(MalformedConfig, match=r"flows\.a\.nodes\.1") as caught:
        open_flow_data(text, "file")
    assert caught.value.text == text


def test_an_n8n_workflow_is_not_taken_for_an_engine_config():
    with pytest.raises(UnreadableError, match="n8n"):
        open_flow_data({"nodes": [], "connections": {}}, "file")


def test_a_config_with_too_many_nodes_is_refused_before_it_is_converted():
    loop = {"loop": {"times": 2}, "flow": [{"step": "a"}] * 7000}
    with pytest.raises(UnreadableError, match="no more than 20,000"):
        open_flow_data({"flows": {"a": {"nodes": [loop] * 3}}}, "file")


def test_a_failure_to_open_is_logged_with_the_file(tmp_path, caplog):
    (tmp_path / "cut.json").write_text('{"nodes": [')
    with pytest.raises(UnreadableError, match="cut off"):
        open_flow_file(tmp_path / "cut.json")
    assert "cut.json" in caplog.text


def test_the_manuals_example_is_a_valid_flow():
    manual = (Path(__file__).parents[2] / "docs" / "file-format.md").read_text(encoding="utf-8")
    example = open_flow_data(manual.split("```")[1].removeprefix("json"), "example").graph
    assert (len(example.nodes), validate_graph(example)) == (4, [])
