import weakref

from flowstudio.graph import edits
from flowstudio.graph.reading import read_graph
from flowstudio.graph.values import remembered
from flowstudio.ui.document import Document
from tests.ui.driving import chain


def test_old_undo_steps_keep_their_graph_but_not_what_was_worked_out_about_it(owner):
    first = read_graph(chain("first"))
    document = Document(first, owner)
    worked_out = weakref.ref(remembered(lambda graph: set(graph.edges[0].id))(first))
    assert worked_out()
    for n in range(30):
        document.edit("Edit", lambda graph, n=n: edits.set_config(graph, "log0", {"message": str(n)}))
    assert worked_out() is None
    for _ in range(30):
        document.undo()
    assert document.root is first
