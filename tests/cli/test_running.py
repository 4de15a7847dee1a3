import json
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from flowstudio.cli import main
from flowstudio.cli.common import print_json
from flowstudio.graph.reading import dump_graph, graph_text
from flowstudio.service import host
from tests.service.support import DAY, Clock, chain, node

WRITE = node("write", "file.write", path="out.txt", content="{{ input.text }}", if_exists="append")


@pytest.fixture
def saved_as(tmp_path):
    def save(flow, name="sample"):
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps(flow) if isinstance(flow, dict) else graph_text(flow), "utf-8")
        return str(path)

    return save


def flowstudio(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments, code=0):
    return json.loads(flowstudio(*arguments, "--json", code=code).stdout)


def test_a_file_runs_beside_itself_prints_its_output_and_is_recorded(saved_as, tmp_path):
    (tmp_path / "input.json").write_text('{"text": "é"}', "utf-16")
    file = saved_as(chain(WRITE, node("say", "log", message="done"), output="[input.text, null]"))

    result = flowstudio("run", file, "--input", f"@{tmp_path / 'input.json'}")

    assert (json.loads(result.stdout), "done" in result.stderr) == (["é", None], True)
    assert (tmp_path / "out.txt").read_text("utf-8") == "é\n"
    assert [(row["name"], row["status"]) for row in as_json("runs")] == [("sample", "completed")]
    assert "info: done" in flowstudio("runs", "1").stdout
    assert list(as_json("runs", "1")["journal"][0]) == [
        *("kind", "place", "node_id", "calls", "request"),
        *("value", "error", "outlet", "tries", "started_at", "duration"),
    ]
    flowstudio("runs", "1", "--again")
    assert (tmp_path / "out.txt").read_text("utf-8") == "é\né\n"


def test_exit_codes_tell_failure_from_unusable_input_and_suspension(saved_as):
    failing = saved_as(chain(node("stop", "fail", message="no stock")))
    assert "at node stop: no stock" in flowstudio("run", failing, code=1).stderr
    assert as_json("run", failing, code=1)["error"]["kind"] == "step"
    assert "--input could not be read" in flowstudio("run", failing, "--input", "{", code=2).stderr
    assert "not valid Unicode" in flowstudio("history", "\udcff", code=2).stderr
    assert "no file or saved flow" in flowstudio("run", "nothing", code=2).stderr
    assert "unknown-step" in flowstudio("run", saved_as({"nodes": [{"step": "greet"}]}), code=2).stderr
    assert as_json("run", saved_as(chain(node("ask", "approval", within=9000))), code=3)["snapshot"]


def test_a_document_runs_with_its_own_subflows_and_guards(saved_as):
    flows = {
        "main": {"nodes": [{"subflow": "double", "as": "d"}], "output": "steps.d", "guards": ["positive"]},
        "double": {"nodes": [], "output": "input.n * 2"},
    }
    file = saved_as({"flows": flows, "guards": {"positive": {"validate": "input.n > 0"}}})
    assert as_json("run", file, "--input", '{"n": 4}')["output"] == 8
    assert as_json("run", file, "--input", '{"n": 0}', code=1)["guard"] == "positive"


def test_a_command_stays_for_a_brief_wait_and_resume_continues_a_long_one(saved_as, monkeypatch):
    monkeypatch.setattr(host, "SHORT_WAIT_MS", 0)
    brief, clock = node("brief", "wait", ms=40), Clock(monkeypatch)
    flowstudio("run", saved_as(chain(brief)))
    flowstudio("run", saved_as(chain(node("long", "wait", ms=DAY), brief)), code=3)
    assert "No run" in flowstudio("resume").stdout
    clock.jump(DAY)
    assert "Run 2 of sample: completed" in flowstudio("resume").stdout


def test_an_imported_flow_is_inactive_until_published_and_then_runs_as_published(saved_as, tmp_path):
    flowstudio("import", saved_as(chain(WRITE, output="1", event_types=["go"])), "--name", "Mine")
    assert "No active flow" in flowstudio("emit", "go").stdout
    flowstudio("publish", "Mine")
    edited = saved_as(chain(output="2"))
    assert "--update" in flowstudio("import", edited, "--name", "Mine", code=2).stderr
    flowstudio("import", edited, "--name", "Mine", "--update")

    assert [(row["number"], row["active"]) for row in as_json("history", "Mine")] == [(2, False), (1, True)]
    assert flowstudio("list").stdout.splitlines()[1].split()[:3] == ["Mine", "2", "1"]
    assert as_json("run", "Mine", "--input", '{"text": "a"}')["output"] == 1
    assert as_json("run", "Mine@2")["output"] == 2
    assert "Nothing is running" in flowstudio("emit", "go", "--payload", '{"text": "b"}').stderr
    flowstudio("resume")
    assert (tmp_path / "out.txt").read_text() == "a\nb\n"


def test_a_waiting_run_is_rejected_or_cancelled_once(saved_as):
    file = saved_as(chain(node("ask", "approval", question="Go\x1b[2J?", output_key="a"), output="steps.a"))
    for _ in range(2):
        flowstudio("run", file, code=3)
    assert "\x1b" not in flowstudio("approve").stdout
    flowstudio("approve", "1", "--reject", "--comment", "no")
    flowstudio("approve", "1", code=1)
    flowstudio("runs", "2", "--cancel")
    flowstudio("runs", "2", "--cancel", code=1)
    flowstudio("resume")
    assert as_json("runs", "1")["result"]["output"] == {
        "approved": False,
        "outcome": "rejected",
        "comment": "no",
    }
    assert "must be a number" in flowstudio("prune", "--days", "nan", code=2).stderr
    assert "Removed 2 runs" in flowstudio("prune", "--runs", "0").stdout


def test_a_credential_in_a_file_reaches_neither_a_revision_nor_a_run(saved_as, home):
    headers = {"Authorization": "Bearer typed-secret-123"}
    file = saved_as(
        chain(node("get", "http.request", url="http://127.0.0.1/", headers=headers, disabled=True))
    )
    flowstudio("run", file)
    assert "connection" in flowstudio("import", file).stderr
    assert not any(b"typed-secret" in path.read_bytes() for path in home.glob("flowstudio.db*"))


def test_a_backup_brings_flows_to_another_data_folder(saved_as, tmp_path, monkeypatch):
    flowstudio("import", saved_as(chain()), "--activate")
    file = str(tmp_path / "backup.db")
    flowstudio("backup", file)
    assert "--force" in flowstudio("backup", file, code=2).stderr
    monkeypatch.setenv("FLOWSTUDIO_HOME", str(tmp_path / "other"))
    flowstudio("restore", file)
    assert [(row["name"], row["active_revision"]) for row in as_json("list")] == [("sample", 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to one process.")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", "cancelled"), ("SIGKILL", "interrupted")])
def test_ctrl_c_cancels_a_run_and_a_kill_leaves_it_for_resume(saved_as, tmp_path, monkeypatch, name, status):
    file = saved_as(chain(WRITE, node("wait", "wait", ms=4900), {**WRITE, "id": "again"}))
    command = [sys.executable, "-m", "flowstudio", "run", file, "--input", '{"text": "x"}']
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (as_json("runs") and "wait@deadline" in flowstudio("runs", "1", "--json").stdout):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stderr.read()
    assert as_json("runs")[0]["status"] == status
    Clock(monkeypatch).jump(5000)
    flowstudio("resume")
    assert (tmp_path / "out.txt").read_text().count("x") == (2 if status == "interrupted" else 1)


def guarded(side):
    flows = {"main": {"nodes": [], "guards": ["known"]}, "note": side}
    return {"flows": flows, "guards": {"known": {"validate": "input.known", "onFailure": "note"}}}


@pytest.mark.parametrize("imported", [False, True])
def test_the_flow_that_a_guard_starts_is_a_stored_run_and_is_seen_through(saved_as, tmp_path, imported):
    file = saved_as(guarded(dump_graph(chain(node("pause", "wait", ms=100), WRITE))))
    if imported:
        flowstudio("import", file, "--activate")
    flowstudio("run", "main" if imported else file, "--input", '{"known": false, "text": "who?"}', code=1)
    assert (tmp_path / "out.txt").read_text("utf-8") == "who?\n"
    rows = [(row["name"], row["cause"], row["status"]) for row in as_json("runs")]
    assert rows == [("note", "event", "completed"), ("main", "manual", "rejected")]


def test_guards_that_start_each_other_for_ever_are_stopped(saved_as):
    flowstudio("run", saved_as(guarded({"nodes": [], "guards": ["known"]})), code=1)
    assert "in a circle" in as_json("runs")[0]["message"]


def test_a_file_name_that_is_not_valid_text_is_printed_as_valid_json(capsys):
    print_json({"name": "caf\udce9"})
    assert json.loads(capsys.readouterr().out) == {"name": "caf\udce9"}


def test_a_restore_says_how_many_unfinished_runs_it_leaves_behind(saved_as, tmp_path):
    asking = saved_as(chain(node("ask", "approval")))
    flowstudio("run", asking, code=3)
    flowstudio("backup", str(tmp_path / "backup.db"))
    flowstudio("run", asking, code=3)
    assert "1 unfinished run began after" in flowstudio("restore", str(tmp_path / "backup.db")).stderr
