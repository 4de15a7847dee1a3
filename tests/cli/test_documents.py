import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from flowstudio.cli import COMMANDS, main
from flowstudio.cli.common import flow_store
from flowstudio.graph.edits import set_config
from flowstudio.graph.reading import graph_text, read_graph
from tests.graph.samples import document, node

GOOD = document(node("t", "trigger", event_type="café"), node("a", step="greet"), wires="t>a")
CONFIG = {"nodes": [{"step": "greet", "input": {"name": "input.name"}}]}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(content, name="flow.json"):
    with open(name, "w", encoding="utf-8") as file:
        file.write(content if isinstance(content, str) else json.dumps(content))
    return name


def flowstudio(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_warnings_pass_validation_and_errors_fail_it():
    warned = flowstudio("validate", written(document(node("t", "trigger"), node("loose", "assign"))))
    assert (warned.exit_code, warned.stdout.splitlines()[-1]) == (0, "flow.json is valid: 1 warning.")
    failed = flowstudio("validate", written(document(node("t", "trigger"), wires="t>gone")), "--json")
    report = json.loads(failed.stdout)
    assert (failed.exit_code, report["valid"], report["issues"][0]["level"]) == (1, False, "error")


def test_a_flow_too_large_to_save_gets_a_warning():
    notes = (node(f"n{number}", "note") for number in range(500))
    report = flowstudio("validate", written(document(node("t", "trigger"), *notes)))
    assert report.exit_code == 0 and "cannot be saved. A flow or group holds at most 500" in report.stdout


@pytest.mark.parametrize("bad_node", [{"jump": 1}, {"step": "greet", "input": "1 +"}])
def test_issues_in_configs_and_documents_carry_their_path(bad_node):
    config = {"nodes": [{"step": "greet"}, bad_node]}
    for content, path in ((config, ["nodes", 1]), ({"flows": {"a": config}}, ["flows", "a", "nodes", 1])):
        result = flowstudio("validate", written(content), "--json")
        assert result.exit_code == 1
        assert json.loads(result.stdout)["issues"][0]["path"][: len(path)] == path


@pytest.mark.parametrize("command", [["validate"], ["export", "-o", "out.json"], ["diff", "bad.json"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "empty"), ('{\n"nodes": [', "Line 2, column 11"), ({"nodes": [], "connections": {}}, "n8n")],
)
def test_an_unreadable_file_is_named_with_its_cause(command, content, cause):
    result = flowstudio(*command, written(content, "bad.json"))
    assert (result.exit_code, result.stdout, os.listdir()) == (2, "", ["bad.json"])
    assert "bad.json could not be read" in result.stderr and cause in result.stderr


def test_json_output_stays_json_for_an_unreadable_file():
    result = flowstudio("validate", written("{"), "--json")
    assert (result.exit_code, json.loads(result.stdout)["issues"][0]["code"]) == (2, "unreadable")


def test_export_normalizes_and_is_the_same_on_standard_output_and_in_a_file(tmp_path):
    printed = flowstudio("export", written(GOOD)).stdout_bytes
    assert flowstudio("export", "flow.json", "-o", "out.json").exit_code == 0
    assert printed == (tmp_path / "out.json").read_bytes() == graph_text(read_graph(GOOD)).encode()
    assert flowstudio("export", "out.json").stdout_bytes == printed
    same = flowstudio("diff", "flow.json", "out.json")
    assert (same.exit_code, same.output) == (0, "")


def test_export_to_a_missing_folder_names_the_file():
    result = flowstudio("export", written(GOOD), "-o", os.path.join("absent", "out.json"))
    assert result.exit_code == 2 and "out.json" in result.stderr


@pytest.mark.parametrize("content", [CONFIG, {"flows": {"a": CONFIG, "b": CONFIG}, "hooks": {}}])
def test_configs_and_whole_documents_survive_export_as_graphs_and_back(content):
    flowstudio("export", written(content), "-o", "graph.json")
    assert flowstudio("validate", "graph.json").exit_code == 0
    assert json.loads(flowstudio("export", "graph.json", "--format", "config").stdout) == content


def test_a_flow_that_no_config_expresses_fails_and_names_the_node():
    cycle = document(
        node("t", "trigger"),
        node("ping", step="x"),
        node("pong", step="x"),
        wires="t>ping ping>pong pong>ping",
    )
    result = flowstudio("export", written(cycle), "--format", "config", "-o", "out.json")
    assert result.exit_code == 1 and ("ping" in result.stderr or "pong" in result.stderr)
    assert not os.path.exists("out.json")


def test_saved_flows_are_found_by_name_id_and_revision():
    first = read_graph(GOOD)
    with flow_store() as flows:
        flow_id = flows.create("Orders", first)
        flows.save(flow_id, set_config(first, "a", {"step": "wave"}), base=flows.get(flow_id).head)
    assert flowstudio("export", "Orders@1").stdout == graph_text(first)
    assert flowstudio("diff", "Orders", flow_id).exit_code == 0
    changed = flowstudio("diff", written(GOOD), "Orders")
    assert (changed.exit_code, changed.stdout.splitlines()[-1]) == (1, '    step: "greet" → "wave"')
    for absent, cause in (
        ("Ordres", "no file or saved flow named Ordres"),
        ("Orders@9", "9"),
        (".", "folder"),
    ):
        result = flowstudio("export", absent)
        assert result.exit_code == 2 and cause in result.stderr


def test_diff_of_documents_covers_every_flow_and_section():
    old = written({"flows": {"a": CONFIG, "b": CONFIG}}, "old.json")
    new = written({"flows": {"a": CONFIG, "c": CONFIG}, "guards": {"g": {"when": "true"}}}, "new.json")
    assert flowstudio("diff", old, new).stdout.splitlines() == ["+ flow c", "- flow b", "~ guards"]


def test_a_title_cannot_steer_the_terminal():
    new = written(document(node("a", label="\x1b]0;hi\x07")), "new.json")
    assert flowstudio("diff", written(document()), new).stdout == "+ \\x1b]0;hi\\x07 (a)\n"


def test_a_damaged_store_is_a_message(home):
    with flow_store():
        pass
    for path in home.iterdir():
        if path.is_file():
            path.write_bytes(b"not a database" * 100)
    result = flowstudio("export", "Orders")
    assert result.exit_code == 2 and "damaged" in result.stderr


def test_files_open_the_window_but_a_mistyped_command_does_not(monkeypatch):
    opened = []
    monkeypatch.setattr("flowstudio.ui.app.run_app", lambda files: opened.append(list(map(str, files))) or 0)
    assert [flowstudio(*arguments).exit_code for arguments in ([], [written(GOOD)])] == [0, 0]
    assert "No such command" in flowstudio("valdate", "flow.json").stderr
    assert "does not exist" in flowstudio("absent.json").stderr
    assert opened == [[], ["flow.json"]]


def test_help_lists_every_command():
    listed = flowstudio("--help").stdout
    assert all(f"\n  {name} " in listed for name in COMMANDS)


def test_a_real_process_loads_no_qt_and_exports_utf8_on_a_legacy_console():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "flowstudio", "export", written(GOOD)],
        capture_output=True,
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    assert "café".encode() in result.stdout and b"PySide6" not in result.stderr
