"""The parallel node. Each branch walks on a scope of its own, and its writes merge at the join."""

import asyncio
from typing import Any, NamedTuple

from flowstudio.engine.calling import give_up_on
from flowstudio.engine.data import MISSING, Scope, at_path, with_path
from flowstudio.engine.errors import RECURSION_LIMIT, Suspend
from flowstudio.engine.frames import Frame
from flowstudio.engine.journal import Outcome
from flowstudio.engine.ops.base import BodyOp
from flowstudio.engine.unwinds import Failure, Finish, Unwind, unwind_from_dict
from flowstudio.engine.walk import Walk
from flowstudio.graph.models import ParallelNode
from flowstudio.graph.outlets import outlets_of

# A flow that calls itself from two branches would fill memory long before the limit on depth stopped it.
MAX_LIVE_BRANCHES = 2_000


class BranchEnd(NamedTuple):
    writes: list[Any]  # (path, value), the path starting at `steps` or `vars`
    unwinding: Unwind | None

    def to_dict(self) -> dict[str, Any]:
        writes = [[list(path), value] for path, value in self.writes]
        return {"writes": writes, "unwinding": self.unwinding and self.unwinding.to_dict()}


Ended = dict[str, BranchEnd]


class ParallelOp(BodyOp):
    kind = "parallel"

    def __init__(self, node: ParallelNode) -> None:
        super().__init__(node)
        self.fail_fast = node.config.settle == "failFast"
        # The variables that each branch can assign, filled in when the program is linked.
        self.assigns: dict[str, list[tuple[str, ...]]] = {
            outlet.branch: [] for outlet in outlets_of(node) if outlet.branch is not None
        }

    async def run(self, walk: Walk) -> None:
        await self._join(walk, {})

    async def resume(self, walk: Walk, frame: Frame, unwinding: Unwind | None) -> None:
        """Reached only from a snapshot taken after some of the branches had ended."""
        await self._join(walk, frame.state)

    async def _join(self, walk: Walk, ended: Ended) -> None:
        async def fork() -> Outcome:
            return Outcome(self.dump_state(await self._fork(walk, ended)))

        if walk.run.setup.journal is None:
            ended = await self._fork(walk, ended)
        else:
            ended = self.load_state((await walk.once(walk.entry("join", self), fork)).value)
        ends = [ended[label] for label in self.assigns if label in ended]
        errors = [end.unwinding.error for end in ends if isinstance(end.unwinding, Failure)]
        if not (errors and self.fail_fast):
            for end in ends:
                for path, value in end.writes:
                    walk.scope = with_path(walk.scope, path, value)
        if errors and all(error.is_runaway for error in errors):
            raise Failure(walk.error(self, "parallel", errors[0].message, branch_errors=errors[:1]))
        if errors:
            message = f"{len(errors)} of {len(self.assigns)} branches failed: {errors[0].message}"
            message = errors[0].message if errors[0].kind == "parallel" else message
            raise Failure(walk.error(self, "parallel", message, branch_errors=errors))
        for end in ends:
            if isinstance(end.unwinding, Finish) and end.unwinding.tag:
                raise end.unwinding
        walk.follow(self.next)

    async def _fork(self, walk: Walk, ended: Ended) -> Ended:
        run = walk.run
        floor = Frame(self, walk.frame, walk.laps, walk.scope, ended)
        branches = {
            label: Walk(run, (self.routes[label].target, floor, 0, walk.scope), is_branch=True)
            for label in self.assigns
            if label not in ended
        }
        if walk.is_branch and (run.overgrown or run.live_branches + len(branches) > MAX_LIVE_BRANCHES):
            run.overgrown = True
            message = f"More than {MAX_LIVE_BRANCHES:,} branches would run at once, {RECURSION_LIMIT}"
            raise Failure(walk.error(self, "parallel", message))
        tasks = {asyncio.create_task(branch.go()): label for label, branch in branches.items()}
        walk.branches = list(branches.values())
        run.live_branches += len(branches)
        suspensions: list[Suspend] = []
        try:
            while tasks:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in [task for task in tasks if task.done()]:
                    label = tasks.pop(task)
                    try:
                        unwinding = task.result()
                    except Suspend as suspension:
                        # Its siblings go on to their own ends, since a restore would start them afresh.
                        suspensions.append(suspension)
                        continue
                    failed = isinstance(unwinding, Failure)
                    writes = [] if failed else self._writes(label, walk.scope, branches[label].scope)
                    ended = {**ended, label: BranchEnd(writes, unwinding)}
                    if failed and self.fail_fast:
                        return ended
                    walk.committed = (
                        None,
                        Frame(self, walk.frame, walk.laps, walk.scope, ended),
                        0,
                        walk.scope,
                    )
                    walk.announce_checkpoint(self)
        finally:
            for label in tasks.values():
                branches[label].abort()
            run.live_branches -= len(branches)
            walk.branches = []
            await give_up_on(tasks)
        if suspensions:
            raise min(suspensions, key=lambda each: float("inf") if each.wake_at is None else each.wake_at)
        return ended

    def _writes(self, label: str, before: Scope, after: Scope) -> list[Any]:
        paths = [*(("steps", key) for key in after["steps"]), *self.assigns[label]]
        found = ((path, at_path(after, path)) for path in dict.fromkeys(paths))
        return [
            (path, value)
            for path, value in found
            if value is not MISSING and value is not at_path(before, path)
        ]

    def dump_state(self, state: Ended) -> dict[str, Any]:
        return {"ended": {label: end.to_dict() for label, end in state.items()}}

    def load_state(self, data: dict[str, Any]) -> Ended:
        return {
            label: BranchEnd(end["writes"], unwind_from_dict(end["unwinding"]))
            for label, end in data["ended"].items()
        }
