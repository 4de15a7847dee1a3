import random

from PySide6.QtWidgets import QPushButton

from flowstudio.graph import edits
from flowstudio.graph.nesting import all_nodes
from flowstudio.graph.reading import dump_graph
from tests.service.support import chain, effect, graph, node
from tests.ui.driving import question

ACTIONS = """
    testRun testRun stopRun testNode runToHere pauseRun continueRun stepRun stepRun toggleBreakpoint
    clearBreakpoints firstStep previousStep nextStep lastStep goToError clearRun togglePin clearPins
    fixAndContinue restoreRunGraph saveAsTest editTestInput testsPanel runPanel runPanel undo nextTab
"""


def tangle():
    inner = dump_graph(chain(effect("deep", "{{ input }}"), node("no", "fail", message="no")))
    nodes = [
        node("loop", "loop", items="[1, 2]"),
        node("both", "parallel", branches=["one", "two"]),
        effect("a", "{{ loop.item }}", seconds=0.002),
        node("group", "flow.call", graph=dump_graph(chain(node("say", "log", message="hi")))),
        node("sub", "subflow", graph=inner),
    ]
    return graph(nodes, "start loop", "loop body both", "both one a", "both two group", "loop sub")


def test_any_order_of_commands_raises_nothing_and_leaves_a_flow_that_runs(qtbot, author, service):
    window, dice = author.window, random.Random(1)
    author.open(tangle())
    for _ in range(150):
        document, roll = window.current.document, dice.random()
        if dialog := question(window):
            dice.choice(dialog.findChildren(QPushButton)).click()
        elif roll < 0.15:
            document.reveal(dice.choice([node_id for node_id, _ in all_nodes(document.root)]))
        elif roll < 0.17:
            document.edit(
                "Delete", lambda g, ids=document.selection - {"start"}: edits.delete(g, ids, heal=True)
            )
        elif roll < 0.2 and (rows := service.runs.list()):
            author.debugger.open_run(dice.choice(rows).id)
        elif roll < 0.23 and len(window.tabs) > 1:
            window.close_tab(window.current)
        elif roll < 0.35:
            author.panel.details.tabs.setCurrentIndex(dice.randrange(1, 6))
        else:
            author.do(dice.choice([name for name in ACTIONS.split() if author.can(name)]))
        qtbot.wait(dice.choice([0, 0, 10]))
    while dialog := question(window):
        dialog.reject()
    author.open(chain(output="7"), "After")
    author.start()
    assert author.run.output == 7
