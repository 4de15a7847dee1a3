"""Preconditions, checked once before a run's first node."""

from typing import TYPE_CHECKING, Any

from flowstudio.engine.conditions import Condition
from flowstudio.engine.errors import FlowError
from flowstudio.engine.flows import Flow
from flowstudio.engine.journal import Outcome
from flowstudio.engine.resolve import FieldError
from flowstudio.engine.unwinds import Failure

if TYPE_CHECKING:
    from flowstudio.engine.registry import Registry
    from flowstudio.engine.run import Run


async def rejecting_guard(run: "Run") -> str | None:
    """The first guard that fails, by its name or else its expression. Starts the guards' side runs."""
    trigger = run.flow.program.trigger
    if not trigger.config.guards:
        return None

    async def check() -> Outcome:
        try:
            return Outcome(_check(run, trigger.config.guards))
        except FieldError as error:
            return Outcome(error=run.walk.field_error(trigger, error).to_dict())

    outcome = await run.walk.once(run.walk.entry("guards", trigger, "?guards"), check)
    if outcome.error:
        raise Failure(FlowError.from_dict(outcome.error))
    name: str | None = outcome.value
    return name


def guards_document(flow: Flow, registry: "Registry") -> dict[str, Any]:
    """The named guards and flows that checking this flow's guards could use, for its snapshot to carry."""
    guards: dict[str, Any] = {}
    flows: dict[str, Any] = {}
    pending = [flow] if flow.program.trigger.config.guards else []
    while pending:
        program = pending.pop().program
        wanted: list[Any] = sorted(program.subflow_names)
        for written in program.trigger.config.guards:
            guard = registry.guards.get(written) if isinstance(written, str) else written
            if guard is not None:
                wanted += [guard[key] for key in ("onSuccess", "onFailure") if guard.get(key)]
                if isinstance(written, str):
                    guards[written] = guard
        for source in wanted:
            if not isinstance(source, str):
                pending.append(registry.flow(source, None))
            elif source in registry.flows and source not in flows:
                flows[source] = registry.flows[source].embedded
                pending.append(registry.flows[source])
    return {"guards": guards, "flows": flows}


def _check(run: "Run", guards: list[str | dict[str, Any]]) -> str | None:
    scope = {"input": run.walk.scope["input"], "vars": run.walk.scope["vars"]}
    on_success = []
    for index, written in enumerate(guards):
        guard = run.registry.guards.get(written) if isinstance(written, str) else written
        if guard is None:
            raise FieldError(f"There is no guard named {written!r}.", f"guards.{index}", "")
        skip, validate = (
            Condition(guard.get(key) or "false", f"guards.{index}.{key}") for key in ("skipWhen", "validate")
        )
        if skip.holds(scope, run.registry.conditions):
            continue
        if not validate.holds(scope, run.registry.conditions):
            _start_beside(run, guard.get("onFailure"), scope["input"])
            return written if isinstance(written, str) else validate.source
        on_success.append(guard.get("onSuccess"))
    for flow in on_success:
        _start_beside(run, flow, scope["input"])
    return None


def _start_beside(run: "Run", flow: Any, given: Any) -> None:
    if flow and run.setup.side_runs and not run.host.start_side_run(flow, given):
        run.start_side_run(run.registry, flow, given)
