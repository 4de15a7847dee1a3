"""What can be said of a node from its own config. It is worked out once for each version of the node."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel

from flowstudio.expressions import check_expression, check_template, references
from flowstudio.graph import fixes
from flowstudio.graph import models as m
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.config_shapes import did_you_mean, nearest
from flowstudio.graph.edits.renaming import output_key_of
from flowstudio.graph.field_texts import FieldText, field_texts
from flowstudio.graph.fields import ITEM_ROOTS, Kind, field_specs, missing_essentials
from flowstudio.graph.issues import Fix, FlowPath, Issue
from flowstudio.graph.json_text import MAX_DEPTH
from flowstudio.graph.outlets import title_of
from flowstudio.graph.slips import Slip, slip_in_expression, slip_in_text, slip_of_root
from flowstudio.graph.sources import source_errors
from flowstudio.graph.structure import FLOW_ROOTS
from flowstudio.graph.values import remembered

NOT_CONFIGURED = "not-configured"
UNFINISHED = "unfinished"  # a case or an assignment that a run passes over
LOOP_FIELDS = frozenset({"index", "count", "item"})
_READ_ONLY_ROOTS = ("input", "steps")
_UNREADABLE_KEYS = ("__proto__", "constructor", "prototype")
_WHERE_ROOTS_EXIST = {
    "loop": "“loop” exists only in a loop's body.",
    "error": "“error” exists only in a catch body or after an error outlet.",
}


class Problem(NamedTuple):
    level: Literal["error", "warning"]
    code: str
    message: str
    field: FlowPath = ()
    offer: Callable[[str], Iterable[Fix]] | None = None  # given the node's full id


class Name(NamedTuple):
    """Something outside the node that it refers to."""

    registry: str  # a field of Known, or a root whose keys the flow decides: "results", "vars" or "loop"
    name: str
    field: FlowPath


class Write(NamedTuple):
    target: tuple[str, ...]  # such as ("vars", "user", "name")
    field: FlowPath


def source_problem(
    subject: str,
    source: str,
    roots: frozenset[str],
    field: FlowPath,
    *,
    template: bool = False,
    yes_or_no: bool = False,
) -> Problem | None:
    error = (check_template if template else check_expression)(source, roots)
    if error is None:
        return None
    read = (str(reference.path[0]) for reference in references(source, template))
    root = next((root for root in read if root not in roots), None)
    if not template and (slip := slip_in_expression(source, roots, yes_or_no=yes_or_no)):
        code = "bad-expression" if root is None else "unknown-root"
        return _slip_problem("error", code, f"{subject}: {error}.", field, slip)
    if root is None:
        return Problem("error", "bad-expression", f"{subject}: {error}.", field)
    if root.startswith("$"):
        return Problem(
            "error", "bad-expression", f"{subject}: “{root}” can only be a whole condition.", field
        )

    def offer(full_id: str) -> Iterator[Fix]:
        if root not in _WHERE_ROOTS_EXIST and (meant := nearest(root, roots)):
            yield Fix(f"Use “{meant}”", fixes.respell(full_id, (root,), meant))

    message = _WHERE_ROOTS_EXIST.get(root) or f"{error}."
    return Problem("error", "unknown-root", f"{subject}: {message}", field, offer)


def _slip_problem(
    level: Literal["error", "warning"], code: str, message: str, field: FlowPath, slip: Slip
) -> Problem:
    def offer(full_id: str) -> list[Fix]:
        return [Fix(title, fixes.set_field(full_id, field, meant)) for title, meant in slip.meant.items()]

    return Problem(level, code, f"{message} {slip.advice}", field, offer)


def roots_of_field(node_type: str, field: FlowPath, kind: Kind, roots: frozenset[str]) -> frozenset[str]:
    """What one field may read, given the roots at its node."""
    if node_type == "trigger":
        return FLOW_ROOTS
    if kind is Kind.ITEM_EXPRESSION:
        return roots | ITEM_ROOTS
    return roots | {"loop"} if node_type == "loop" and field == ("collect",) else roots


def predicate_in(condition: str) -> str | None:
    return condition.strip()[1:] if condition.lstrip().startswith("$") else None


def missing_name(subject: str, wanted: Name, choices: frozenset[str]) -> Problem:
    registry, name, field = wanted

    def offer(full_id: str) -> Iterator[Fix]:
        if (meant := nearest(name, choices)) is None:
            return
        if registry in ("results", "vars", "loop"):
            root = "steps" if registry == "results" else registry
            yield Fix(f"Use “{meant}”", fixes.respell(full_id, (root, name), meant))
        else:
            written = f"${meant}" if registry == "conditions" else meant
            yield Fix(f"Use “{meant}”", fixes.set_field(full_id, field, written))

    match registry:
        case "results":
            message = f"{subject} reads steps.{name}, but no node stores a result under that name."
            return Problem("warning", "unknown-result", message, field, offer)
        case "vars":
            message = f"{subject} reads vars.{name}, which no node sets.{did_you_mean(name, choices)}"
            return Problem("warning", "unknown-variable", message, field, offer)
        case "loop":
            message = f"{subject} reads loop.{name}, but no loop around it gives its item that name."
            return Problem("warning", "unknown-loop-item", message, field, offer)
        case "connections":
            message = f"{subject} uses a connection that does not exist here. Choose another."
            return Problem("warning", "missing-connection", message, field)
        case "blocks":
            message = f"{subject} is a “{name}” block, which this runner has not registered."
            return Problem("error", "unknown-block", message)
    noun = registry.removesuffix("s")
    message = f"{subject} names the {noun} “{name}”, which does not exist.{did_you_mean(name, choices)}"
    return Problem("error", f"unknown-{noun}", message, field, offer)


class NodeFacts:
    def __init__(self, node: m.FlowNode) -> None:
        self.title = title_of(node)
        self.subject = f"“{self.title}”"
        self.is_disabled = isinstance(node, m.StepNode | m.ActionNode) and node.config.disabled
        self.skips_errors = isinstance(node, m.StepNode | m.ActionNode) and node.config.on_error == "skip"
        self.output_key = _output_key(node)
        self.writes = [Write(("steps", self.output_key), ("output_key",))] if self.output_key else []
        self.names = list(_connections(node.config, ()))
        self.problems: list[Problem] = []
        self.other_roots: set[str] = set()  # read, but not among those that every node has
        self.last: tuple[object, list[Issue]] = (None, [])  # its issues, and the surroundings they were for
        self._type = node.type
        self._texts: list[FieldText] = []
        self._skipped: set[FlowPath] = set()  # texts that a run never evaluates
        self._read_texts(node)
        self._check_config(node)

    def source_problems(self, roots: frozenset[str], homes: Mapping[str, str]) -> Iterator[Problem]:
        for text in self._texts:
            here = roots_of_field(self._type, text.path, text.kind, roots)
            problem = source_problem(
                self.subject,
                text.source,
                here,
                text.path,
                template=text.is_template,
                yes_or_no=text.yes_or_no,
            )
            if problem and (slip := slip_of_root(text.source, text.is_template, here, homes)):
                problem = _slip_problem("error", problem.code, f"{self.subject}:", text.path, slip)
            if problem:
                yield problem._replace(level="warning") if text.path in self._skipped else problem

    def _read_texts(self, node: m.FlowNode) -> None:
        keys_read: dict[tuple[str, str], FlowPath] = {}
        for text in field_texts(node.config):
            if not text.applies:
                continue
            if text.kind is Kind.CONDITION and (predicate := predicate_in(text.source)) is not None:
                self.names.append(Name("conditions", predicate, text.path))
                continue
            self._texts.append(text)
            if text.is_template and (slip := slip_in_text(text.source)):
                message = f"{self.subject} takes “{text.source.strip()}” as plain text."
                self.problems.append(_slip_problem("warning", "path-as-text", message, text.path, slip))
            for path, _, _ in references(text.source, text.is_template):
                if path[0] not in FLOW_ROOTS:
                    self.other_roots.add(str(path[0]))
                if len(path) > 1 and path[0] == "steps":
                    keys_read.setdefault(("results", str(path[1])), text.path)
                elif len(path) > 1 and path[0] == "vars":
                    keys_read.setdefault(("vars", str(path[1])), text.path)
                elif len(path) > 1 and path[0] == "loop" and path[1] not in LOOP_FIELDS:
                    keys_read.setdefault(("loop", str(path[1])), text.path)
        self.names += [Name(registry, key, field) for (registry, key), field in keys_read.items()]

    def _say(
        self,
        level: Literal["error", "warning"],
        code: str,
        predicate: str,
        field: FlowPath = (),
        fix: tuple[str, object] | None = None,
    ) -> None:
        """`fix` is a title and the value that it gives the field."""
        offer = None if fix is None else functools.partial(_offer_value, field, *fix)
        self.problems.append(Problem(level, code, f"{self.subject} {predicate}", field, offer))

    def _check_config(self, node: m.FlowNode) -> None:
        if isinstance(node, m.PlaceholderNode):
            self._say("error", "unreadable-node", f"could not be read, so it cannot run. {node.problem}")
            return
        is_configured = self._check_essentials(node.config, (), "is not configured")
        match node:
            case m.TriggerNode():
                for index, source in enumerate(node.config.sources):
                    self.names += _connections(source, ("sources", index))
                    self._check_essentials(source, ("sources", index), f"has an unfinished {source.type}")
                    for message in source_errors([source]):
                        self._reject(message, ("sources", index))
            case m.AssignNode():
                for index, mapping in enumerate(node.config.mappings):
                    if mapping.to.strip() and mapping.from_.strip():
                        self._check_variable(mapping.to, ("mappings", index, "to"))
                    else:
                        self._skipped.add(("mappings", index, "from"))
                        key, lacks = ("from", "value") if mapping.to.strip() else ("to", "variable")
                        message = f"has an assignment with no {lacks}, which sets nothing."
                        self._say("warning", UNFINISHED, message, ("mappings", index, key))
            case m.IfNode():
                labels = [case.label for case in node.config.cases]
                self._check_labels(labels, "cases", lambda index: ("cases", index, "label"))
                for index, case in enumerate(node.config.cases):
                    if case.label and not case.when.strip():
                        message = f"has no condition for “{case.label}”, so it never goes that way."
                        self._say("warning", UNFINISHED, message, ("cases", index, "when"))
            case m.ParallelNode():
                self._check_labels(node.config.branches, "branches", lambda index: ("branches", index))
            case m.LoopNode():
                self._check_loop(node)
            case m.SubflowNode() if node.config.graph is None:
                if node.config.flow.strip():
                    self.names.append(Name("flows", node.config.flow, ("flow",)))
                else:
                    self._say("warning", NOT_CONFIGURED, "is not configured: choose a flow.", ("flow",))
            case m.StepNode() if is_configured:
                self.names.append(Name("steps", node.config.step, ("step",)))
            case m.ActionNode():
                self.names.append(Name("blocks", node.type, ()))
        for message in _blocks_own_check(node) if is_configured else ():
            self._reject(message)

    def _reject(self, sentence: str, field: FlowPath = ()) -> None:
        self.problems.append(Problem("error", "bad-config", f"{self.subject}: {sentence}", field))

    def _check_essentials(self, config: BaseModel, place: FlowPath, state: str) -> bool:
        missing = missing_essentials(config)
        if missing and not self.is_disabled:
            *others, last = (f"“{spec.title}”" for spec in missing)
            titles = f"{', '.join(others)} and {last}" if others else last
            self._say("warning", NOT_CONFIGURED, f"{state}: fill in {titles}.", (*place, missing[0].key))
        return not missing

    def _check_variable(self, to: str, field: FlowPath) -> None:
        root, *rest = keys = to.strip().split(".")
        if root in _READ_ONLY_ROOTS:
            self._say("error", "reserved-root", f"sets “{to}”, but “{root}” is read-only.", field)
        elif not all(keys):
            self._say("error", "bad-variable", f"sets “{to}”, which lacks a name beside a dot.", field)
        elif len(keys) > MAX_DEPTH:
            self._say("error", "bad-variable", f"sets a path of more than {MAX_DEPTH} names.", field)
            return
        elif blocked := [key for key in keys if key in _UNREADABLE_KEYS]:
            self._say("error", "bad-variable", f"sets “{to}”, but “{blocked[0]}” can never be read.", field)
        elif root == "vars" and rest:
            meant = ".".join(rest)
            message = f"sets vars.{to}, since every name here is under vars already."
            self._say("warning", "doubled-vars", message, field, (f"Use “{meant}”", meant))
        # Branches are merged key by key, but two that both extend a list would collide.
        merged = itertools.takewhile(lambda key: not key.isdecimal(), rest)
        self.writes.append(Write(("vars", root, *merged), field))

    def _check_labels(self, labels: list[str], plural: str, field_at: Callable[[int], FlowPath]) -> None:
        seen: Counter[str] = Counter()
        for index, label in enumerate(labels):
            seen[label] += 1
            if not label:
                self._say(
                    "warning", "bad-label", f"has {plural} with no name, and so no outlet.", field_at(index)
                )
            elif label == "default":
                self._say("error", "bad-label", "cannot name an outlet “default”.", field_at(index))
            elif seen[label] == 2:
                self._say("error", "bad-label", f"has two {plural} named “{label}”.", field_at(index))

    def _check_loop(self, node: m.LoopNode) -> None:
        config = node.config
        if config.mode == "while" and config.max is None:
            message = "has no limit, so it may repeat for ever."
            self._say("warning", "while-without-max", message, ("max",), ("Allow at most 1,000 rounds", 1000))
        if config.mode == "forEach" and config.as_ in ("index", "count", *_UNREADABLE_KEYS):
            self._say("error", "bad-node", f"cannot name its item “{config.as_}”, which is taken.", ("as",))


def _blocks_own_check(node: m.FlowNode) -> list[str]:
    try:
        return list(CATALOG[node.type].check(node.config))
    except Exception as error:  # a plugin's fault must not take the editor down with it
        return [f"The block's own check failed: {error!r}."]


def _offer_value(field: FlowPath, title: str, value: object, full_id: str) -> list[Fix]:
    return [Fix(title, fixes.set_field(full_id, field, value))]


def _output_key(node: m.FlowNode) -> str:
    return "" if isinstance(node, m.LoopNode) and not node.config.collect.strip() else output_key_of(node)


def _connections(config: BaseModel, place: FlowPath) -> Iterator[Name]:
    for spec in field_specs(type(config)):
        if spec.kind is Kind.CONNECTION and spec.applies_to(config) and (name := getattr(config, spec.name)):
            for each in filter(None, name) if isinstance(name, list) else [name]:
                yield Name("connections", each, (*place, spec.key))


@remembered
def facts_of(node: m.FlowNode) -> NodeFacts:
    return NodeFacts(node)
