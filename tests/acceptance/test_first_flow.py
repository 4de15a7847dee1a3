"""A newcomer draws a flow with the mouse, runs it, saves it, comes back to it and takes it elsewhere."""

import json
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.acceptance.desktop import display, launched

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("Xvfb", "openbox", "xdotool"))), reason="needs Xvfb, openbox and xdotool"
)

ORDERS = 'id,customer,amount\n1,Acme,120\n2,"Bolt, Nut & Co",1500\n3,Crane,1000\n4,Müller,2400.5\n'
LARGE = [{"customer": "Bolt, Nut & Co"}, {"customer": "Müller"}]
SUMMARY = "4 orders, 5020.5 in all"


def group(node_id, *nodes, edges=()):
    return {"id": node_id, "type": "flow.call", "data": {"graph": {"nodes": nodes, "edges": edges}}}


def assign(name, source):
    return {"id": name, "type": "assign", "data": {"mappings": [{"to": name, "from": source}]}}


LEGACY = {
    "nodes": [
        {"id": "start", "type": "trigger", "data": {"event_type": "order.created"}},
        group(
            "price",
            assign("net", "80"),
            group("tax", assign("gross", "vars.net * 1.25")),
            edges=[{"source": "net", "target": "tax"}],
        ),
        {"id": "write", "type": "file.write", "data": {"path": "gross.txt", "content": "{{ vars.gross }}"}},
    ],
    "edges": [{"source": "start", "target": "price"}, {"source": "price", "target": "write"}],
}


@pytest.fixture
def shop():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posted = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def has_wires(count):
    return lambda seen: len(seen["graph"]["edges"]) == count


def pick(user, words, wires):
    user.type("Add the next step", words)
    user.press("Return")
    user.sees(has_wires(wires))


def show_all(user):
    user.click("Zoom to fit")
    user.sees(lambda seen: seen["whole"])


def draw(user, orders, url):
    user.drag("card trigger", "canvas left")
    user.fill("Search blocks", "csv")
    user.drag("block table.read", "canvas right")
    user.drag("outlet trigger next", "card table.read")
    user.sees(has_wires(1))
    user.fill("path", str(orders))

    user.click("plus table.read next")
    pick(user, "loop", 2)
    user.fill("items", "steps.table_read.rows")

    show_all(user)
    user.click("plus loop body")
    pick(user, "if", 3)
    user.fill("cases.0.when", "loop.item.amount > 1000")

    show_all(user)
    user.click("plus if yes")
    pick(user, "http", 4)
    user.press("Return")
    user.type("url", url)
    user.press("shift+Tab", "Down")
    user.click("body#add")
    user.type("body.#name", "customer")
    user.press("Tab")
    user.type("body.customer", "{{ loop.item.customer }}")

    show_all(user)
    user.drag("outlet loop next", "below loop")
    pick(user, "write file", 5)
    user.fill("path", "summary.txt")
    total = "steps.table_read.rows.reduce((sum, row) => sum + row.amount, 0)"
    user.fill("content", f"{{{{ steps.table_read.rows.length }}}} orders, {{{{ {total} }}}} in all")


def run_to_the_end(user):
    user.click("Test run")
    return user.sees(lambda seen: "Completed" in seen["words"] and seen["marks"].get("file.write") == "done")


def answer(user, field, text):
    user.sees(lambda seen: seen["dialog"])
    user.press("ctrl+a")
    user.type(field, text)
    user.press("Return")
    # A file dialog's list of completions opens in its own time, and the first Return may only close that.
    again = time.monotonic() + 5
    if user.sees(lambda seen: not seen["dialog"] or time.monotonic() > again)["dialog"]:
        user.press("Return")
    user.sees(lambda seen: not seen["dialog"])


def test_a_flow_is_drawn_run_saved_reopened_and_exported_and_a_legacy_file_runs(tmp_path, home, shop):
    orders, exported, legacy = tmp_path / "orders.csv", tmp_path / "large.json", tmp_path / "legacy.json"
    orders.write_text(ORDERS, encoding="utf-8")
    legacy.write_text(json.dumps(LEGACY), encoding="utf-8")

    with display(tmp_path) as env:
        with launched(env) as user:
            draw(user, orders, f"http://127.0.0.1:{shop.server_port}/large")
            drawn = run_to_the_end(user)
            assert drawn["issues"] == []
            assert list(drawn["marks"].values()) == ["done"] * 6
            assert shop.posted == LARGE
            (summary,) = home.rglob("summary.txt")
            assert summary.read_text(encoding="utf-8") == SUMMARY
            user.click("Save")
            user.click("Name it…")
            answer(user, "Rename flow", "Large orders")
            user.sees(lambda seen: seen["saved"] and seen["name"] == "Large orders")
            user.quit()

        with launched(env) as user:
            found = user.sees(lambda seen: seen["saved"])
            assert (found["name"], found["graph"]) == ("Large orders", drawn["graph"])
            user.press("ctrl+shift+e")
            answer(user, "fileNameEdit", str(exported))
            user.sees(lambda seen: exported.exists())

            user.press("ctrl+o")
            answer(user, "fileNameEdit", str(legacy))
            assert user.sees(lambda seen: seen["name"] == "legacy")["issues"] == []
            user.click("Test run")
            user.click("Trust it and go on")
            user.sees(lambda seen: seen["marks"].get("file.write") == "done")
            assert (tmp_path / "gross.txt").read_text(encoding="utf-8") == "100"
            assert json.loads(legacy.read_text(encoding="utf-8")) == json.loads(json.dumps(LEGACY))
            user.quit()

    subprocess.run([sys.executable, "-m", "flowstudio", "run", exported], check=True)
    assert shop.posted == LARGE * 2
    assert (tmp_path / "summary.txt").read_text(encoding="utf-8") == SUMMARY
    assert (home / "flowstudio.log").read_text(encoding="utf-8") == ""
