"""What is shown on top of the flow itself: issues, a run, a comparison and debugging flags."""

from collections.abc import Iterable, Mapping, Set
from typing import TypeVar

from flowstudio.graph.diff import GraphDiff
from flowstudio.graph.issues import Issue
from flowstudio.graph.outlets import outlets_of, title_of
from flowstudio.ui.canvas.cards import Difference, summary_on
from flowstudio.ui.canvas.items import NodeItem
from flowstudio.ui.canvas.marks import NodeMark, RunMarks
from flowstudio.ui.canvas.scene import FlowScene
from flowstudio.ui.canvas.wires import Tone, Wire

T = TypeVar("T")

# A group's card shows the first of these states that any node in it has.
_URGENCY = ("failed", "paused", "running", "waiting", "done", "skipped")
_ISSUES_IN_A_TOOLTIP = 5


class Annotations:
    def __init__(self, scene: FlowScene) -> None:
        self._scene = scene
        self._document = scene.document
        self.run: RunMarks | None = None
        self.diff: GraphDiff | None = None
        self.breakpoints: Set[str] = frozenset()
        self.pins: Set[str] = frozenset()
        self._shown: dict[str, dict[NodeItem, object]] = {}
        self._issues_shown: Set[tuple[str, str]] | None = None

    def show_all(self) -> None:
        editable, inside = not self._document.read_only, bool(self._document.path)
        for card in self._scene.cards.values():
            if (look := card.look).editable != editable or look.inside != inside:
                card.restyle(editable=editable, inside=inside)
        self._show_marks()
        self._show_differences()
        self.show_tones(self._scene.wires.by_id.values())
        self.show_flags()
        self._issues_shown = None  # the same issues may now belong to other cards
        self.show_issues()

    def show_issues(self) -> None:
        issues = [] if self.diff else self._document.issues
        found = {(issue.node_id, issue.level) for issue in issues if issue.node_id}
        if found != self._issues_shown:
            self._issues_shown = found
            # "error" sorts before "warning".
            self._show("issue", {card: min(levels) for card, levels in self._by_card(found).items()}, None)

    def show_run(self) -> None:
        self._show_marks()
        self.show_tones(self._scene.wires.by_id.values())

    def show_diff(self) -> None:
        self._show_differences()
        self.show_tones(self._scene.wires.by_id.values())
        self.show_issues()

    def _show_marks(self) -> None:
        run = self.run or RunMarks()
        marks = {
            card: run.states.get(self._document.full_id(card.node.id)) or _most_urgent(inner)
            for card, inner in self._by_card(run.states.items()).items()
        }
        self._show("mark", marks, None)
        self._show_flag("active", run.active)

    def _show_differences(self) -> None:
        kinds: dict[str, Difference] = {}
        if diff := self.diff:
            kinds |= dict.fromkeys(diff.moved, "moved")
            kinds |= dict.fromkeys([*diff.changed, *diff.edited_inside], "changed")
            kinds |= dict.fromkeys(diff.added, "added")
            kinds |= dict.fromkeys(diff.removed, "removed")
        own = {card: kinds.get(self._document.full_id(card.node.id)) for card in self._by_card(kinds.items())}
        self._show("difference", own, None)

    def show_flags(self) -> None:
        self._show_flag("breakpoint", self.breakpoints)
        self._show_flag("pinned", self.pins)

    def tooltip(self, card: NodeItem) -> str:
        issues: list[Issue] = []
        if card.look.issue:
            pairs = ((issue.node_id, issue) for issue in self._document.issues if issue.node_id)
            issues = self._by_card(pairs).get(card, [])
        look = card.look
        lines = [title_of(card.node), summary_on(card.node, look), look.mark.text if look.mark else ""]
        lines += [f"• {issue.message}" for issue in issues[:_ISSUES_IN_A_TOOLTIP]]
        return "\n".join(line[:400] for line in lines if line)

    def _by_card(self, pairs: Iterable[tuple[str, T]]) -> dict[NodeItem, list[T]]:
        """Gathers values by the card that shows each full id: the node's own, or its group's."""
        prefix, cards = self._document.full_id(""), self._scene.cards
        gathered: dict[NodeItem, list[T]] = {}
        for full_id, value in pairs:
            if full_id.startswith(prefix):
                rest = full_id[len(prefix) :]
                if card := cards.get(rest) or cards.get(rest.partition("::")[0]):
                    gathered.setdefault(card, []).append(value)
        return gathered

    def _show_flag(self, aspect: str, full_ids: Set[str]) -> None:
        self._show(aspect, dict.fromkeys(self._by_card((each, True) for each in full_ids), True), False)

    def _show(self, aspect: str, values: Mapping[NodeItem, object], blank: object) -> None:
        before, self._shown[aspect] = self._shown.get(aspect, {}), dict(values)
        for card in before.keys() | values.keys():
            if (value := values.get(card, blank)) != before.get(card, blank):
                card.restyle(**{aspect: value})

    def show_tones(self, wires: Iterable[Wire]) -> None:
        prefix = self._document.full_id("")
        taken = self.run.taken if self.run else frozenset()
        tones: dict[str, Tone] = {}
        if diff := self.diff:
            tones |= dict.fromkeys(diff.added_edges, "added")
            tones |= dict.fromkeys(diff.removed_edges, "removed")

        def tone_of(wire: Wire) -> Tone:
            if any((prefix + wire.edge.source, branch) in taken for branch in _branches_served(wire)):
                return "taken"
            return tones.get(prefix + wire.edge.id) or wire.resting_tone()

        self._scene.wires.set_tones(wires, tone_of if taken or tones else Wire.resting_tone)


def _branches_served(wire: Wire) -> list[str | None]:
    """The default wire also serves each case that has no wire of its own."""
    card, branch = wire.source, wire.edge.branch
    if branch is not None and branch in card.outlet_y:
        return [branch]
    cases = [outlet.branch for outlet in outlets_of(card.node) if outlet.role == "case"]
    return [branch, None, *(case for case in cases if case not in card.look.wired)]


def _most_urgent(marks: list[NodeMark]) -> NodeMark:
    return NodeMark(min((mark.state for mark in marks), key=_URGENCY.index))
