import pytest
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtWidgets import QApplication

from flowstudio.graph import edits
from flowstudio.graph.diff import diff_graphs, overlay
from flowstudio.graph.reading import read_graph
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.marks import NodeMark, RunMarks
from flowstudio.ui.canvas.view import CanvasView
from flowstudio.ui.theme import apply_theme, theme
from tests.ui.canvas.driver import flow, node, sample


def grouped():
    inner = {"nodes": [node("x", "assign", 0, 0), node("y", "finish", 320, 0, output="1 +")]}
    inner["edges"] = [{"id": "e", "source": "x", "target": "y"}]
    return flow([node("t", "trigger", 0, 0), node("g", "flow.call", 400, 0, graph=inner)], "t g")


def test_a_config_edit_repaints_one_card_and_reroutes_nothing(canvas, monkeypatch):
    canvas.picture()
    paths = [wire.path for wire in canvas.scene.wires.by_id.values()]
    painted = []
    monkeypatch.setattr("flowstudio.ui.canvas.items.paint_card", lambda *args: painted.append(args[2].id))
    canvas.document.edit("Rename", lambda graph: edits.set_config(graph, "a", {"label": "New"}))
    canvas.picture()
    assert painted == ["a"]
    assert all(wire.path is path for wire, path in zip(canvas.scene.wires.by_id.values(), paths, strict=True))


def test_undoing_a_delete_shows_the_cards_as_they_were(canvas):
    before = canvas.picture()
    canvas.move(canvas.middle("a"))
    canvas.keys("Ctrl+A", "Del")
    canvas.picture()
    canvas.assert_one_undo_step()
    canvas.keys("Esc")
    assert canvas.picture() == before


def test_a_new_case_moves_the_wires_below_it(show):
    canvas = show(edits.connect(sample(), "check", None, "loose"))
    cases = [{"label": "yes"}, {"label": "maybe"}]
    canvas.document.edit("Case", lambda graph: edits.set_config(graph, "check", {"cases": cases}))
    canvas.assert_one_undo_step()


def test_nested_bodies_are_tinted_one_inside_the_other(show):
    nodes = [node("t", "trigger", -320, 0), node("outer", "loop", 0, 0), node("inner", "try", 320, 0)]
    nodes += [node("work", "assign", 640, 0), node("after", "assign", 320, 400)]
    canvas = show(flow(nodes, "t outer", "outer inner body", "inner work try", "outer after"))
    inner, outer = canvas.scene.tints
    assert inner.box.contains(canvas.card("work").box) and outer.box.contains(inner.box)
    assert not outer.box.intersects(canvas.card("after").box)
    spot = QPointF(700, 69)
    assert canvas.color_at(spot) != theme().canvas
    canvas.document.edit("Cut", lambda graph: edits.delete(graph, [], ["outer inner body"]))
    assert canvas.color_at(spot) == theme().canvas


def test_a_card_that_is_not_in_a_body_is_never_on_its_tint(show):
    nodes = [node("t", "trigger", -320, 0), node("each", "loop", 0, 0), node("after", "assign", 320, 200)]
    nodes += [node("x", "assign", 320, 0), node("y", "assign", 640, 200)]
    canvas = show(flow(nodes, "t each", "each x body", "x y", "each after"))
    assert canvas.color_at(QPointF(700, 269)) != theme().canvas
    assert canvas.color_at(QPointF(420, 271)) == theme().canvas


def test_a_run_marks_cards_and_the_path_taken_until_it_is_cleared(canvas):
    before = canvas.picture()
    canvas.view.show_run(RunMarks({"a": NodeMark("failed", 2, "boom")}, {("start", None)}, {"b"}))
    assert canvas.color_at(canvas.on_wire("start a")) == theme().success
    assert canvas.color_at(canvas.on_wire("a b")) != theme().success
    assert (canvas.card("a").look.mark.text, canvas.card("b").look.active) == ("boom", True)
    canvas.view.show_run(None)
    assert canvas.picture() == before


def test_a_run_through_an_unwired_case_marks_the_default_wire(show):
    canvas = show(flow([node("c", "if", 0, 0, cases=[{"label": "yes"}]), node("z", "finish", 400, 0)], "c z"))
    canvas.view.show_run(RunMarks(taken={("c", "yes")}))
    assert canvas.scene.wires.by_id["c z"].tone == "taken"


def test_a_group_shows_the_marks_flags_and_issues_of_its_nodes(show, qtbot):
    canvas = show(grouped())
    canvas.view.show_run(RunMarks({"g::x": NodeMark("done"), "g::y": NodeMark("failed")}))
    canvas.view.show_flags({"g::x"}, {"g::y"})
    qtbot.waitUntil(lambda: canvas.card("g").look.issue == "error")
    look = canvas.card("g").look
    assert (look.mark.state, look.breakpoint, look.pinned) == ("failed", True, True)
    canvas.double_click(canvas.middle("g"))
    qtbot.waitUntil(lambda: canvas.card("y").look.issue == "error")
    look = canvas.card("x").look
    assert (look.mark.state, look.breakpoint, look.pinned, look.issue) == ("done", True, False, None)


def test_a_comparison_marks_each_kind_of_difference(show):
    old = sample()
    new = edits.set_config(edits.delete(old, ["b"]), "a", {"ms": 6})
    new = edits.add_node(
        edits.move_nodes(new, {"check": (8, 240)}), fresh := edits.new_node(new, "try", 0, 400)
    )
    canvas = show(overlay(old, edits.connect(new, "check", None, fresh.id)), read_only=True)
    canvas.view.show_diff(diff_graphs(old, edits.connect(new, "check", None, fresh.id)))
    shown = {key: card.look.difference for key, card in canvas.scene.cards.items() if card.look.difference}
    assert shown == {"a": "changed", "b": "removed", "check": "moved", fresh.id: "added"}
    tones = {wire.edge.source: wire.tone for wire in canvas.scene.wires.by_id.values()}
    assert tones == {"start": "plain", "a": "removed", "check": "added"}


def test_a_change_of_theme_repaints_cached_cards_and_the_backdrop(canvas, qapp):
    canvas.picture()
    apply_theme(qapp, "dark")
    assert canvas.color_at(QPointF(610, 8)) == theme().surface
    assert canvas.color_at(QPointF(300, 131)) == theme().canvas


def test_a_panned_view_matches_one_painted_afresh(canvas):
    for step in ((37, 0), (0, -53), (-200, 90), (5000, 0), (-5000, 0)):
        canvas.picture()
        canvas.view.pan_by(*step)
    panned = canvas.picture()
    canvas.scene.restyle_all()
    assert canvas.picture() == panned


@pytest.mark.parametrize("zoom", [0.1, 1, 3])
def test_a_damaged_flow_is_shown_without_being_changed(show, zoom):
    nodes = [
        node("far", "assign", 1e300, -1e300),
        node("huge", "note", 0, 100, width=1e12, height=-5, text="x" * 100_000),
        node("alien", "slack.post", 0, 0),
        node("a", "assign", 400, 0, label="\n" * 50 + "y" * 10_000),
    ]
    canvas = show(flow(nodes, "alien a odd", "a a", "a nowhere", "a far", "huge a"))
    canvas.view.look_at(QPointF(300, 30), zoom)
    assert canvas.color_at(canvas.middle("a") + QPointF(-40, -22)) != theme().canvas
    canvas.keys("F")
    canvas.picture()
    assert canvas.document.root is canvas.original
    assert {type(item) for item in canvas.view.scene().items()} == {NodeItem}


def test_closing_a_canvas_leaves_its_documents_selection(canvas, owner):
    second = CanvasView(canvas.document, owner)
    canvas.document.select(["a"])
    second.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
    assert canvas.selected() == "a"
    canvas.document.edit("Empty", lambda graph: read_graph({"nodes": [], "edges": []}))
    canvas.assert_in_step()


@pytest.mark.parametrize(("zoom", "titled"), [(0.33, True), (0.2, False)])
def test_a_distant_card_shows_its_title_while_that_can_be_read(show, zoom, titled):
    def picture(title):
        canvas = show(flow([node("a", "wait", 0, 0, ms=1, label=title)]))
        canvas.view.look_at(QPointF(), zoom)
        return canvas.picture()

    assert (picture("Wait for the order") != picture("Wait for the refund")) == titled
