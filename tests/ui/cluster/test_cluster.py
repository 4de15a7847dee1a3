import subprocess
import sys
from contextlib import closing

import pytest
from PySide6.QtGui import QAction

from flowstudio.cluster.address import Address
from flowstudio.cluster.cluster import Cluster
from flowstudio.ui.debug.feature import debugger_of
from tests.cluster.support import WorkerProcess, reaches, start
from tests.postgres import PASSWORD, postgres  # noqa: F401
from tests.service.support import chain, node
from tests.ui.driving import click_row, press, question, titles, toasts, trigger, words_in


def open_flow(window, graph):
    return window.open_flow(window.service.flows.create("Orders", graph))


def deploy(window):
    trigger(window, "deploy")
    press(question(window), "Deploy")


def answer_of(qtbot, window):
    qtbot.waitUntil(lambda: question(window) is not None, timeout=60_000)
    return words_in(question(window))


@pytest.fixture
def database(postgres, service):  # noqa: F811
    name = postgres.new_database()
    service.connections.save("Team", "database", postgres.settings(name), PASSWORD)
    return postgres.url(name)


def test_a_flow_is_deployed_and_its_run_is_listed_and_rewound(qtbot, window, database, finish, tmp_path):
    nodes = (
        node("id", "random.id", output_key="id"),
        node("say", "log", message="Order {{ input.n }}"),
        node("no", "fail", message="Out of stock"),
    )
    open_flow(window, chain(*nodes, event_types=["order"]))
    worker = WorkerProcess(database, tmp_path)
    try:
        worker.ready()
        deploy(window)
        qtbot.waitUntil(
            lambda: "Deployed revision 1 of “Orders” to 1 worker" in toasts(window), timeout=60_000
        )
        with closing(Cluster.connect(Address.parse(database))) as cluster:
            run_id = finish(start(cluster, "order", {"n": 7}))
            finish(reaches(cluster, run_id, "failed"))
            made = cluster.runs.entries(run_id)[0][1].value
    finally:
        worker.kill()

    page = window.sidebar.show_page("cluster")
    press(page, "Connect")
    qtbot.waitUntil(lambda: titles(page.list) == ["#1 Orders"], timeout=20_000)
    click_row(page.list, 0)
    press(page, "Inspect")
    qtbot.waitUntil(lambda: (run := debugger_of(window).bench.run) is not None and run.status == "failed")
    run = debugger_of(window).bench.run
    assert window.current.read_only
    assert (run.node_id, run.error.message) == ("no", "Out of stock")
    run.seek(run.timeline.visits_to("say")[0])
    qtbot.waitUntil(lambda: run.visit is not None)
    assert (run.visit.before["input"], run.visit.before["steps"]["id"]) == ({"n": 7}, made)
    assert not window.findChild(QAction, "fixAndContinue").isEnabled()
    assert window.service.runs.count() == 0

    page.search.setText("nothing like it")
    qtbot.waitUntil(lambda: "No run matches" in words_in(page))


def test_a_refusal_gives_its_reason(qtbot, window, database):
    open_flow(window, chain(sources=[{"type": "folder", "path": "inbox"}]))
    deploy(window)
    assert "watches the folder inbox" in answer_of(qtbot, window)


def test_a_database_that_refuses_the_password_is_explained(qtbot, window, service, postgres):  # noqa: F811
    page = window.sidebar.show_page("cluster")
    assert "No cluster yet" in words_in(page)
    service.connections.save("Team", "database", postgres.settings(), "not-the-password")
    qtbot.waitUntil(lambda: "Not connected" in words_in(page))
    press(page, "Connect")
    qtbot.waitUntil(lambda: "password authentication failed" in words_in(page), timeout=20_000)
    assert "not-the-password" not in words_in(page)


def test_the_page_and_the_dialog_import_nothing_of_the_cluster():
    script = (
        "import sys, flowstudio.ui.cluster.page, flowstudio.ui.cluster.deploying\n"
        "assert not {'dbos', 'sqlalchemy', 'flowstudio.cluster'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
