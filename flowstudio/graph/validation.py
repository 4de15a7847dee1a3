"""Every static check on a graph. Errors stop a run; nothing stops a save."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from flowstudio.graph import fixes
from flowstudio.graph.config_shapes import did_you_mean, nearest
from flowstudio.graph.fixes import LazyFixes, LevelPath
from flowstudio.graph.from_config import path_of
from flowstudio.graph.groups import expansion_of, nodes_by_full_id, prefix_of
from flowstudio.graph.issues import Fix, Issue, errors_in
from flowstudio.graph.json_text import UnreadableError
from flowstudio.graph.known import Known
from flowstudio.graph.models import FlowGraph, JumpNode, LoopNode, SubflowNode, TriggerNode
from flowstudio.graph.node_checks import (
    LOOP_FIELDS,
    NOT_CONFIGURED,
    Name,
    NodeFacts,
    Problem,
    Write,
    facts_of,
    missing_name,
)
from flowstudio.graph.reading import GraphSource, read_graph
from flowstudio.graph.sources import WebhookSource
from flowstudio.graph.structure import Body
from flowstudio.graph.wiring_checks import wiring_issues

__all__ = ["Known", "publish_blockers", "validate_graph"]


def validate_graph(graph: GraphSource, known: Known | None = None) -> list[Issue]:
    """Errors first. Groups and inline subflows are included, their nodes named by full id."""
    try:
        graph = read_graph(graph)
    except UnreadableError as error:
        return [Issue(level="error", code="unreadable-graph", message=str(error))]
    issues = _FlowChecks(graph, known or Known(), (), runs=True, publishing=False).issues()
    return errors_in(issues) + [issue for issue in issues if issue.level != "error"]


def publish_blockers(graph: FlowGraph, known: Known | None = None) -> list[Issue]:
    """The errors, and whatever a run would skip as not configured."""
    return errors_in(_FlowChecks(graph, known or Known(), (), runs=True, publishing=True).issues())


@functools.lru_cache(maxsize=32)
def _interned(names: frozenset[str]) -> frozenset[str]:
    """Equal sets become one object, so that comparing them again for each node costs nothing."""
    return names


def _is_fault(missing: Name, choices: frozenset[str]) -> bool:
    """A program may give a run its variables, so only one that looks misspelt is worth a word."""
    return missing.registry != "vars" or nearest(missing.name, choices) is not None


class _FlowChecks:
    """One flow or inline subflow, with its groups: all the nodes that share a context."""

    def __init__(
        self, graph: FlowGraph, known: Known, base: LevelPath, *, runs: bool, publishing: bool
    ) -> None:
        self.known, self.base, self.runs, self.publishing = known, base, runs, publishing
        self.prefix = prefix_of(base)
        self.expansion = expansion_of(graph)
        self.structure = self.expansion.structure
        self.nodes = nodes_by_full_id(graph)
        self.facts = {node_id: facts_of(node) for node_id, node in self.nodes.items()}
        results = frozenset([facts.output_key for facts in self.facts.values()]) - {""}
        targets = (write.target for facts in self.facts.values() for write in facts.writes)
        variables = frozenset([target[1] for target in targets if target[0] == "vars"])
        self.registries = {**vars(known), "results": results, "vars": variables}
        self._choices: dict[str, frozenset[str]] = {}
        self._items: dict[tuple[Body, ...], frozenset[str]] = {}

    def issues(self) -> list[Issue]:
        titles = {node_id: facts.title for node_id, facts in self.facts.items()}
        found = wiring_issues(self.expansion, self.base, self.runs, titles)
        has_parallel = False
        for node_id, shape in self.structure.shapes.items():
            found += self.own_issues(node_id, self.facts[node_id])
            if self.facts[node_id].skips_errors and "error" in self.structure.targets[node_id]:
                found.append(self.unused_error_outlet(node_id))
            if shape.type in ("trigger", "break", "continue", "subflow"):
                found += self.placed_issues(node_id)
            elif shape.type == "webhook.respond":
                found += self.unheard_response(node_id)
            elif shape.type == "parallel":
                has_parallel = True
        if has_parallel:
            found += self.clashing_writes()
        return found

    def is_live(self, node_id: str) -> bool:
        return self.runs and node_id in self.structure.reachable and not self.facts[node_id].is_disabled

    def issue(self, node_id: str, problem: Problem) -> Issue:
        full_id = self.prefix + node_id
        stops = problem.level == "error" or (self.publishing and problem.code == NOT_CONFIGURED)
        return Issue(
            level="error" if stops and self.is_live(node_id) else "warning",
            code=problem.code,
            message=problem.message,
            node_id=full_id,
            path=path_of(full_id),
            config_field=problem.field,
            fixes=LazyFixes(functools.partial(problem.offer, full_id)) if problem.offer else (),
        )

    def choices(self, registry: str) -> frozenset[str]:
        if registry not in self._choices:
            names = self.registries[registry]
            self._choices[registry] = _interned(frozenset(names if isinstance(names, Iterable) else ()))
        return self._choices[registry]

    def item_names(self, node_id: str) -> frozenset[str]:
        """What the loops around a node call their items; empty where there are none."""
        if (bodies := self.structure.bodies.get(node_id)) is None:
            return frozenset()
        if self.structure.shapes[node_id].type == "loop":
            bodies = (*bodies, Body(node_id, "body"))
        if bodies not in self._items:
            owners = [self.nodes[body.owner_id] for body in bodies]
            loops = [node.config for node in owners if type(node) is LoopNode]
            names = (loop.as_ if loop.mode == "forEach" and loop.as_ else "index" for loop in loops)
            self._items[bodies] = frozenset(names)
        return self._items[bodies]

    def own_issues(self, node_id: str, facts: NodeFacts) -> list[Issue]:
        missing: list[tuple[Name, frozenset[str]]] = []
        for name in facts.names:
            if name.registry == "loop":
                if (items := self.item_names(node_id)) and name.name not in items:
                    missing.append((name, items | LOOP_FIELDS))
            elif (registry := self.registries[name.registry]) is not None and name.name not in registry:
                missing.append((name, self.choices(name.registry)))
        roots = self.structure.roots_at(node_id)
        runs = self.runs and node_id in self.structure.reachable
        homes = self.homes_of(facts.other_roots - roots) if facts.other_roots else {}
        surroundings = (self.prefix, node_id, roots, runs, self.publishing, missing, homes)
        before, issues = facts.last
        if before != surroundings:
            problems = [*facts.problems, *facts.source_problems(roots, homes)]
            problems += [
                missing_name(facts.subject, name, choices)
                for name, choices in missing
                if _is_fault(name, choices)
            ]
            issues = [self.issue(node_id, problem) for problem in problems]
            facts.last = surroundings, issues
        return issues

    def homes_of(self, names: set[str]) -> dict[str, str]:
        """The root under which this flow keeps each of these names, for those that it has."""
        kept = (("steps", self.registries["results"]), ("vars", self.registries["vars"]))
        return {name: root for root, known in kept for name in names & known}

    def placed_issues(self, node_id: str) -> list[Issue]:
        """The checks that look beyond the node, and so cannot be kept with it."""
        match node := self.nodes[node_id]:
            case JumpNode() if node_id in self.structure.reachable:
                problem = self.jump_problem(node_id, node)
                return [self.issue(node_id, problem)] if problem else []
            case SubflowNode() if node.config.graph is not None:
                base, runs = (*self.base, *self.expansion.path_to(node_id)), self.is_live(node_id)
                inner = _FlowChecks(
                    node.config.graph, self.known, base, runs=runs, publishing=self.publishing
                )
                return inner.issues()
            case TriggerNode() if node.config.guards:
                # A guard may hold a whole config, which is checked as a graph in its turn.
                from flowstudio.graph.config_checks import guard_issues

                found = guard_issues(node.config.guards, self.known)
                return [self.issue(node_id, Problem(i.level, i.code, i.message, i.path)) for i in found]
        return []

    def unused_error_outlet(self, node_id: str) -> Issue:
        message = f"{self.facts[node_id].subject} skips its errors, so its error outlet is never taken."
        fix = Fix("Use the outlet", fixes.set_field(self.prefix + node_id, ("on_error",), "fail"))
        return self.issue(
            node_id, Problem("warning", "unused-error-outlet", message, ("on_error",), lambda _: [fix])
        )

    def unheard_response(self, node_id: str) -> list[Issue]:
        """A test run shows the response, though the real caller would have had its answer already."""
        trigger_id = self.structure.entry or ""
        trigger = self.nodes.get(trigger_id)
        sources = trigger.config.sources if isinstance(trigger, TriggerNode) else []
        replies = {at: each.reply for at, each in enumerate(sources) if isinstance(each, WebhookSource)}
        if not replies or "respond" in replies.values() or not self.is_live(node_id):
            return []
        edit = fixes.set_field(self.prefix + trigger_id, ("sources", min(replies), "reply"), "respond")
        message = f"{self.facts[node_id].subject} is never sent, because the webhook replies immediately."
        fix = Fix("Wait for the response", edit)
        return [self.issue(node_id, Problem("warning", "unheard-response", message, (), lambda _: [fix]))]

    def jump_problem(self, node_id: str, node: JumpNode) -> Problem | None:
        subject, wanted = self.facts[node_id].subject, node.config.loop
        names, where = [], "is not in a loop's body"
        for body in reversed(self.structure.bodies[node_id]):
            owner = self.nodes[body.owner_id]
            if owner.type == "parallel":
                where = "is in a parallel branch with no loop of its own, and cannot leave the branch"
                break
            if isinstance(owner, LoopNode):
                names.append(owner.config.name)
        if not names:
            return Problem("error", "orphan-break", f"{subject} {where}.")
        if not wanted or wanted in names:
            return None

        def offer(full_id: str) -> Iterator[Fix]:
            if meant := nearest(wanted, names):
                yield Fix(f"Use “{meant}”", fixes.set_field(full_id, ("loop",), meant))
            yield Fix("Use the nearest loop", fixes.set_field(full_id, ("loop",), ""))

        message = f"{subject} is not in a loop named “{wanted}”.{did_you_mean(wanted, names)}"
        return Problem("error", "unknown-loop-label", message, ("loop",), offer)

    def clashing_writes(self) -> Iterator[Issue]:
        rivals: dict[tuple[str, ...], list[tuple[str, Write]]] = {}
        for node_id, bodies in self.structure.bodies.items():
            for write in self.facts[node_id].writes if bodies else ():
                rivals.setdefault(write.target[:2], []).append((node_id, write))
        for writes in rivals.values():
            if len(writes) > 1 and len({self.structure.bodies[node_id] for node_id, _ in writes}) > 1:
                yield from self.clashes(writes)

    def clashes(self, writes: list[tuple[str, Write]]) -> Iterator[Issue]:
        """Two writes clash where one's path is the other's, or lies within it."""
        # By parallel and path, then by branch: a node that writes the path, or anything within it.
        exact: dict[tuple[str, tuple[str, ...]], dict[str, str]] = defaultdict(dict)
        within: dict[tuple[str, tuple[str, ...]], dict[str, str]] = defaultdict(dict)
        for node_id, (target, field) in writes:
            paths = [target[:length] for length in range(2, len(target) + 1)]
            for owner_id, branch in self.structure.bodies[node_id]:
                if self.structure.shapes[owner_id].type != "parallel":
                    continue
                earlier = [
                    *((path, exact[owner_id, path]) for path in paths),
                    (target, within[owner_id, target]),
                ]
                others = ((path, by[name]) for path, by in earlier for name in by if name != branch)
                if clash := next(others, None):
                    message = (
                        f"{self.facts[node_id].subject} and {self.facts[clash[1]].subject} both write "
                        f"{'.'.join(clash[0])}, in different branches of {self.facts[owner_id].subject}."
                    )
                    yield self.issue(node_id, Problem("error", "duplicate-parallel-write", message, field))
                    break
                exact[owner_id, target].setdefault(branch, node_id)
                for path in paths:
                    within[owner_id, path].setdefault(branch, node_id)
