"""Collects what a runner is created with."""

from collections.abc import Callable, Mapping, Sequence
from inspect import iscoroutinefunction
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from flowstudio.engine.conditions import Predicate
from flowstudio.engine.config_types import (
    BackgroundFlowEntry,
    ExternalSource,
    FlowConfig,
    GuardConfig,
    HookEntry,
)
from flowstudio.engine.host import Host
from flowstudio.engine.registry import Handler, Registry, invalid
from flowstudio.graph.models import FlowGraph

_SECTIONS = ("flows", "hooks", "guards", "backgroundFlows")


class FlowBuilder:
    """Every method returns the builder. Nothing can be registered once the runner exists."""

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, Any]] = {
            kind: {} for kind in ("steps", "conditions", "sources", *_SECTIONS)
        }
        self._blocks: frozenset[str] | None = frozenset()
        self._folder: Path | None = None
        self._built = False

    def register_step(self, step_id: str, handler: Handler) -> Self:
        """`handler(input, config, context)`, plain or async. What it returns goes to `steps`."""
        if not callable(handler):
            raise TypeError(f"The handler of step {step_id!r} is not callable.")
        return self._add("steps", step_id, handler)

    def register_condition(self, name: str, predicate: Predicate) -> Self:
        """`predicate(context)`, which configs use as `$name`."""
        if not callable(predicate) or iscoroutinefunction(predicate):
            raise TypeError(f"The predicate {name!r} must be a plain function. Do async work in a step.")
        return self._add("conditions", name, predicate)

    def register_source(self, name: str, source: ExternalSource | Mapping[str, Callable[..., Any]]) -> Self:
        """An object with the methods `get_snapshot` and `subscribe`, or a dict of the two functions."""
        holder: object = source
        if isinstance(source, Mapping) and not hasattr(source, "subscribe"):
            holder = SimpleNamespace(**source)
        functions = [getattr(holder, method, None) for method in ("get_snapshot", "subscribe")]
        if not all(callable(each) and not iscoroutinefunction(each) for each in functions):
            raise TypeError(f"The source {name!r} needs the plain functions get_snapshot and subscribe.")
        return self._add("sources", name, holder)

    def register_flow(self, name: str, flow: FlowConfig | FlowGraph | Mapping[str, Any]) -> Self:
        return self._add("flows", name, flow)

    def register_guard(self, name: str, guard: GuardConfig) -> Self:
        return self._add("guards", name, guard)

    def register_hook(self, name: str, entries: Sequence[HookEntry]) -> Self:
        return self._add("hooks", name, entries)

    def register_background_flows(self, group_id: str, entries: Sequence[BackgroundFlowEntry]) -> Self:
        return self._add("backgroundFlows", group_id, entries)

    def register_blocks(self, *block_types: str, folder: str | Path | None = None) -> Self:
        """Lets graphs use these catalog blocks or, with none named, all: commands and code included.

        Relative paths in them are relative to `folder`.
        """
        self._refuse_if_built()
        self._blocks = self._blocks.union(block_types) if block_types and self._blocks is not None else None
        if folder is not None:
            self._folder = Path(folder).absolute()
        return self

    def build(self) -> Registry:
        self._built = True
        entries = self._entries
        code = Registry(
            steps=entries["steps"],
            conditions=entries["conditions"],
            sources=entries["sources"],
            blocks=self._blocks,
            host=Host(self._folder),
        )
        return code.with_document({section: entries[section] for section in _SECTIONS})

    def _add(self, kind: str, name: str, entry: object) -> Self:
        self._refuse_if_built()
        if name in self._entries[kind]:
            raise invalid("duplicate-name", f"{name!r} is registered twice among the {kind}.")
        self._entries[kind][name] = entry
        return self

    def _refuse_if_built(self) -> None:
        if self._built:
            raise RuntimeError("The runner exists, so its code is frozen. Add flows with apply_config.")
