"""An edit redraws only what it changed, so the result is held against a canvas drawn from nothing."""

import functools
import random

import pytest
from PySide6.QtCore import QPointF, QRect
from PySide6.QtWidgets import QApplication

from flowstudio.graph import edits
from flowstudio.graph.outlets import outlets_of
from flowstudio.ui.canvas.cards import summary_on
from tests.ui.canvas.driver import flow, node


def nested():
    cases = [{"label": "yes", "when": "true"}, {"label": "no", "when": "false"}]
    return flow(
        [
            node("start", "trigger", 0, 0),
            node("fan", "parallel", 320, 0, branches=["left", "right"]),
            node("each", "loop", 640, 0, mode="times", times=2),
            node("check", "if", 960, 0, cases=cases),
            node("a", "wait", 320, 320, ms=1),
            node("b", "wait", 640, 320, ms=1),
            node("c", "assign", 960, 320),
        ],
        *("start fan", "fan each left", "fan a right", "each check body", "check b yes", "check c no"),
    )


def random_edit(graph, rng):
    source, target = rng.sample(graph.nodes, 2)
    labels = rng.choices(["yes", "no", "left", "right", "error", ""], k=rng.choice([1, 2, 2, 2]))
    branch = rng.choice(outlets_of(source)).branch
    return rng.choice(
        [
            lambda: edits.connect(graph, source.id, branch, target.id),
            lambda: edits.connect(graph, source.id, branch, target.id),
            lambda: edits.delete(
                graph, [], [edge.id for edge in graph.edges if edge.target == target.id][:1]
            ),
            lambda: edits.set_config(graph, "fan", {"branches": labels}),
            lambda: edits.set_config(graph, "check", {"cases": [{"label": each} for each in labels]}),
            lambda: edits.set_config(graph, source.id, {"label": labels[0]}),
            lambda: edits.move_nodes(graph, {source.id: (rng.randrange(4) * 320, rng.randrange(3) * 200)}),
        ]
    )()


def drawing(canvas):
    QApplication.processEvents()
    scene = canvas.scene
    return (
        {key: (card.box, card.look) for key, card in scene.cards.items()},
        {key: (wire.path, wire.tone) for key, wire in scene.wires.by_id.items()},
        {(tint.caption(), tint.owner.node.id): (tint.box, tint.outline) for tint in scene.tints},
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_canvas_that_followed_edits_is_the_same_as_one_opened_afresh(show, seed):
    rng, canvas = random.Random(seed), show(nested())
    for step in range(60):
        if rng.random() < 0.2:
            canvas.document.undo()
        else:
            canvas.document.edit("Edit", lambda graph: random_edit(graph, rng))
        if step % 6 == 0:
            assert drawing(canvas) == drawing(show(canvas.document.root))


def test_the_picture_that_a_zoom_scales_is_the_view_as_it_was(show):
    view = show(nested()).view
    before = view.viewport().grab().toImage()
    view.zoom_at(QPointF(300, 300), 1)
    assert view.viewport().grab().toImage() == before


def test_the_start_of_a_group_does_not_claim_to_be_run_by_hand(canvas):
    assert summary_on(canvas.card("start").node, canvas.card("start").look) == "run by hand"
    grouped, group_id = edits.group(canvas.document.root, ["a"])
    canvas.document.edit("Group", lambda _: grouped)
    canvas.document.show_level((group_id,))
    assert summary_on(canvas.card("start").node, canvas.card("start").look) == "the way in"


@pytest.mark.parametrize("how", ["drag", "edit", "shrink"])
def test_a_frame_that_comes_between_a_move_and_its_update_leaves_nothing_behind(qtbot, canvas, how):
    view, middle = canvas.view, canvas.middle("loose")
    canvas.press(middle)
    canvas.move(middle + QPointF(0, 16))
    qtbot.wait(20)
    if how == "drag":
        canvas.move(middle + QPointF(0, 200))
    else:
        canvas.view.cancel_gesture()
        qtbot.wait(20)
        moved = functools.partial(edits.move_nodes, positions={"loose": (400, 500)})
        shrunk = functools.partial(edits.set_config, node_id="note", changes={"width": 120, "height": 64})
        canvas.document.edit("Edit", moved if how == "edit" else shrunk)
    view.viewport().repaint(QRect(0, 0, 1, 1))
    qtbot.wait(20)
    on_screen = view.screen().grabWindow(view.winId()).toImage()
    assert on_screen == view.grab().toImage().convertToFormat(on_screen.format())
