"""A journal's entries and outcomes as the text in which they are stored."""

import asyncio
import json
from dataclasses import replace
from typing import Any

import pydantic_core

from flowstudio.engine.errors import FlowError
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store import slices
from flowstudio.store.database import to_json

_SCALARS = frozenset({str, int, float, bool, type(None)})


def read_entry(place: str, text: str) -> Entry:
    kind, node_id, calls, request = json.loads(text)
    return Entry(kind, place, node_id, tuple(calls), request)


def read_outcome(text: str) -> Outcome:
    return Outcome(*json.loads(text))


async def encode_row(entry: Entry, outcome: Outcome) -> tuple[str, str, Outcome]:
    """The entry's text, the outcome's, and the outcome as a replay will read it."""
    if slices.is_large(outcome.value) or slices.is_large(entry.request):
        return await asyncio.to_thread(_encode, entry, outcome, in_slices=True)
    return _encode(entry, outcome, in_slices=False)


def _encode(entry: Entry, outcome: Outcome, *, in_slices: bool) -> tuple[str, str, Outcome]:
    named = (entry.kind, entry.node_id, entry.calls, entry.request)
    described = slices.encode(named, _describe) if in_slices else _describe(named)
    fields = (
        outcome.value,
        outcome.error,
        outcome.outlet,
        outcome.tries,
        outcome.started_at,
        outcome.duration,
    )
    try:
        if in_slices:
            text, read = slices.round_trip(fields, to_json)
            return described, text, Outcome(*read)
        text = to_json(fields)
    except (TypeError, ValueError, RecursionError) as error:
        # Were this to abandon the run, every attempt to continue would repeat the node's effect.
        failure = FlowError(kind="step", message=f"The result is not JSON: {error}", node_id=entry.node_id)
        failed = replace(outcome, value=None, outlet=None, error=failure.to_dict())
        return _encode(entry, failed, in_slices=in_slices)
    is_unchanged = outcome.error is None and type(outcome.value) in _SCALARS
    return described, text, outcome if is_unchanged else read_outcome(text)


def _describe(value: Any) -> str:
    try:
        # Several times faster than `json`. Unlike an outcome, a request is not read back into the run.
        return pydantic_core.to_json(value).decode()
    except ValueError:  # half of a surrogate pair, or nesting deeper than it allows
        return json.dumps(value, default=repr)
