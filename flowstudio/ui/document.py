"""One open flow: its graph, its undo history and what is selected. Widgets hold no truth of their own."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from flowstudio.graph.canonical import graphs_differ
from flowstudio.graph.issues import Issue
from flowstudio.graph.models import FlowGraph, nodes_by_id
from flowstudio.graph.nesting import EditRefused, check_caps, graph_at, locate, replace_graph_at
from flowstudio.graph.validation import validate_graph
from flowstudio.graph.values import forget

Change = Callable[[FlowGraph], FlowGraph]

# What validation works out about a graph weighs far more than an undo step. Were it kept for every step,
# a day of editing a large flow would fill memory.
_STEPS_KEPT_READY = 10


class _Step(NamedTuple):
    label: str
    root: FlowGraph
    path: tuple[str, ...]
    selection: frozenset[str]


class Document(QObject):
    changed = Signal()  # the graph, or which level of it is shown
    level_changed = Signal()  # a group was entered or left; follows `changed`
    selection_changed = Signal()
    saved_changed = Signal()
    refused = Signal(str)
    reveal_requested = Signal(str)  # scroll this node of the shown level into view
    settling = Signal()  # the graph is about to leave the editor: the last moment to amend it

    def __init__(self, root: FlowGraph, parent: QObject) -> None:
        super().__init__(parent)
        self.root = root
        self.saved = root
        self.read_only = False
        self.path: tuple[str, ...] = ()  # the groups entered, outermost first
        self.selection: frozenset[str] = frozenset()
        self.selected_edges: frozenset[str] = frozenset()
        self.validate: Callable[[FlowGraph], list[Issue]] = validate_graph
        self._validated: tuple[FlowGraph, list[Issue]] | None = None
        self._undo: list[_Step] = []
        self._redo: list[_Step] = []
        self._merge_key: object = None

    @property
    def graph(self) -> FlowGraph:
        """The level that is shown."""
        return graph_at(self.root, self.path)

    @property
    def unsaved(self) -> bool:
        return graphs_differ(self.root, self.saved)

    @property
    def issues(self) -> list[Issue]:
        if self._validated is None or self._validated[0] is not self.root:
            self._validated = (self.root, self.validate(self.root))
        return self._validated[1]

    @property
    def undo_label(self) -> str | None:
        return self._undo[-1].label if self._undo else None

    @property
    def redo_label(self) -> str | None:
        return self._redo[-1].label if self._redo else None

    def full_id(self, node_id: str) -> str:
        """A shown node's id as issues and runs spell it."""
        return "::".join((*self.path, node_id))

    def edit(self, label: str, change: Change, *, merge_key: object = None) -> bool:
        """Changes the shown level as one undo step. Consecutive edits with an equal key share a step."""
        return self.edit_root(
            label, lambda root: replace_graph_at(root, self.path, change(self.graph)), merge_key=merge_key
        )

    def edit_root(self, label: str, change: Change, *, merge_key: object = None) -> bool:
        try:
            if self.read_only:
                raise EditRefused("This view is read-only.")
            root = change(self.root)
            check_caps(root, before=self.root)
        except EditRefused as refusal:
            self.refused.emit(str(refusal))
            return False
        if root is self.root:
            return False
        if merge_key is None or merge_key != self._merge_key:
            self._push(self._undo, label)
        self._merge_key = merge_key
        self._redo.clear()
        self._show(root, self.path, self.selection)
        return True

    def settled(self) -> FlowGraph:
        """The graph to save, export, copy or run. It holds no credential, even one that was just typed."""
        self.settling.emit()
        return self.censored

    @property
    def censored(self) -> FlowGraph:
        """The graph without typed credentials, which stay in the editor until it is settled."""
        from flowstudio.service.credentials import without_credentials

        return without_credentials(self.root)

    @property
    def versions(self) -> list[FlowGraph]:
        """The graph, and all that undo and redo would show."""
        return [self.root, *(step.root for step in (*self._undo, *self._redo))]

    def amend(self, change: Change) -> None:
        """Corrects the graph, and all that undo and redo would show, without an undo step."""
        root = change(self.root)
        for steps in (self._undo, self._redo):
            steps[:] = [step._replace(root=change(step.root)) for step in steps]
        self._show(root, self.path, self.selection)

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    def mark_saved(self, graph: FlowGraph) -> None:
        self.saved = graph
        self._merge_key = None
        self.saved_changed.emit()

    def revalidate(self) -> None:
        """For when something that the graph refers to, such as a connection, has come or gone."""
        before = self.issues
        self._validated = None
        if self.issues != before:
            self.changed.emit()

    def select(self, nodes: Iterable[str] = (), edges: Iterable[str] = ()) -> None:
        chosen = (frozenset(nodes), frozenset(edges))
        if chosen != (self.selection, self.selected_edges):
            self.selection, self.selected_edges = chosen
            self._merge_key = None
            self.selection_changed.emit()

    def show_level(self, path: tuple[str, ...]) -> None:
        if path != self.path:
            self._show(self.root, path, frozenset())

    def reveal(self, full_id: str) -> None:
        """Selects a node at any depth, and has the canvas bring it into view."""
        if found := locate(self.root, full_id):
            path, node_id = found
            self.show_level(path)
            self.select([node_id])
            self.reveal_requested.emit(node_id)

    def _push(self, steps: list[_Step], label: str) -> None:
        steps.append(_Step(label, self.root, self.path, self.selection))
        if len(steps) > _STEPS_KEPT_READY:
            old = steps[-1 - _STEPS_KEPT_READY]
            for depth in range(len(old.path) + 1):
                forget(graph_at(old.root, old.path[:depth]))

    def _travel(self, source: list[_Step], target: list[_Step]) -> None:
        if source and not self.read_only:
            step = source.pop()
            self._push(target, step.label)
            self._merge_key = None
            self._show(step.root, step.path, step.selection)

    def _show(self, root: FlowGraph, path: tuple[str, ...], selection: frozenset[str]) -> None:
        # An edit of the whole document, such as a restore, may remove the group that was entered.
        while path and not locate(root, "::".join(path)):
            path = path[:-1]
        before = (self.selection, self.selected_edges)
        moved = path != self.path
        self.root, self.path = root, path
        self.selection = frozenset(selection & nodes_by_id(self.graph).keys())
        if self.selected_edges:
            self.selected_edges &= set() if moved else {edge.id for edge in self.graph.edges}
        self.changed.emit()
        if moved:
            self.level_changed.emit()
        if moved or before != (self.selection, self.selected_edges):
            self.selection_changed.emit()
