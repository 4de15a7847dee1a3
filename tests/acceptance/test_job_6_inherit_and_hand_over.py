"""Inherit a legacy flow, repair it in the window, and hand it over to a clean profile."""

import json

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.nesting import all_nodes, node_at
from flowstudio.service.service import Service
from flowstudio.ui.theme import RESOURCES
from tests.ui.conftest import finish, loop, open_window, themed  # noqa: F401
from tests.ui.connections.conftest import api  # noqa: F401
from tests.ui.connections.support import MARKER, leaks
from tests.ui.driving import (
    badge_shows,
    choose_file,
    click_row,
    compared_values,
    press,
    save,
    titles,
    trigger,
    words_in,
    write_json,
)
from tests.ui.runs.support import asked

LEGACY = RESOURCES / "examples" / "90-inherited-flow" / "flow.json"


def layout(graph):
    return {full_id: (node.position.x, node.position.y) for full_id, node in all_nodes(graph)}


def with_a_key_typed_in(url):
    """The example, after its last author added a request and typed the key into its header."""
    raw = json.loads(LEGACY.read_bytes())
    request = {"url": url, "headers": {"Authorization": f"Bearer {MARKER}"}}
    raw["nodes"].append(
        {"id": "audit", "type": "http.request", "position": {"x": 608, "y": 176}, "data": request}
    )
    raw["edges"].append({"source": "notify", "target": "audit"})
    return raw


def test_a_legacy_flow_is_repaired_compared_and_handed_over(qtbot, open_window, finish, api, home, tmp_path):  # noqa: F811
    def output_in(window):
        run = window.service.start_run(window.current.document.root, {"quantity": 2}, test=True)
        return finish(run.get_result()).output

    def field(name):
        qtbot.waitUntil(lambda: flow.inspector.findChild(QWidget, name) is not None)
        return flow.inspector.findChild(QWidget, name)

    inherited = write_json(tmp_path / "inherited.json", with_a_key_typed_in(api.url))
    as_inherited = inherited.read_bytes()
    window = open_window(inherited)
    flow, document = window.current, window.current.document
    as_drawn = layout(document.root)
    assert node_at(document.root, "start").config.event_types == ["order.created"]
    assert as_drawn["price::tax::vat"] == (0, 0)
    assert not badge_shows(window)

    # Saved as it came, the unknown node is kept exactly.
    save(qtbot, window)
    unknown = next(node for node in json.loads(LEGACY.read_bytes())["nodes"] if node["id"] == "notify")
    assert unknown in json.loads(window.service.flows.text(flow.flow_id))["nodes"]

    # The banner says why it cannot run, and leads to the node.
    banners = window.findChild(QWidget, "banners")
    assert "chat.post" in words_in(banners)
    qtbot.mouseClick(banners.message, Qt.MouseButton.LeftButton)
    assert document.selection == {"notify"}
    field("swapBlock").setCurrentText("Log")
    press(flow.inspector, "Swap")
    assert document.issues == []
    assert output_in(window) == "New order. Total 50"
    save(qtbot, window)

    # Renaming a step carries what refers to it, and one undo takes both back.
    document.select(["line"])
    key = field("output_key")
    key.setFocus()
    key.selectAll()
    qtbot.keyClicks(key, "total_line")
    flow.canvas.setFocus()
    assert node_at(document.root, "notify").config.message == "New order. {{ steps.total_line }}"
    trigger(window, "undo")
    assert node_at(document.root, "notify").config.message == "New order. {{ steps.line }}"
    assert not badge_shows(window)
    trigger(window, "redo")
    save(qtbot, window)

    revisions = window.sidebar.show_page("history").list
    assert titles(revisions) == ["Revision 3", "Revision 2", "Revision 1"]
    click_row(revisions, 0)
    click_row(revisions, 2, Qt.KeyboardModifier.ControlModifier)
    trigger(window, "compareRevisions")
    changes = window.findChild(QWidget, "changes")
    assert sorted(titles(changes.list)) == ["Tell the team", "Write the line"]
    assert "Write the line · Store result as" in words_in(changes)
    assert "Tell the team · type" in words_in(changes)
    assert compared_values(window)[:4] == ["line", "total_line", "chat.post", "log"]
    trigger(window, "closeTab")

    handed_over = tmp_path / "handed over.json"
    trigger(window, "export")
    choose_file(window, handed_over)

    colleague = open_window(service=Service(tmp_path / "clean profile"))
    trigger(colleague, "open")
    choose_file(colleague, handed_over)
    press(asked(qtbot, colleague), "Later")
    save(qtbot, colleague)
    (imported,) = colleague.service.flows.list()
    received = colleague.service.flows.load(imported.id)
    assert (imported.trusted, imported.active_revision) == (False, None)
    assert not graphs_differ(received, document.root)
    assert layout(received) == as_drawn

    # The key stayed behind, so the colleague supplies their own.
    colleague.service.connections.save("Audit", "bearer", {"origin": api.url}, MARKER)
    trigger(colleague, "missingConnections")
    qtbot.keyClick(asked(qtbot, colleague).findChild(QComboBox), Qt.Key.Key_Down)
    press(asked(qtbot, colleague), "Use these")
    assert output_in(colleague) == output_in(window) == "New order. Total 50"
    assert api.heard == [f"Bearer {MARKER}"] * 3
    assert leaks(home, tmp_path) == [inherited.name]
    assert inherited.read_bytes() == as_inherited
