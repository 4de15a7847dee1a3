"""The run that a tab shows, live or past, and the step of it that the author is looking at."""

import asyncio
from bisect import bisect_right
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from flowstudio.engine.errors import FlowError
from flowstudio.engine.host import now_ms
from flowstudio.engine.visits import Visit
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.issues import FlowValidationError
from flowstudio.service.debug.inspection import STOPPED_AT_TARGET, Inspection
from flowstudio.service.debug.locating import Cause, Directory, causes, with_expression
from flowstudio.service.debug.timeline import Timeline
from flowstudio.service.service import Service
from flowstudio.service.stored_run import StoredRun
from flowstudio.store.errors import StoreError
from flowstudio.store.runs import RunStart
from flowstudio.ui.canvas.marks import NodeState
from flowstudio.ui.debug.tasks import spawn

Status = Literal[
    "loading",
    "unavailable",  # its record could not be read
    "queued",
    "running",
    "paused",
    "waiting",
    "interrupted",
    "completed",
    "reached",  # a partial test run came to its node
    "failed",
    "cancelled",
    "rejected",
]

# However busy a run is, the window redraws it no more often than this.
FRAME_MS = 40
# Past this many steps it is a blur anyway, and drawing it as often would only slow it down.
LONG_RUN, LONG_RUN_FRAME_MS = 2_000, 150


class ShownRun(QObject):
    changed = Signal()  # its progress, its status, the position, or the data there
    stopped = Signal()  # it has just ended, been loaded, or come to a pause; follows `changed`
    sought = Signal()  # the author chose a position

    def __init__(self, service: Service, inspection: Inspection, parent: QObject, target: str = "") -> None:
        super().__init__(parent)
        self.inspection = inspection
        self.target = target  # the node that a partial test run is for
        self.directory = Directory(inspection.start.program)
        self.error: FlowError | None = None
        self.output: Any = None
        self.reason = ""  # what it waits for, or why it ended early
        self.ended_at: float | None = None
        self.visit: Visit | None = None  # at `position`; None while that is being worked out
        self.rewound = False  # the canvas shows the run as it was at `position`, not as it ended
        self._service = service
        self._status: Status = "running" if inspection.run else "loading"
        self._position: int | None = None
        self._chosen: int | None = None
        self._fetching: tuple[int, asyncio.Task[None]] | None = None
        self._frame = QTimer(self, singleShot=True, interval=FRAME_MS)
        self._frame.timeout.connect(self._refresh)
        self._frame_due = False
        self._loading = inspection.run is None
        inspection.timeline.on_change = self._note_progress
        inspection.stepper.on_change = self._note_hold
        self._following = spawn(self._follow(inspection.run) if inspection.run else self._load())

    @property
    def start(self) -> RunStart:
        return self.inspection.start

    @property
    def timeline(self) -> Timeline:
        return self.inspection.timeline

    @property
    def status(self) -> Status:
        run = self.inspection.run
        if run is None or self._status != "running":
            return self._status
        if self.inspection.stepper.held:
            return "paused"
        return "waiting" if run.status == "suspended" and run.handle is None else "running"

    @property
    def is_unfinished(self) -> bool:
        return self._status in ("queued", "running", "waiting")

    @property
    def is_controlled(self) -> bool:
        """Whether it executes under this tab's breakpoints."""
        return self.inspection.run is not None and self.is_unfinished

    @property
    def position(self) -> int | None:
        """As of the last frame, like `visit`. None until the run has visited a node."""
        return None if self._position is None else max(self._position, self.timeline.first)

    def _find_position(self) -> int | None:
        timeline = self.timeline
        if not len(timeline):
            return None
        if self._chosen is not None:
            return max(self._chosen, timeline.first)
        held = self.inspection.stepper.held
        return timeline.position_of(held.place) if held else len(timeline) - 1

    @property
    def node_id(self) -> str:
        return "" if (position := self.position) is None else self.timeline[position].node_id

    @property
    def cause(self) -> Cause | None:
        return next(causes(self.error)) if self.error else None

    @property
    def failure_position(self) -> int | None:
        timeline, cause = self.timeline, self.cause
        failures = timeline.failures[::-1] if cause and cause.node_id else []
        to_blame = (at for at in failures if cause and timeline[at].node_id == cause.node_id)
        return next(to_blame, failures[0] if failures else None)

    def explained(self, cause: Cause) -> Cause:
        """With the expression behind it, if it happened at the shown step."""
        found, visit = self.directory.locate(cause.node_id), self.visit
        if found and visit and cause.node_id == self.node_id:
            return Cause(cause.node_id, with_expression(cause.error, found.node, visit.before))
        return cause

    def state_at(self, position: int) -> NodeState | Literal["stopped"]:
        moment = self.timeline[position]
        if moment.state == "running":
            if self.inspection.stepper.holds(moment.place):
                return "paused"
            return "waiting" if self._waits(moment.node_id) else "running"
        if moment.state == "interrupted":
            if not self.is_unfinished:
                return "stopped"
            return "waiting" if self.status == "waiting" or self._waits(moment.node_id) else "running"
        return moment.state

    def seek(self, position: int | None, *, rewind: bool = True) -> None:
        """None goes to the end, and follows the run from there."""
        last = len(self.timeline) - 1
        self._chosen = None if position is None or last < 0 else max(self.timeline.first, min(position, last))
        self.rewound = rewind and self._chosen is not None
        self._refresh()
        self.sought.emit()

    def look_at(self, node_id: str) -> None:
        """Shows a node's data, as of the position rewound to, and leaves the canvas as it is."""
        at = self._position_of(node_id)
        if at is not None and node_id != self.node_id:
            self.seek(at, rewind=self.rewound)
        elif at is not None:
            self.sought.emit()

    def scope_at(self, node_id: str) -> dict[str, Any] | None:
        visit = self.visit if node_id == self.node_id else None
        if visit is None or visit.returning:
            at = self._position_of(node_id) if self.rewound else None
            visit = (None if at is None else self.timeline.kept_visit(at)) or self.timeline.arrived.get(
                node_id
            )
        return visit.before if visit else None

    def stop(self) -> None:
        if self.inspection.run:
            self.inspection.run.cancel()
        else:
            spawn(self._cancel_stored())

    def reload_if_changed(self) -> None:
        """For a run that something else executes."""
        may_change = self.is_unfinished or self._status == "interrupted"
        if may_change and self.inspection.run is None and self.inspection.is_local:
            row = self._service.runs.find(self.start.id)
            if row and row.status != self._status and not self._loading:
                self._loading = True
                self._following = spawn(self._load())

    def release(self) -> None:
        """Stops watching. The run itself goes on."""
        self.timeline.on_change = self.inspection.stepper.on_change = lambda: None
        self.inspection.stepper.breakpoints = {}
        self.inspection.stepper.resume()
        self._following.cancel()
        self._frame.stop()
        self._stop_fetching()
        self.deleteLater()

    def _position_of(self, node_id: str) -> int | None:
        visits = self.timeline.visits_to(node_id)
        if not visits:
            return None
        position = self.position or 0
        if self._chosen is None and not self.error:
            return visits[-1]
        # Within a loop, the visit of the same pass is the one meant, even if it comes later.
        index = bisect_right(visits, position)
        body = self.timeline[position].place.rpartition("/")[0]
        if index < len(visits) and body and self.timeline[visits[index]].place.startswith(f"{body}/"):
            return visits[index]
        return visits[max(0, index - 1)]

    def _waits(self, node_id: str) -> bool:
        found = self.directory.locate(node_id)
        block = found and CATALOG.get(found.node.type)
        return bool(block and block.waits)

    async def _cancel_stored(self) -> None:
        await self._service.cancel(self.start.id)

    async def _follow(self, run: StoredRun) -> None:
        try:
            while run.latest is None or run.latest.status == "suspended":
                await run.next_stop()
                self.reason = str(run.latest.reason or "") if run.latest else ""
                self._note_progress()
        except StoreError as error:
            self._status, self.reason = "interrupted", str(error)
        else:
            result = run.latest
            self.error, self.output = result.error, result.shared_output
            self.reason = str(result.guard or result.reason or "")
            assert result.status != "suspended"
            self._status = "reached" if result.reason == STOPPED_AT_TARGET else result.status
        self.ended_at = now_ms()
        self._settle()

    async def _load(self) -> None:
        runs, run_id = self.inspection.runs, self.start.id
        try:
            row, result = await asyncio.to_thread(lambda: (runs.get(run_id), runs.result(run_id) or {}))
            self.error = FlowError.from_dict(result["error"]) if "error" in result else None
            self.output, self.reason, self.ended_at = result.get("output"), row.message, row.ended_at
            await self.inspection.load()
        except FlowValidationError as invalid:
            self.reason = f"Its steps cannot be shown. {invalid.issues[0].message}"
        except StoreError as error:
            self._status, self.reason, self._loading = "unavailable", str(error), False
            self._settle()
            return
        self._status = "reached" if row.message == STOPPED_AT_TARGET else row.status
        self._loading = False
        self._settle()
        self.reload_if_changed()

    def _settle(self) -> None:
        if not self.rewound:
            reached = self.timeline.visits_to(self.target)[-1:] if self._status == "reached" else []
            self._chosen = reached[0] if reached else self.failure_position
        self._refresh()
        self.stopped.emit()

    def _note_hold(self) -> None:
        self._chosen, self.rewound = None, False
        if self.inspection.stepper.held:
            self._refresh()
            self.stopped.emit()
        else:
            self._note_progress()

    def _note_progress(self) -> None:
        if not self._frame_due:
            self._frame_due = True
            self._frame.start(LONG_RUN_FRAME_MS if len(self.timeline) > LONG_RUN else FRAME_MS)

    def _refresh(self) -> None:
        self._frame_due = False
        self._frame.stop()
        position = self._position = self._find_position()
        kept = None if position is None else self.timeline.kept_visit(position)
        if kept or position is None:
            self._stop_fetching()
            self.visit = kept
        elif self._fetching is None or self._fetching[0] != position:
            self._stop_fetching()
            self.visit = None
            self._fetching = (position, spawn(self._fetch(position)))
        self.changed.emit()

    @property
    def is_fetching(self) -> bool:
        return self._fetching is not None and not self._fetching[1].done()

    def _stop_fetching(self) -> None:
        if self._fetching:
            self._fetching[1].cancel()
            self._fetching = None

    async def _fetch(self, position: int) -> None:
        await asyncio.sleep(FRAME_MS / 1000)  # a drag passes most positions without stopping
        self.visit = await self.inspection.visit_at(position) if position >= self.timeline.first else None
        self._frame.start(0)
