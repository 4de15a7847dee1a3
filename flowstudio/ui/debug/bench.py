"""One tab's debugging: its test input, pins and breakpoints, and the run that it shows."""

import contextlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from flowstudio.graph.groups import expansion_of
from flowstudio.graph.json_text import UnreadableError, load_json
from flowstudio.graph.nesting import locate
from flowstudio.store.beside import BesideFlow
from flowstudio.store.errors import StoreError, explained
from flowstudio.ui.debug.flags import NodeValues
from flowstudio.ui.workspace import Workspace

if TYPE_CHECKING:
    from flowstudio.graph.models import FlowGraph
    from flowstudio.service.debug.flow_tests import Verdict
    from flowstudio.service.debug.inspection import Inspection
    from flowstudio.ui.debug.shown_run import ShownRun
    from flowstudio.ui.window import MainWindow

# A partial run reads the journals of these, so an afternoon of them would make it slow to start.
REUSED_RUNS = 8
TYPING_PAUSE_MS = 500
RETRY_MS = 3000
READABLE_ZOOM = 0.6


class Bench(QObject):
    changed = Signal()  # the run, its progress or position, the pins or the breakpoints
    input_changed = Signal()

    def __init__(self, window: "MainWindow", workspace: Workspace) -> None:
        super().__init__(workspace)
        self.window = window
        self.workspace = workspace
        self.run: ShownRun | None = None
        self.recent_runs: list[str] = []  # the last whole run and the partial ones since, which reuse them
        self.verdicts: dict[str, Verdict] = {}  # by the test's name
        self.tested: FlowGraph | None = None  # the graph that they are about
        self.told_of_empty_input = False
        self._db = window.service.db
        self._saved_pins = BesideFlow(self._db, "pins")
        self._flow_id = None if workspace.read_only else workspace.flow_id
        self._remembered: dict[str, Any] = window.library.read(lambda _: self._recall(), {})
        self._stored_pins: dict[str, Any] = window.library.read(lambda _: self._read_pins(), {})
        self.input_text: str = self._remembered.get("input", "")
        document = workspace.document
        self.pins = NodeValues(document, self._stored_pins, self)
        self.breakpoints = NodeValues(document, self._remembered.get("breakpoints", {}), self)
        self._due = QTimer(self, singleShot=True)
        self._due.timeout.connect(self._store)
        self._scopes: list[object] = []
        self._sample: tuple[str, object, dict[str, Any] | None] = (
            "",
            None,
            None,
        )  # the last is made from the others
        self._revealing = False
        self._unclaimed: list[str] = []  # test runs that began without a saved flow
        for flags in (self.pins, self.breakpoints):
            flags.edited.connect(self._store)
            flags.changed.connect(self._show_flags)
        document.selection_changed.connect(self._follow_selection)
        document.changed.connect(self.changed)
        workspace.saved.connect(self._follow_save)
        workspace.state_changed.connect(self._follow_loss)
        workspace.closed.connect(self._close)
        window.ended.connect(self._end)
        self._show_flags()

    @property
    def is_busy(self) -> bool:
        return self.run is not None and self.run.is_controlled

    @property
    def shows_live_run(self) -> bool:
        return self.run is not None and not self.run.start.test

    @property
    def selected(self) -> str:
        """The full id of the one selected node, or ""."""
        document = self.workspace.document
        return document.full_id(*document.selection) if len(document.selection) == 1 else ""

    def folder(self) -> Path:
        if folder := self.workspace.folder:
            return folder
        folder = self._scratch_folder
        with explained(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self.workspace.test_folder = folder
        self.workspace.state_changed.emit()
        return folder

    def read_input(self) -> Any:
        """Raises UnreadableError."""
        from flowstudio.ui.debug.samples import default_input

        text = self.input_text
        return load_json(text) if text.strip() else default_input(self.workspace.document.root)

    def set_input_text(self, text: str) -> None:
        if text != self.input_text:
            self.input_text = text
            self._due.start(TYPING_PAUSE_MS)
            self.input_changed.emit()
            if self.run is None and self.selected:
                self.workspace.inspector.refresh_soon()

    def show(self, inspection: "Inspection | None", target: str = "") -> None:
        from flowstudio.ui.debug.shown_run import ShownRun

        if self.run is not None:
            self.run.release()
        self.run = None
        if inspection is not None:
            self.run = ShownRun(self.window.service, inspection, self, target)
            self.run.changed.connect(self._show_run)
            self.run.stopped.connect(self._follow_stop)
            self.run.sought.connect(self._follow_seek)
            earlier = [*self.recent_runs[:1], *self.recent_runs[1:][-REUSED_RUNS:]] if target else []
            self.recent_runs = [*earlier, inspection.start.id]
            if inspection.start.test and inspection.start.flow_id is None:
                self._unclaimed.append(inspection.start.id)
                self._claim_runs()
        self._show_flags()
        self._show_run()

    def note_verdicts(self, graph: "FlowGraph", verdicts: list["Verdict"]) -> None:
        self.tested, self.verdicts = graph, {verdict.name: verdict for verdict in verdicts}
        self.changed.emit()

    def scope_at(self, node_id: str) -> dict[str, Any] | None:
        """A node that the run did not reach sees what the nearest one before it left behind."""
        if self.run is None:
            return self._scope_before_any_run(node_id)
        if (scope := self.run.scope_at(node_id)) is not None:
            return scope
        leading = self._wires_by_target()
        wires = leading.pop(node_id, [])
        for source, branch in wires:  # grows while it is walked
            if visit := self.run.timeline.latest.get(source):
                if branch == "error" and visit.error:
                    return {**visit.before, "error": visit.error.to_dict()}
                # What a loop's visit left behind is for its body, and has an item that `done` never sees.
                return visit.before if visit.outlet == "body" and branch is None else visit.after
            wires += leading.pop(source, [])
        return None

    def _wires_by_target(self) -> dict[str, list[tuple[str, str | None]]]:
        """Each wire's source and outlet: as a run follows them, through groups, or else as they are drawn."""
        document = self.workspace.document
        drawn, followed = defaultdict(list), defaultdict(list)
        for edge in document.graph.edges:
            drawn[document.full_id(edge.target)].append((document.full_id(edge.source), edge.branch))
        for source, targets in expansion_of(document.root).structure.targets.items():
            for branch, target in targets.items():
                followed[target].append((source, branch))
        return drawn | followed

    def _scope_before_any_run(self, node_id: str) -> dict[str, Any] | None:
        trigger = next((node for node in self.workspace.document.root.nodes if node.type == "trigger"), None)
        if trigger and trigger.id == node_id:  # it would come and go as a schedule is typed
            return None
        if self._sample[:2] != (self.input_text, trigger):
            given = None
            with contextlib.suppress(UnreadableError):
                given = self.read_input()
            self._sample = (self.input_text, trigger, {"input": given} if given else None)
        return self._sample[2]

    def reveal(self, node_id: str) -> None:
        """Selects a node of the run, or else the card that called the flow that it is in."""
        document = self.workspace.document
        while node_id and not locate(document.root, node_id):
            node_id = node_id.rpartition("::")[0]
        self._revealing = True
        document.reveal(node_id)
        self._revealing = False

    @property
    def _scratch_folder(self) -> Path:
        return self._db.folder / "files" / self.workspace.draft_id

    @property
    def _key(self) -> str | None:
        workspace = self.workspace
        place = workspace.flow_id or (workspace.file and f"{workspace.file} {workspace.name}")
        return f"testing {place}" if place and not workspace.read_only else None

    def _recall(self) -> dict[str, Any]:
        return dict(self._db.setting(self._key, {})) if self._key else {}

    def _read_pins(self) -> dict[str, Any]:
        return self._saved_pins.all(self._flow_id) if self._flow_id else {}

    def _store(self) -> None:
        self._due.stop()
        self.window.library.write(self._writer(), failed=self._store_later)

    def _store_later(self, error: StoreError) -> None:
        self.window.toast(f"Pins, breakpoints and the test input are not stored yet. {error}", tone="warning")
        if self.workspace.is_open:
            self._due.start(RETRY_MS)

    def _writer(self) -> Callable[[object], None]:
        """Brings the store up to date, from any thread. What a failed write leaves undone, the next does."""
        key, flow_id, mask = self._key, self._flow_id, self.window.service.connections.mask
        now = {"input": self.input_text, "breakpoints": dict(self.breakpoints.values)}
        pins, stored = dict(self.pins.values), self._stored_pins

        def write(_: object) -> None:
            if key and now != self._remembered and (self._remembered or any(now.values())):
                self._db.set_setting(key, mask(now))
                self._remembered = now
            if flow_id:
                for node_id in stored.keys() - pins.keys():
                    self._saved_pins.remove(flow_id, node_id)
                    del stored[node_id]
                for node_id, value in pins.items():
                    if node_id not in stored or stored[node_id] is not value:
                        self._saved_pins.put(flow_id, node_id, mask(value))
                        stored[node_id] = value

        return write

    def _follow_save(self) -> None:
        flow_id, folder = self.workspace.flow_id, self.workspace.test_folder
        if self._flow_id is None and flow_id:
            self._flow_id, self._remembered = flow_id, {}
            if folder:  # its test runs have used this folder, so its relative paths stay there
                self.window.library.write(lambda flows: flows.set_folder(flow_id, folder))
        self._claim_runs()
        self._store()

    def _follow_loss(self) -> None:
        if self._flow_id and self.workspace.flow_id is None:
            self._flow_id, self._stored_pins = None, {}

    def _claim_runs(self) -> None:
        flow_id, runs = self._flow_id, self._unclaimed
        if flow_id and runs:
            self._unclaimed = []
            self.window.library.write(lambda flows: flows.claim_runs(flow_id, runs))

    def _show_flags(self) -> None:
        pins = set() if self.shows_live_run else set(self.pins.values)
        self.workspace.canvas.show_flags(set(self.breakpoints.values), pins)
        self.changed.emit()

    def _show_run(self) -> None:
        from flowstudio.ui.debug.marks import marks_of

        run = self.run
        self.workspace.canvas.show_run(marks_of(run) if run else None)
        if self.selected and (run is None or run.status not in ("running", "loading")):
            # By identity, since comparing contexts costs as much as they hold.
            scopes: list[object] = [run, self.scope_at(self.selected)]
            if list(map(id, scopes)) != list(map(id, self._scopes)):
                self._scopes = scopes
                self.workspace.inspector.refresh_data()
        self.changed.emit()

    def _follow_stop(self) -> None:
        if self.run and self.run.status == "paused":
            self.reveal(self.run.node_id)
        elif self.run and self.run.error:
            if self.workspace.read_only and self.workspace.canvas.zoom < READABLE_ZOOM:
                self.workspace.canvas.set_zoom(READABLE_ZOOM)  # it was opened to see what failed
            self._bring_into_view(self.run.node_id)

    def _follow_seek(self) -> None:
        if self.run and self.run.rewound and not self._revealing:
            self._bring_into_view(self.run.node_id)

    def _bring_into_view(self, node_id: str) -> None:
        canvas, level = self.workspace.canvas, self.workspace.document.full_id("")
        card = canvas.flow_scene.cards.get(node_id.removeprefix(level).partition("::")[0])
        if card and node_id.startswith(level):
            canvas.bring_into_view(card.box)

    def _follow_selection(self) -> None:
        if self.run and self.selected and not self._revealing:
            self._revealing = True
            self.run.look_at(self.selected)
            self._revealing = False
        self.changed.emit()

    def _close(self) -> None:
        if self._due.isActive():
            self._store()
        if self.run and self.is_busy and self.run.start.test:
            self.run.stop()
        self._let_go()

    def _end(self) -> None:
        if self._due.isActive():
            self._due.stop()
            with contextlib.suppress(StoreError):  # the run below must still be let go
                self._writer()(None)
        if self.run and self.run.status == "paused" and self.run.start.test:
            self.run.stop()
        self._let_go()

    def _let_go(self) -> None:
        if self.run is not None:
            self.run.release()
            self.run = None
        if self._flow_id is None and self.workspace.test_folder:
            with contextlib.suppress(OSError):  # it stays if a test run left files in it
                self._scratch_folder.rmdir()
