"""Invoice 7 of 12 has a renamed field. The author fixes the flow, continues, and keeps the run as a test."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from PySide6.QtWidgets import QApplication, QWidget

from flowstudio.graph.reading import read_graph
from flowstudio.ui.examples import install_example, list_examples
from flowstudio.ui.theme import RESOURCES
from tests.ui.conftest import finish, loop, open_window, themed, window  # noqa: F401
from tests.ui.debug.author import Author
from tests.ui.driving import choose_file, press, save, titles, words_in

EXAMPLE = RESOURCES / "examples" / "15-fix-a-failed-batch"
NUMBERS = [f"INV-{number:02}" for number in range(1, 13)]
FIX = "{{ loop.invoice.due ?? loop.invoice.due_date }}"


class Accounts(BaseHTTPRequestHandler):
    def do_POST(self):
        invoice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(invoice)
        self.reply({"receipt": f"for {invoice['number']}"})

    def do_GET(self):
        self.server.fetches += 1
        self.reply(json.loads((EXAMPLE / "customers.json").read_bytes()))

    def reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Accounts) as server:
        server.received, server.fetches = [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def author(qtbot, window):  # noqa: F811
    return Author(qtbot, window)


@pytest.fixture
def flow(author, server):
    """The example, with the server in place of its files."""
    raw, url = json.loads((EXAMPLE / "flow.json").read_bytes()), f"http://127.0.0.1:{server.server_port}/"
    nodes = {node["id"]: node for node in raw["nodes"]}
    body = {"number": "{{ loop.invoice.number }}", "due": "{{ steps.due.date }}"}
    for node_id, request in {
        "read": {"url": url},
        "send": {"method": "POST", "url": url, "body": body},
    }.items():
        kept = {key: nodes[node_id]["config"][key] for key in ("label", "output_key")}
        nodes[node_id].update(type="http.request", config=kept | request)
    nodes["customers"]["config"]["items"] = "steps.customers.body"
    nodes["invoices"]["config"]["collect"] = "[loop.invoice.number, steps.send.body.receipt]"
    return author.open(read_graph(raw), "Invoices")


def sent(server):
    return [invoice["number"] for invoice in server.received]


def fix_the_field(author):
    press(author.panel, "Go to the field")
    QApplication.focusWidget().setPlainText(FIX)


def test_the_example_is_fixed_as_its_note_says(author):
    example = next(each for each in list_examples() if each.folder == EXAMPLE)
    flow = author.window.open_flow(install_example(author.window.service.flows, example))
    author.start(until="failed")
    author.read("Error")
    fix_the_field(author)
    press(author.panel, "Fix and continue")
    author.go_on()
    author.wait("completed")
    files = sorted(path.name for path in (flow.folder / "outbox").iterdir())
    assert files == author.run.output["sent"] == [f"{number}.txt" for number in NUMBERS]


def test_a_failed_batch_continues_from_invoice_7_and_becomes_a_test(author, flow, server, tmp_path):
    author.start(until="failed")
    assert sent(server) == NUMBERS[:6]
    said = author.read("Error")
    assert "“Read the due date” failed on item 2 of “Customers”, item 3 of “Invoices”" in said
    for part in ("Field Text", "{{ loop.invoice.due }}", "loop.invoice.due = null", "INV-07", "due_date"):
        assert part in said
    assert [row.strip.failed for row in author.panel.loops.rows[:2]] == [[1], [2]]

    fix_the_field(author)
    press(author.panel, "Fix and continue")
    preview = author.asked("Continue this").findChild(QWidget, "continuePreview")
    assert list(preview.reused) == ["read", "due", "send"]
    assert "6 results" in words_in(preview)
    assert "item 2 of “Customers”, item 3 of “Invoices”" in titles(preview.next_steps)[0]
    assert sent(server) == NUMBERS[:6]
    author.go_on()
    author.wait("completed")
    assert (sent(server), server.fetches, server.received[6]["due"]) == (NUMBERS, 1, "2027-03-16")
    assert author.run.output == {"sent": [[number, f"for {number}"] for number in NUMBERS]}

    for position in range(len(author.run.timeline)):
        author.click(author.panel.scrubber, position)
        assert author.run.position == position
    assert sent(server) == NUMBERS

    server.shutdown()
    server.server_close()
    panel = author.save_test("Renamed field")
    assert panel.summary.text() == "1 passed"
    exported, report = tmp_path / "invoices.tests.json", tmp_path / "report.xml"
    press(panel, "Export")
    author.answer("will hold recorded data", "Export…")
    choose_file(author.window, exported)
    command = [sys.executable, "-m", "flowstudio", "test", exported, "--junit", report]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert ElementTree.parse(report).find("testsuite").attrib["failures"] == "0"

    author.edit("due", text="{{ loop.invoice.due }}")
    author.run_tests()
    assert 'text is "", expected "2027-03-16"' in author.until(lambda: words_in(panel.differences))


def test_sorting_the_invoices_before_continuing_gives_none_another_s_result(author, flow, server):
    author.start(until="failed")
    author.edit("due", text=FIX)
    author.edit("invoices", items="loop.customer.invoices.toSorted((a, b) => a.total - b.total)")
    author.do("fixAndContinue")
    author.go_on()
    while author.until(lambda: QApplication.activeModalWidget() or not author.run.is_unfinished) is not True:
        if "Send the invoice" in words_in(
            dialog := QApplication.activeModalWidget()
        ) and "INV-04" in words_in(dialog):
            assert sent(server) == NUMBERS[:6]
        press(dialog, "Run it again")
    pairs = author.run.output["sent"]
    assert pairs[0][0] == "INV-04"
    assert sorted(pairs) == [[number, f"for {number}"] for number in NUMBERS]


def test_live_runs_and_exports_neither_use_nor_show_pins(qtbot, author, flow, server, finish, tmp_path):  # noqa: F811
    service = author.window.service
    author.edit("due", text=FIX)
    save(qtbot, author.window)
    author.do("editPin", on="read")
    invoices = [{"number": "PINNED", "due": "2027-01-01"}]
    author.asked("Pin the output").focusWidget().setPlainText(json.dumps({"body": [{"invoices": invoices}]}))
    author.answer("Pin the output", "Pin")
    author.start()
    assert (sent(server), server.fetches, author.look("read").pinned) == (["PINNED"], 0, True)

    author.do("export")
    choose_file(author.window, tmp_path / "flow.json")
    assert "PINNED" not in (tmp_path / "flow.json").read_text(encoding="utf-8")

    live = service.start_run(service.flows.load(flow.flow_id), {}, flow_id=flow.flow_id)
    finish(live.get_result())
    assert sent(server)[1:] == NUMBERS
    author.debugger.open_run(live.run_id)
    author.wait("completed")
    author.window.current.document.reveal("read")
    assert len(author.read("Output")["body"]) == 3
    assert not author.look("read").pinned


def test_testing_one_step_makes_no_upstream_call(author, flow, server):
    author.start(until="failed")
    author.edit("send", body={"number": "Copy of {{ loop.invoice.number }}"})
    author.start("testNode", on="send", until="reached")
    assert (sent(server)[6:], server.fetches) == (["Copy of INV-06"], 1)
