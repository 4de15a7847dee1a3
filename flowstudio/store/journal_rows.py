"""A journal's entries and outcomes as the text in which they are stored."""

import asyncio
import json
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any

import pydantic_core

from flowstudio.engine.data import SCALARS
from flowstudio.engine.errors import FlowError
from flowstudio.engine.journal import Entry, Outcome
from flowstudio.store import slices
from flowstudio.store.database import to_json

Encoded = tuple[str, str, Outcome]  # the entry's text, the outcome's, and the outcome as a replay reads it


def read_entry(place: str, text: str) -> Entry:
    kind, node_id, calls, request = json.loads(text)
    return Entry(kind, place, node_id, tuple(calls), request)


def read_outcome(text: str) -> Outcome:
    return Outcome(*json.loads(text))


def encode_row(entry: Entry, outcome: Outcome) -> Encoded | Awaitable[Encoded]:
    """A row that holds a long list is encoded on a thread."""
    value = outcome.value
    if (type(value) not in SCALARS and slices.is_large(value)) or slices.is_large(entry.request):
        return asyncio.to_thread(_encode, entry, outcome, True)
    return _encode(entry, outcome, False)


def _encode(entry: Entry, outcome: Outcome, in_slices: bool) -> Encoded:
    named = (entry.kind, entry.node_id, entry.calls, entry.request)
    described = slices.encode(named, _describe) if in_slices else _describe(named)
    value = outcome.value
    fields = (value, outcome.error, outcome.outlet, outcome.tries, outcome.started_at, outcome.duration)
    # Python refuses to read a very long integer back, so that one must meet the stricter encoder.
    if (
        outcome.error is None
        and type(value) in SCALARS
        and (type(value) is not int or value.bit_length() < 64)
    ):
        return described, _describe(fields), outcome
    try:
        if in_slices:
            text, read = slices.round_trip(fields, to_json)
        else:
            read = json.loads(text := to_json(fields))
    except (TypeError, ValueError, RecursionError) as error:
        # Were this to abandon the run, every attempt to continue would repeat the node's effect.
        failure = FlowError(kind="step", message=f"The result is not JSON: {error}", node_id=entry.node_id)
        return _encode(entry, replace(outcome, value=None, outlet=None, error=failure.to_dict()), in_slices)
    stored = Outcome(*read)
    stored.live_error = outcome.live_error
    return described, text, stored


def _describe(value: Any) -> str:
    try:
        # Several times faster than `json`, but it lets through what is no JSON, such as a set or a date.
        return pydantic_core.to_json(value).decode()
    except ValueError:  # half of a surrogate pair, or nesting deeper than it allows
        return json.dumps(value, default=repr)
