"""Checks on how nodes are wired. They are redone only when the wiring changes."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from flowstudio.graph import fixes
from flowstudio.graph.fixes import LazyFixes, LevelPath
from flowstudio.graph.from_config import path_of
from flowstudio.graph.groups import Expansion, Level, prefix_of
from flowstudio.graph.issues import Fix, Issue
from flowstudio.graph.models import FlowEdge
from flowstudio.graph.nesting import SEPARATOR
from flowstudio.graph.outlets import Outlet
from flowstudio.graph.structure import Crossing, Wiring

Titles = dict[str, str]  # by full id
Severity = Literal["error", "warning"]


@dataclass(eq=False, slots=True)
class _Finding:
    """An issue that still lacks the titles of the nodes it mentions, which change as the author types."""

    level: Severity
    code: str
    mentions: tuple[str, ...]  # the first is the node that it is about
    template: str  # {0} is the first node's title, and so on; the words follow the titles
    words: tuple[object, ...] = ()
    offer: Callable[[list[str]], Iterable[Fix]] | None = None
    last: tuple[object, Issue] | None = None  # the issue that it last gave, and for which titles


class WiringIssues:
    """For one flow or inline subflow, which stands at `base`."""

    def __init__(self, expansion: Expansion, base: LevelPath, runs: bool) -> None:
        self._prefix, self._runs = prefix_of(base), runs
        self._findings = list(_flow_findings(expansion, base))
        for level in expansion.levels:
            self._findings += _LevelChecks(expansion, level, base).findings()
        self._last: tuple[Titles, list[Issue]] | None = None

    def titled(self, titles: Titles) -> list[Issue]:
        if self._last is None:
            issues = [self._issue(finding, titles) for finding in self._findings]
        else:
            before, issues = self._last
            if before != titles:
                renamed = {node_id for node_id, title in titles.items() if before.get(node_id) != title}
                issues = [
                    issue if renamed.isdisjoint(finding.mentions) else self._issue(finding, titles)
                    for finding, issue in zip(self._findings, issues, strict=True)
                ]
        self._last = titles, issues
        return issues

    def _issue(self, finding: _Finding, titles: Titles) -> Issue:
        mentioned = tuple(map(titles.__getitem__, finding.mentions))
        key = (self._prefix, self._runs, mentioned)
        if finding.last is None or finding.last[0] != key:
            finding.last = key, _titled(finding, *key)
        return finding.last[1]


def _titled(finding: _Finding, prefix: str, runs: bool, titles: tuple[str, ...]) -> Issue:
    names = [f"“{title}”" for title in titles]
    node_id = prefix + finding.mentions[0] if finding.mentions else prefix.removesuffix(SEPARATOR) or None
    return Issue(
        level=finding.level if runs else "warning",
        code=finding.code,
        message=finding.template.format(*names, *finding.words),
        node_id=node_id,
        path=path_of(node_id) if node_id else (),
        fixes=LazyFixes(functools.partial(finding.offer, names)) if finding.offer else (),
    )


# Apart, so that a flow's many small subflows cannot push it out, nor its old versions pile up.
_of_flows = functools.lru_cache(maxsize=4)(WiringIssues)
_of_subflows = functools.lru_cache(maxsize=128)(WiringIssues)


def wiring_issues(expansion: Expansion, base: LevelPath, runs: bool, titles: Titles) -> list[Issue]:
    return list((_of_subflows if base else _of_flows)(expansion, base, runs).titled(titles))


def _flow_findings(expansion: Expansion, base: LevelPath) -> Iterator[_Finding]:
    triggers = sorted(expansion.levels[0].structure.triggers)
    if not triggers:
        message = f"The {'subflow' if base else 'flow'} has no trigger, so it has nowhere to start."
        yield _Finding(
            "error", "no-trigger", (), message, (), lambda _: [Fix("Add a trigger", fixes.add_trigger(base))]
        )
    for extra in triggers[1:]:
        message = "{0} is a second trigger. A flow has one, which can start on several things."
        yield _Finding("error", "several-triggers", (extra,), message)
    for node_id in expansion.repeated_ids:
        yield _Finding(
            "error", "duplicate-id", (node_id,), "{0} and another node have the id “{1}”.", (node_id,)
        )
    for group_id, reason in expansion.unexpanded.items():
        inside = (*base, *expansion.path_to(group_id))
        offered = [Fix("Add a trigger", fixes.add_trigger(inside))] if "Add a trigger" in reason else []
        level: Severity = "error" if group_id in expansion.reachable else "warning"
        yield _Finding(level, "bad-group", (group_id,), "{0} cannot run: {1}.", (reason,), _always(offered))


def _always(offered: list[Fix]) -> Callable[[list[str]], list[Fix]]:
    return lambda names: offered


class _LevelChecks:
    def __init__(self, expansion: Expansion, level: Level, base: LevelPath) -> None:
        self.reachable = expansion.reachable
        self.structure = level.structure
        self.prefix = prefix_of(level.path)
        self.path = (*base, *level.path)
        # Where the way in is missing or loose, one issue says so; one more for each node would bury it.
        has_start = len(expansion.levels[0].structure.triggers) == 1
        self.is_entered = has_start and (not level.path or SEPARATOR.join(level.path) in self.reachable)

    def ids(self, *node_ids: str) -> tuple[str, ...]:
        return tuple(self.prefix + node_id for node_id in node_ids) if self.prefix else node_ids

    def level_at(self, node_id: str) -> Severity:
        return "error" if self.prefix + node_id in self.reachable else "warning"

    def findings(self) -> Iterator[_Finding]:
        structure = self.structure
        yield from map(self.dangling, structure.dangling)
        for node_id, wiring in structure.wirings.items():
            if wiring.forks:
                yield from _forks(wiring, self.level_at(node_id), self.path, self.prefix)
        # A case that falls back shares the default outlet's edge, which is reported once.
        yield from (self.crossing(c) for c in structure.crossings if c.branch in structure.wires[c.source])
        yield from map(self.stale, structure.stale)
        sidelined = self.sidelined() if len(structure.reachable) < len(structure.shapes) else set()
        for shape in structure.shapes.values():
            if self.prefix + shape.id not in self.reachable:
                if self.is_entered and shape.type != "note" and shape.id not in sidelined:
                    is_head = shape.type != "trigger" and shape.id not in self.wired_to
                    yield _unreachable(shape.id, self.only_end if is_head else None, self.path, self.prefix)
            elif shape.type == "try" and structure.targets[shape.id].keys().isdisjoint(("catch", "finally")):
                message = "{0} has nothing on “catch” or “finally”, so it handles no error."
                yield _Finding("warning", "try-without-handler", self.ids(shape.id), message)

    @functools.cached_property
    def wired_to(self) -> set[str]:
        return {target for targets in self.structure.targets.values() for target in targets.values()}

    @functools.cached_property
    def only_end(self) -> str | None:
        """The node after which a loose one must have been meant to run, if there is just one such."""
        structure = self.structure
        ends = [
            node_id
            for node_id in structure.reachable
            if None not in structure.targets[node_id]
            and structure.shapes[node_id].type not in ("finish", "break", "continue")
        ]
        return (
            ends[0]
            if len(ends) == 1
            and not (structure.bodies[ends[0]] or structure.body_outlets(ends[0]))
            and structure.shapes[ends[0]].type != "if"
            else None
        )

    def sidelined(self) -> set[str]:
        """Nodes reached only by an outlet's second edge, which is an error of its own."""
        found: set[str] = set()
        reachable = self.structure.reachable
        pending = [node_id for node_id in reachable if self.structure.wirings[node_id].forks]
        while pending:
            for target in self.structure.wirings[pending.pop()].wired_to:
                if target not in reachable and target not in found:
                    found.add(target)
                    pending.append(target)
        return found

    def removal(self, edge: FlowEdge) -> Fix:
        return Fix("Remove the edge", fixes.remove_edges(self.path, [edge]))

    def dangling(self, edge: FlowEdge) -> _Finding:
        present: tuple[str, ...]
        if edge.source in self.structure.shapes:
            present, template = (
                self.ids(edge.source),
                "An edge from {0} leads to “{2}”, which is not in the flow.",
            )
        elif edge.target in self.structure.shapes:
            present, template = (
                self.ids(edge.target),
                "An edge to {0} comes from “{1}”, which is not in the flow.",
            )
        else:
            present, template = (), "An edge joins “{0}” and “{1}”, which are not in the flow."
        words = (edge.source, edge.target)
        return _Finding("error", "dangling-edge", present, template, words, lambda _: [self.removal(edge)])

    def stale(self, edge: FlowEdge) -> _Finding:
        structure = self.structure
        outlets, wires = structure.shapes[edge.source].outlets, structure.wires[edge.source]
        free: list[Outlet]
        if structure.shapes[edge.target].type == "note":
            template, free = "The edge from {0} to {1} is never taken, because a note does not run.", []
        elif not outlets:
            template, free = "Nothing follows {0}, so its edge to {1} is never taken.", []
        elif edge in wires.get(None, ()):
            template = "{0} has no “{2}” outlet, so its edge to {1} counts as the default one."
            free = [outlet for outlet in outlets if outlet.branch is None]
        else:
            template = "{0} has no “{2}” outlet, so its edge to {1} is never taken."
            free = [outlet for outlet in outlets if outlet.branch not in wires]

        def offer(names: list[str]) -> Iterator[Fix]:
            for outlet in free:
                title = (
                    f"Move it to “{outlet.caption}”" if outlet.caption else "Move it to the default outlet"
                )
                yield Fix(title, fixes.relabel(self.path, edge, outlet.branch))
            yield self.removal(edge)

        mentions = self.ids(edge.source, edge.target)
        return _Finding("warning", "stale-edge", mentions, template, (edge.branch,), offer)

    def crossing(self, crossing: Crossing) -> _Finding:
        source, _, target, (owner, _) = crossing
        structure = self.structure
        after = structure.targets[owner].get(None)
        is_loop = structure.shapes[owner].type == "loop"
        # Wiring the owner's own outlet mends it only where the target can follow the owner.
        places = structure.bodies[target], structure.bodies[owner]
        can_follow = after is None and (places[0] == places[1] or len(places[0]) != len(places[1]))
        level, wiring = self.level_at(source), structure.wirings[source]
        return _crossing(wiring, crossing, is_loop, can_follow, level, self.path, self.prefix)


# These can be many, and outlast edits elsewhere in the flow.
@functools.lru_cache(maxsize=4096)
def _unreachable(node_id: str, end: str | None, path: LevelPath, prefix: str) -> _Finding:
    message = "{0} cannot be reached from the trigger, so it never runs."
    if end is None:
        return _Finding("warning", "unreachable", (prefix + node_id,), message)

    def offer(names: list[str]) -> Iterator[Fix]:
        yield Fix(f"Run it after {names[1]}", fixes.wire(path, end, None, node_id))

    return _Finding("warning", "unreachable", (prefix + node_id, prefix + end), message, (), offer)


@functools.lru_cache(maxsize=4096)
def _crossing(
    wiring: Wiring,
    crossing: Crossing,
    is_loop: bool,
    can_follow: bool,
    level: Severity,
    path: LevelPath,
    prefix: str,
) -> _Finding:
    source, branch, target, (owner, body) = crossing

    def offer(names: list[str]) -> Iterator[Fix]:
        if not is_loop and can_follow:
            yield Fix(f"Run {names[1]} after {names[2]}", fixes.wire(path, owner, None, target))
        if source == owner:
            yield Fix("Remove the edge", fixes.remove_edges(path, wiring.wires[branch]))
            return
        title = "Go on with the next item" if is_loop else f"End “{body}” here"
        yield Fix(title, fixes.wire(path, source, branch, owner))
        if is_loop:
            yield Fix("Leave the loop with a Break", fixes.leave_loop(path, crossing))

    template = "{0} is in the {3} of {2}, but leads to {1}, which also runs outside it."
    if source == owner:
        template = "The {3} of {2} starts at {1}, which also runs outside it."
    words = ("body" if is_loop else f"“{body}” branch",)
    mentions = (prefix + source, prefix + target, prefix + owner)
    return _Finding(level, "shared-body", mentions, template, words, offer)


@functools.lru_cache(maxsize=4096)
def _forks(wiring: Wiring, level: Severity, path: LevelPath, prefix: str) -> list[_Finding]:
    return [_fork(wiring, branch, level, path, prefix) for branch in wiring.forks]


def _targets_on(wiring: Wiring, branch: str | None) -> list[str]:
    return list(dict.fromkeys(edge.target for edge in wiring.wires[branch]))


def _fork_fixes(wiring: Wiring, branch: str | None, path: LevelPath, names: list[str]) -> Iterator[Fix]:
    targets = _targets_on(wiring, branch)
    for name, target in zip(names[1:], targets, strict=True):
        others = [edge for edge in wiring.wires[branch] if edge.target != target]
        yield Fix(f"Keep only {name}", fixes.remove_edges(path, others))
    title = f"Run {'both' if len(targets) == 2 else 'all'} in parallel"
    yield Fix(title, fixes.run_in_parallel(path, wiring.shape.id, branch))


def _fork(wiring: Wiring, branch: str | None, level: Severity, path: LevelPath, prefix: str) -> _Finding:
    node_id, targets = wiring.shape.id, _targets_on(wiring, branch)
    offer = functools.partial(_fork_fixes, wiring, branch, path)
    mentions = tuple(prefix + each for each in (node_id, *targets))
    template = f"{len(targets)} edges leave {{{len(mentions)}}}{{0}}, but a run follows only one."
    caption = branch or next((o.caption for o in wiring.shape.outlets if o.branch is None), "")
    words = (f"the “{caption}” outlet of " if caption else "",)
    return _Finding(level, "several-edges", mentions, template, words, offer)
