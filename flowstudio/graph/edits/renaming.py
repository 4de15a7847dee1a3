"""Renames that take along what refers to the old name."""

from collections.abc import Callable, Collection, Iterator

from flowstudio.expressions import references, rename_reference
from flowstudio.graph.field_texts import FieldText, field_texts, rewrite_texts
from flowstudio.graph.models import (
    FlowGraph,
    FlowNode,
    GroupNode,
    IfNode,
    JumpNode,
    LoopNode,
    ParallelNode,
    SubflowNode,
    edges_by_source,
    nodes_by_id,
)
from flowstudio.graph.nesting import (
    EditRefused,
    Path,
    graph_at,
    locate,
    replace_graph_at,
    with_inner_graph,
    with_node,
    with_nodes,
)
from flowstudio.graph.outlets import outlets_of, title_of
from flowstudio.graph.structure import structure_of
from flowstudio.graph.values import remembered

Rewrite = Callable[[FlowNode], FlowNode]

_LOOP_MEMBERS = ("item", "index", "count")


def output_key_of(node: FlowNode) -> str:
    key: str = node.config.__dict__.get("output_key", "")
    return key


def context_path(root: FlowGraph, path: Path) -> Path:
    """The level whose `steps` and `vars` this one shares: groups share their parent's, subflows do not."""
    while path and not isinstance(nodes_by_id(graph_at(root, path[:-1]))[path[-1]], SubflowNode):
        path = path[:-1]
    return path


def context_nodes(graph: FlowGraph) -> Iterator[FlowNode]:
    for node in graph.nodes:
        yield from _with_members(node)


def _with_members(node: FlowNode) -> Iterator[FlowNode]:
    yield node
    if isinstance(node, GroupNode):
        yield from context_nodes(node.config.graph)


def _rewrite_context(graph: FlowGraph, rewrite: Rewrite, only: Collection[str] | None = None) -> FlowGraph:
    def visit(node: FlowNode) -> FlowNode:
        if isinstance(node, GroupNode):
            return with_inner_graph(node, _rewrite_context(node.config.graph, rewrite))
        return rewrite(node)

    return with_nodes(
        graph, [visit(node) if only is None or node.id in only else node for node in graph.nodes]
    )


def _reading(
    node: FlowNode, old: tuple[str, str], new: str, fields: Collection[str] | None = None
) -> FlowNode:
    """The node, reading the new name where it read the old one."""

    def rewrite(text: FieldText) -> str:
        if old[0] not in text.source or (fields is not None and text.path[0] not in fields):
            return text.source
        return rename_reference(text.source, old, new, text.is_template)

    before = node.config
    config = rewrite_texts(before, rewrite)
    return node if config is before else node.replace(config=config)


def _with_key(node: FlowNode, key: str) -> FlowNode:
    return node.replace(config=node.config.replace(output_key=key))


@remembered
def keys_read(node: FlowNode) -> frozenset[str]:
    texts = [text for text in field_texts(node.config) if "steps" in text.source]
    paths = (found.path for text in texts for found in references(text.source, text.is_template))
    return frozenset(str(path[1]) for path in paths if path[0] == "steps" and len(path) > 1)


def rename_keys_throughout(graph: FlowGraph, renames: dict[str, str]) -> FlowGraph:
    """In every node of this context that writes or reads one. No new name may be an old one too."""

    def rewrite(node: FlowNode) -> FlowNode:
        for old in keys_read(node) & renames.keys():
            node = _reading(node, ("steps", old), renames[old])
        key = output_key_of(node)
        return _with_key(node, renames[key]) if key in renames else node

    return _rewrite_context(graph, rewrite)


def rename_output_key(root: FlowGraph, full_id: str, new: str) -> FlowGraph:
    found = locate(root, full_id)
    if found is None:
        raise EditRefused("That node is no longer in the flow.")
    path, node_id = found
    level = graph_at(root, path)
    node = nodes_by_id(level)[node_id]
    old, new = output_key_of(node), new.strip()
    if "output_key" not in type(node.config).model_fields:
        raise EditRefused(f"“{title_of(node)}” has no result to store.")
    if new == old:
        return root
    outer = context_path(root, path)
    context = graph_at(root, outer)
    writers = [other for other in context_nodes(context) if output_key_of(other) in (old, new)]
    if new and (rival := next((other for other in writers if output_key_of(other) == new), None)):
        raise EditRefused(f"“{title_of(rival)}” already stores its result as {new}.")
    if old and new and len(writers) == 1:
        return replace_graph_at(root, outer, rename_keys_throughout(context, {old: new}))
    readers = _sole_readers(level, node, old) if old and new else set()
    level = with_node(level, node, _with_key(node, new))
    return replace_graph_at(
        root, path, _rewrite_context(level, lambda n: _reading(n, ("steps", old), new), readers)
    )


def _sole_readers(graph: FlowGraph, writer: FlowNode, key: str) -> set[str]:
    """Where several nodes store under one key: the nodes that can only be seeing this one's result."""
    writers = {n.id for n in graph.nodes if any(output_key_of(member) == key for member in _with_members(n))}

    def reached_from(starts: set[str]) -> set[str]:
        reached: set[str] = set()
        pending = list(starts)
        while pending:
            targets = {edge.target for edge in edges_by_source(graph).get(pending.pop(), [])} - reached
            reached |= targets
            pending += targets - writers
        return reached

    # What follows a loop, try or parallel also follows its bodies, though no edge says so.
    bodies = structure_of(graph).bodies
    rivals = writers - {writer.id}
    owners = {body.owner_id for rival in rivals for body in bodies.get(rival, ())}
    groups = {rival for rival in rivals if isinstance(nodes_by_id(graph)[rival], GroupNode)}
    return reached_from({writer.id}) - reached_from(rivals | owners) - groups


def _labels(node: FlowNode) -> list[str]:
    if isinstance(node, IfNode):
        return [case.label for case in node.config.cases]
    return node.config.branches if isinstance(node, ParallelNode) else []


def carry_outlets(graph: FlowGraph, old: FlowNode, new: FlowNode) -> FlowGraph:
    """The edge of a renamed case or branch follows it, and that of a removed one goes with it."""
    before, after = _labels(old), _labels(new)
    if before == after:
        return graph
    node_id = old.id
    own = {at: edge for at, edge in enumerate(graph.edges) if edge.source == node_id}
    wired = {edge.branch for edge in own.values()}
    offered = {outlet.branch for outlet in outlets_of(new)}
    stale = wired - offered
    fates: dict[str | None, str | None] = {}
    if len(after) < len(before):
        half_typed = len(offered - {None}) < len(after)  # such a case's edge waits under its old label
        fates = dict.fromkeys(stale.intersection(before) if half_typed else stale)
    elif len(after) == len(before):
        for was, now in zip(before, after, strict=True):
            if now in before or now not in offered or now in wired:
                continue
            if was in stale:
                fates[was] = now
            elif len(stale) == 1 and (was in after or was in ("", "default")):
                # While being typed, the label was empty or another's, and its edge waited under the old one.
                fates[next(iter(stale))] = now
    if not fates:
        return graph
    edges = list(graph.edges)
    for at, edge in reversed(own.items()):
        if edge.branch in fates:
            edges[at : at + 1] = [edge.replace(branch=fates[edge.branch])] if fates[edge.branch] else []
    return graph.replace(edges=edges)


def carry_loop_names(graph: FlowGraph, old: LoopNode, new: LoopNode) -> FlowGraph:
    """Puts `new` for `old`, and updates the body's use of the loop's name and of its item name."""
    was, now = old.config, new.config
    changed: FlowNode = new
    if was.name and now.name and was.name != now.name:
        _refuse_capture(graph, old, "name", now.name)

        def jump(node: FlowNode) -> FlowNode:
            if isinstance(node, JumpNode) and node.config.loop == was.name:
                return node.replace(config=node.config.replace(loop=now.name))
            return node

        graph = _rewrite_scope(graph, old.id, "name", was.name, jump)
    if was.as_ and now.as_ and was.as_ != now.as_ and was.as_ not in _LOOP_MEMBERS:
        if now.as_ in _LOOP_MEMBERS:
            raise EditRefused(f"Every loop already has loop.{now.as_}. Choose another item name.")
        _refuse_capture(graph, old, "as_", now.as_)
        alias = ("loop", was.as_)

        def read(node: FlowNode) -> FlowNode:
            shadows = isinstance(node, LoopNode) and node.config.as_ == was.as_
            return _reading(node, alias, now.as_, ("items", "times") if shadows else None)

        graph = _rewrite_scope(graph, old.id, "as_", was.as_, read)
        changed = _reading(new, alias, now.as_, ("collect", "condition"))
    return with_node(graph, old, changed)


def _loops_named(graph: FlowGraph, field: str, name: str) -> set[str]:
    return {n.id for n in graph.nodes if isinstance(n, LoopNode) and getattr(n.config, field) == name}


def _owners(graph: FlowGraph, node_id: str) -> list[str]:
    return [body.owner_id for body in structure_of(graph).bodies.get(node_id, ())]


def _refuse_capture(graph: FlowGraph, loop: LoopNode, field: str, name: str) -> None:
    """With one name for an inner and an outer loop, what meant the outer would come to mean the inner."""
    rivals = _loops_named(graph, field, name)
    inside = (m for node in graph.nodes if loop.id in _owners(graph, node.id) for m in _with_members(node))
    if rivals.intersection(_owners(graph, loop.id)) or any(
        isinstance(node, LoopNode) and getattr(node.config, field) == name for node in inside
    ):
        raise EditRefused(f"A loop around or inside this one already uses the name {name}.")


def _rewrite_scope(graph: FlowGraph, owner: str | None, field: str, name: str, rewrite: Rewrite) -> FlowGraph:
    """Rewrites the nodes for which `name` means this loop; inside a group, None stands for a loop outside."""
    namesakes = _loops_named(graph, field, name)

    def visit(node: FlowNode) -> FlowNode:
        if node.id in structure_of(graph).reachable:
            nearest = next((loop for loop in reversed(_owners(graph, node.id)) if loop in namesakes), None)
            in_scope = nearest == owner
        else:
            in_scope = namesakes <= {owner} and node.id != owner
        if in_scope and isinstance(node, GroupNode):
            return with_inner_graph(node, _rewrite_scope(node.config.graph, None, field, name, rewrite))
        return rewrite(node) if in_scope else node

    return with_nodes(graph, [visit(node) for node in graph.nodes])
