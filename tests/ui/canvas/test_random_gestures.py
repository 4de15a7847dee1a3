import random

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication

from tests.ui.canvas.driver import LEFT, MIDDLE, sample

BLOCKS = [
    "assign",
    "if",
    "loop",
    "try",
    "parallel",
    "wait",
    "finish",
    "break",
    "note",
    "flow.call",
    "trigger",
]


def gestures(canvas, rng):
    document, scene = canvas.document, canvas.scene

    def anywhere():
        area = canvas.view.visible_area()
        return area.topLeft() + QPointF(rng.random() * area.width(), rng.random() * area.height())

    def somewhere():
        spots = [anywhere()]
        if scene.cards:
            card = rng.choice(list(scene.cards.values()))
            spots += [
                card.box.center(),
                card.box.center(),
                card.box.bottomRight() - QPointF(5, 5),
                card.inlet(),
            ]
            spots += [card.outlet(branch) for branch in card.outlet_y]
        if scene.wires.by_id:
            spots.append(canvas.on_wire(rng.choice(list(scene.wires.by_id)), rng.random()))
        return rng.choice(spots)

    def modifier():
        return rng.choice([Qt.NoModifier] * 4 + [Qt.ShiftModifier, Qt.ControlModifier, Qt.AltModifier])

    def command():
        canvas.keys(rng.choice(canvas.view.commands()).shortcut().toString())

    def interrupted_drag():
        canvas.hold(somewhere(), somewhere())
        rng.choice([lambda: canvas.keys("Esc"), document.undo, command])()
        canvas.release(somewhere())

    return {
        lambda: canvas.click(somewhere(), modifier()): 4,
        lambda: canvas.drag(somewhere(), somewhere(), LEFT, modifier()): 8,
        lambda: canvas.drag(anywhere(), anywhere(), MIDDLE): 0.3,
        lambda: canvas.double_click(somewhere()): 1,
        lambda: canvas.drop(rng.choice(BLOCKS), somewhere()): 1,
        lambda: canvas.wheel(anywhere(), (0, rng.choice([-120, 120]))): 0.3,
        lambda: canvas.keys("Esc"): 1,
        lambda: canvas.keys("Ctrl+0"): 0.3,
        interrupted_drag: 2,
        command: 8,
        document.undo: 1,
        document.redo: 0.5,
    }


def test_2000_random_gestures_keep_scene_and_document_in_step_and_undo_to_the_original(show):
    rng = random.Random(4)
    canvas = show(sample(), size=(700, 500))
    document, view = canvas.document, canvas.view
    QApplication.clipboard().clear()
    weights = gestures(canvas, rng)
    labels = set()
    for step, gesture in enumerate(rng.choices(list(weights), list(weights.values()), k=2_000)):
        gesture()
        if not view.hasFocus():  # a search box or an editor has opened
            canvas.type(rng.choice(["", "wait", "if", "loop"]))
            canvas.keys(rng.choice(["Ctrl+Return", "Esc"]))
            view.picker.dismiss()
        if len(document.graph.nodes) > 25:
            document.select(rng.sample(list(canvas.scene.cards), 15))
            canvas.keys("Shift+Del")
        if step % 8 == 0:
            QApplication.processEvents()
        canvas.assert_in_step()
        labels.add(document.undo_label)
    assert labels >= {"Move", "Connect", "Reconnect", "Delete", "Paste", "Group", "Rename", "Tidy"}
    while document.undo_label:
        document.undo()
        canvas.assert_in_step()
    assert document.root is canvas.original
