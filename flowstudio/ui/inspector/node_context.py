"""Ties a form to the selected node: its edits go to the document, and its expressions see the flow."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flowstudio.expressions import ExpressionError, format_path, references
from flowstudio.expressions.preview import preview
from flowstudio.graph import edits
from flowstudio.graph.edits.renaming import context_nodes, context_path, keys_read, output_key_of
from flowstudio.graph.field_texts import field_texts
from flowstudio.graph.fields import Kind
from flowstudio.graph.groups import expansion_of
from flowstudio.graph.models import AssignNode, FlowGraph, FlowNode, IfNode, LoopNode, ParallelNode
from flowstudio.graph.names import unused
from flowstudio.graph.nesting import (
    SEPARATOR,
    EditRefused,
    check_caps,
    graph_at,
    locate,
    node_at,
    replace_graph_at,
)
from flowstudio.graph.node_checks import roots_of_field
from flowstudio.graph.outlets import title_of
from flowstudio.graph.structure import Structure
from flowstudio.ui.data.values import Path
from flowstudio.ui.document import Document
from flowstudio.ui.inspector.editor import Editor, FormContext
from flowstudio.ui.inspector.sources import InspectorSources

# A rename rewrites and checks every node that reads the result, and more than this would miss a frame.
_READERS_AT_EACH_KEY = 20


@dataclass(eq=False)
class _Burst:
    """Typing in one field. Each keystroke is applied to the graph as it was before the first.

    So a name that is empty or half typed on the way neither loses its references nor captures others'.
    """

    field: object
    base: FlowGraph
    result: FlowGraph
    changes: dict[str, Any]


def _configured(root: FlowGraph, full_id: str, changes: Mapping[str, Any]) -> FlowGraph:
    changes = dict(changes)
    if "output_key" in changes:
        root = edits.rename_output_key(root, full_id, changes.pop("output_key"))
    found = locate(root, full_id)
    if not changes or found is None:
        return root
    path, node_id = found
    return replace_graph_at(root, path, edits.set_config(graph_at(root, path), node_id, changes))


class NodeContext(FormContext):
    def __init__(self, document: Document, sources: InspectorSources) -> None:
        super().__init__(sources)
        self.document = document
        self.history = (document.undo, document.redo)
        self.full_id = ""
        self._burst: _Burst | None = None
        self._step = object()
        self.edited_id = ""
        self._facts: dict[str, Any] = {}  # worked out when first needed, and kept from key to key

    @property
    def node(self) -> FlowNode | None:
        return node_at(self.document.root, self.full_id) if self.full_id else None

    def bind(self, full_id: str) -> None:
        self.full_id = full_id
        self._burst = None
        self.forget_facts()

    def forget_facts(self) -> None:
        self._facts.clear()

    def apply(self, changes: dict[str, Any], typed_in: object) -> None:
        root, node, burst = self.document.root, self.node, self._burst
        if node is None or self.document.read_only:
            raise ValueError("This view is read-only.")
        if typed_in is None or burst is None or burst.field is not typed_in or burst.result is not root:
            burst = _Burst(typed_in, root, root, {})
            self._step = object()
        try:
            result = _configured(burst.base, self.full_id, burst.changes | changes)
            check_caps(result, before=root)
        except EditRefused as refusal:
            raise ValueError(str(refusal)) from None
        burst.changes |= changes
        burst.result = result
        self._burst, self.edited_id = burst, self.full_id
        self.document.edit_root(f"Edit {title_of(node)}", lambda _: result, merge_key=self._step)

    def editing_finished(self) -> None:
        self._step = object()
        # A name left empty has not taken its references anywhere, and the next one typed still can.
        if self._burst and getattr(self._burst.field, "value", None) != "":
            self._burst = None
        edited, self.edited_id = self.edited_id, ""
        if edited and self.sources.editing_finished:
            self.sources.editing_finished(edited)

    def is_costly(self, editor: Editor) -> bool:
        if editor.path != ("output_key",) or (node := self.node) is None:
            return False
        if "readers" not in self._facts:
            key, nodes = output_key_of(node), context_nodes(self._surroundings()[0])
            self._facts["readers"] = sum(key in keys_read(each) for each in nodes)
        return bool(self._facts["readers"] > _READERS_AT_EACH_KEY)

    def roots(self, editor: Editor) -> frozenset[str]:
        if "roots" not in self._facts:
            _, structure, inner_id = self._surroundings()
            self._facts["roots"] = structure.roots_at(inner_id)
        node = self.node
        return roots_of_field(node.type if node else "", editor.path, editor.slot.kind, self._facts["roots"])

    def incoming(self) -> dict[str, Any] | None:
        """What the node saw in the last run."""
        if "scope" not in self._facts:
            seen = self.sources.scope_at(self.full_id) if self.sources.scope_at else None
            if seen and "loop" not in seen and (loop := self._innermost_loop()) and _first_list(loop, seen):
                seen = _at_first_item(loop, seen)  # the loop is newer than the run
            self._facts["scope"] = seen
        scope: dict[str, Any] | None = self._facts["scope"]
        return scope

    def scope(self, editor: Editor) -> dict[str, Any] | None:
        scope, node = self.incoming(), self.node
        if scope is None or node is None:
            return None
        if editor.slot.kind is Kind.ITEM_EXPRESSION:
            items = _first_list(node, scope)
            return {**scope, "item": items[0], "index": 0} if items else None
        if isinstance(node, LoopNode) and editor.path == ("collect",):
            return _at_first_item(node, scope)
        return scope

    def dropped(self, editor: Editor, source: str) -> str:
        """A field of one row, dropped where a block or loop goes through those rows, means that of each."""
        node, dragged, kind = self.node, references(source), editor.slot.kind
        if node is None or not dragged:
            return source
        path = dragged[0].path
        rest = _within_item(_list_sources(node), path)
        if kind in (Kind.ITEM_EXPRESSION, Kind.PLAIN) and rest is not None:
            return ".".join(map(str, rest)) if kind is Kind.PLAIN else format_path(("item", *rest))
        loop = node if isinstance(node, LoopNode) and editor.path == ("collect",) else self._innermost_loop()
        if loop is None or loop.config.mode != "forEach" or kind is Kind.PLAIN:
            return source
        rest = _within_item([loop.config.items], path)
        return source if rest is None else format_path(("loop", "item", *rest))

    def known_names(self) -> dict[str, Any]:
        if "names" not in self._facts:
            self._facts["names"] = self._names()
        names: dict[str, Any] = self._facts["names"]
        return names

    def fresh_item(self, path: Path, items: list[Any]) -> Any:
        """A case or a branch needs a label of its own before it has an outlet."""
        node, number = self.node, len(items) + 1
        if isinstance(node, IfNode):
            return {"label": unused("case", [case.label for case in node.config.cases], " ", number)}
        return unused("branch", node.config.branches, " ", number) if isinstance(node, ParallelNode) else None

    def _surroundings(self) -> tuple[FlowGraph, Structure, str]:
        """The graph whose variables the node shares, its structure, and the node's id within it."""
        root = self.document.root
        path, node_id = locate(root, self.full_id) or ((), "")
        outer = context_path(root, path)
        graph = graph_at(root, outer)
        return graph, expansion_of(graph).structure, SEPARATOR.join((*path[len(outer) :], node_id))

    def _innermost_loop(self) -> LoopNode | None:
        graph, structure, inner_id = self._surroundings()
        owners = (node_at(graph, body.owner_id) for body in reversed(structure.bodies.get(inner_id, ())))
        return next((owner for owner in owners if isinstance(owner, LoopNode)), None)

    def _names(self) -> dict[str, Any]:
        graph, structure, inner_id = self._surroundings()
        own = self.node
        steps: dict[str, Any] = {}
        variables: dict[str, Any] = {}
        for node in context_nodes(graph):
            if (key := output_key_of(node)) and node is not own:
                steps[key] = {}
            for mapping in node.config.mappings if isinstance(node, AssignNode) else ():
                level = variables
                for name in filter(None, mapping.to.strip().split(".")):
                    level = level.setdefault(name, {})
        owners = [own, *(node_at(graph, body.owner_id) for body in structure.bodies.get(inner_id, ()))]
        aliases = [node.config.as_ for node in owners if isinstance(node, LoopNode) and node.config.as_]
        return {
            "steps": steps,
            "vars": variables,
            "run": dict.fromkeys(("id", "startedAt")),
            "loop": dict.fromkeys((*aliases, "item", "index", "count")),
            "error": dict.fromkeys(("message", "kind", "stepId", "path")),
        }


def _list_sources(node: FlowNode) -> list[str]:
    """The expressions that may give the items that a block goes through."""
    texts = field_texts(node.config)
    return [text.source for text in texts if text.kind is Kind.EXPRESSION and text.applies]


def _within_item(sources: list[str], path: Path) -> Path | None:
    """What follows the index in `path`, if it leads into an item of a list that one of `sources` reads."""
    for text in sources:
        for listed in (found.path for found in references(text)):
            rest = path[len(listed) :]
            if path[: len(listed)] == listed and rest and isinstance(rest[0], int):
                return rest[1:]
    return None


def _at_first_item(loop: LoopNode, scope: dict[str, Any]) -> dict[str, Any]:
    items = _first_list(loop, scope)
    first = dict.fromkeys(("item", loop.config.as_ or "item"), items[0]) if items else {}
    return {**scope, "loop": {**(scope.get("loop") or {}), "index": 0, "count": len(items), **first}}


def _first_list(node: FlowNode, scope: dict[str, Any]) -> list[Any]:
    for source in _list_sources(node):
        with suppress(ExpressionError, TimeoutError):
            if isinstance(value := preview(source, scope), list):
                return value
    return []
