"""What is refused and why, and the commands that take --database."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from flowstudio.cli import main
from flowstudio.cluster import retention
from flowstudio.cluster.address import Address
from flowstudio.cluster.database import SCHEMA_VERSION
from flowstudio.graph.issues import FlowValidationError
from flowstudio.graph.reading import graph_text
from flowstudio.service.service import Service
from flowstudio.store.errors import StoreError
from tests.cluster.support import HOOK, deploy, reaches, start
from tests.postgres import PASSWORD
from tests.service.support import chain, node


@pytest.fixture
def local():
    service = Service()
    yield service
    service.db.close()


def flowstudio(*arguments, code=0):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    assert PASSWORD[:9] not in done.output
    return done.output


@pytest.mark.parametrize(
    ("flow", "reason"),
    [
        (lambda: chain(sources=[{"type": "folder", "path": "inbox"}]), "watches the folder inbox"),
        (
            lambda: chain(node("a", "notify", title="Hi", message="Hi")),
            "only on the computer that you are at",
        ),
        (lambda: chain(node("a", "file.read", path="notes.txt")), "notes.txt, which only this computer has"),
        (lambda: chain(node("a", "file.read", path="~/notes.txt")), "only this computer has"),
        (lambda: chain(node("a", "acme.ship")), "acme.ship"),
        (lambda: chain(node("a", "subflow", flow="Gone")), "Gone"),
        (
            lambda: chain(
                node("a", "http.request", url="http://127.0.0.1/", headers={"Authorization": "Bearer abc123"})
            ),
            "A credential is typed into the flow",
        ),
    ],
)
def test_what_cannot_run_on_a_cluster_is_refused_with_the_reason(cluster, flow, reason):
    with pytest.raises(FlowValidationError, match=reason):
        deploy(cluster, "Flow", flow())
    assert cluster.deployed() == []


def test_a_subflow_is_held_to_the_same_rules(cluster):
    inner = chain(node("a", "file.read", path="notes.txt"))
    with pytest.raises(FlowValidationError, match="In the subflow “Inner”: “Read file” uses notes"):
        deploy(cluster, "Flow", chain(node("call", "subflow", flow="Inner")), {"Inner": inner})


def test_a_saved_flow_is_deployed_with_its_subflows_and_recognised_after_a_rename(url, cluster, local):
    local.flows.create("Inner", chain(node("a", "file.read", path="/mnt/share/notes.txt")))
    daily = {"type": "schedule", "at": "08:30"}
    flow_id = local.flows.create("Outer", chain(node("a", "subflow", flow="Inner"), sources=[daily]))
    said = flowstudio("deploy", "Outer", "--database", url)
    assert "Deployed Outer@1 with 1 subflow to " in said
    assert "No worker is running" in said
    local.flows.rename(flow_id, "Renamed")
    assert "in place of its earlier version" in flowstudio("deploy", "Renamed", "--database", url)
    assert [(each.name, list(each.program.flows)) for each in cluster.deployed()] == [("Renamed", ["Inner"])]
    assert json.loads(cluster.db.value("SELECT source FROM schedules"))["timezone"]
    assert cluster.db.value("SELECT count(*) FROM dbos.workflow_status") == 1
    assert "Renamed@1" in flowstudio("deploy", "--database", url)
    flowstudio("deploy", "Renamed", "--remove", "--database", url)
    assert "Nothing is deployed" in flowstudio("deploy", "--database", url)


async def test_a_worker_that_lacks_a_block_or_a_connection_is_named(url, cluster, local, workers, trace):
    local.connections.save("Shop hook", "webhook", {}, "only-on-the-laptop", HOOK["id"])
    local.flows.create("Early", chain(trace.node("a", connection=HOOK["id"]), event_types=["go"]))
    said = flowstudio("deploy", "Early", "--database", url)
    assert "Each worker needs FLOWSTUDIO_CONNECTION_SHOP_HOOK='{" in said
    assert "only-on-the-laptop" not in said
    (worker,) = workers(1, environment={})
    assert "“Early” cannot run here. The connection “Shop hook”" in worker.log
    failure = await reaches(cluster, await start(cluster, "go"), "failed")
    assert "“Shop hook” is missing" in failure["error"]["message"]
    worker.kill()
    cluster.db.rows("UPDATE workers SET blocks = array_remove(blocks, 'test.trace'), alive_until = 1e15")
    said = flowstudio("deploy", "Early", "--database", url, code=2)
    assert f"The block “test.trace” is not installed on {worker.id}" in said
    assert f"is missing on {worker.id}" in said


def test_runs_emit_and_approve_work_on_a_cluster(url, cluster, workers, tmp_path):
    file = tmp_path / "pay.json"
    file.write_text(
        graph_text(chain(node("ask", "approval", question="Pay {{ input }}?"), event_types=["pay"]))
    )
    there = ("--database", url)
    flowstudio("deploy", file, "--name", "Pay", *there)
    assert "Started 1 run" in flowstudio("emit", "pay", "--payload", "12", *there)
    workers(1)
    asyncio.run(reaches(cluster, 1, "waiting"))
    assert "Pay 12?" in flowstudio("approve", *there)
    assert flowstudio("approve", 1, *there) == "Approved.\n"
    asyncio.run(reaches(cluster, 1))
    assert json.loads(flowstudio("runs", 1, "--json", *there))["journal"][0]["value"]["approved"] is True
    assert flowstudio("runs", 1, "--again", *there) == "Queued as run 2.\n"
    flowstudio("runs", 2, "--cancel", *there)
    listed = json.loads(flowstudio("runs", "--flow", "Pay", "--json", *there))
    assert [row["status"] for row in listed] == ["cancelled", "completed"]
    assert "There is no run 3" in flowstudio("runs", 3, *there, code=2)
    assert flowstudio("runs") == "No runs.\n"


async def test_only_ended_runs_are_pruned(cluster):
    deploy(cluster, "Flow", chain(event_types=["go"]))
    old, recent, unfinished = [await start(cluster, "go") for _ in range(3)]
    for run_id in (old, recent):
        await cluster.cancel(run_id)
    cluster.db.rows("UPDATE runs SET ended_at = 1 WHERE id = %s", old)
    assert retention.prune_some(cluster.db, days=1) is False
    assert [row.id for row in cluster.runs.list()] == [unfinished, recent]


def test_a_newer_cluster_is_refused_by_every_command(url, cluster):
    cluster.db.rows("UPDATE version SET number = %s", SCHEMA_VERSION + 1)
    for command in ("runs", "deploy", "worker"):
        assert "set up by a newer Flow Studio" in flowstudio(command, "--database", url, code=2)


def test_a_database_that_cannot_be_used_is_explained_without_its_password(postgres, local):
    assert "There is no cluster in postgres on" in flowstudio("runs", "--database", postgres.url(), code=2)
    assert "does not exist" in flowstudio("runs", "--database", postgres.url("absent"), code=2)
    wrong = postgres.url().replace("@", "wrong@")
    assert "password authentication failed" in flowstudio("worker", "--database", wrong, code=2)
    unescaped = f"postgresql://tester:{PASSWORD}@127.0.0.1:{postgres.port}/postgres"
    assert "%2F" in flowstudio("runs", "--database", unescaped, code=2)
    assert "as a URL" in flowstudio("runs", "--database", unescaped.replace("postgresql", "mysql"), code=2)
    local.connections.save("Team", "database", postgres.settings(), PASSWORD)
    assert "There is no cluster" in flowstudio("runs", "--database", "Team", code=2)


def test_a_user_needs_only_the_right_to_create_schemas_and_is_told_without_it(postgres, local):
    name = postgres.new_database()
    postgres.execute(f"CREATE USER plain PASSWORD '{PASSWORD}'")
    there = ("--database", postgres.url(name).replace("tester", "plain"))
    local.flows.create("Flow", chain(event_types=["go"]))
    assert "permission denied" in flowstudio("deploy", "Flow", *there, code=2)
    postgres.execute(f"GRANT CREATE ON DATABASE {name} TO plain")
    assert "Deployed" in flowstudio("deploy", "Flow", *there)


def test_a_port_that_is_taken_is_named(url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in flowstudio("worker", "--database", url, "--port", port, code=2)


@given(st.text("@/:?#%&=[], a", max_size=4), st.text("@/:?#%&=[], a", max_size=4))
def test_no_password_however_it_is_typed_shows_in_an_address_or_its_error(first, second):
    try:
        address = Address.parse(f"postgresql://user:Qq{first}Xx{second}Zz@db.example/flows")
        shown = f"{address} {address.url}"
    except StoreError as error:
        shown = str(error)
    assert not any(part in shown for part in ("Qq", "Xx", "Zz"))


def test_nothing_of_the_cluster_is_imported_until_it_is_used_and_its_absence_is_explained():
    script = """
import sys
from flowstudio.cli import main
import flowstudio.ui.cluster.feature
main(["--help"], standalone_mode=False)
main(["approve"], standalone_mode=False)
assert not {"dbos", "sqlalchemy", "flowstudio.cluster"} & set(sys.modules)
sys.modules["dbos"] = None
main(["runs", "--database", "postgresql:///flows"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, ".[cluster]" in done.stderr) == (2, True), done.stderr
