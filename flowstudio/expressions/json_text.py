"""JSON.stringify and JSON.parse, and values as a template prints them."""

import json
import re
from json.encoder import encode_basestring
from typing import Any

from .errors import Fault
from .limits import UNITS_PER_VISIT, allow_string, check_array, check_string, spend
from .numeric import INFINITY, exact_integer, narrow, print_number
from .values import (
    KINDS,
    UNDEFINED,
    Array,
    Callback,
    Object,
    entries,
    export,
    kind_of,
    scanned,
    to_integer,
    to_string,
)

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class _Writer:
    def __init__(self, replacer: Any, gap: str) -> None:
        self.callback = replacer if type(replacer) is Callback else None
        self.only_keys = None
        if kind_of(replacer) == "array":
            spend(len(replacer))
            names = (to_string(key) for key in replacer if kind_of(key) in ("string", "number"))
            self.only_keys = list(dict.fromkeys(names))
        self.gap = gap
        self.colon = ": " if gap else ":"
        self.length = 0

    def quote(self, text: str) -> str:
        self.length += len(text)
        check_string(self.length)
        return encode_basestring(text)

    def write(self, key: str | int, value: Any, margin: str) -> str | None:
        if self.callback:
            spend(self.callback.cost)
            value = self.callback.call(str(key), value)
        kind = KINDS.get(type(value)) or kind_of(value)
        if kind == "string":
            return self.quote(value)
        if kind == "number":
            return print_number(value) if -INFINITY < value < INFINITY else "null"
        if kind == "array" or kind == "object":
            return self.write_container(kind, value, margin)
        if kind == "undefined":
            return None
        return to_string(value) if kind in ("boolean", "null") else "{}"

    def write_container(self, kind: str, value: Any, margin: str) -> str:
        spend(2 * len(value) + UNITS_PER_VISIT)
        inner = margin + self.gap
        self.length += len(inner) * len(value)
        check_string(self.length)
        if kind == "array":
            opening, closing = "[", "]"
            pieces = [self.write(index, item, inner) or "null" for index, item in enumerate(value)]
        else:
            opening, closing = "{", "}"
            if self.only_keys is not None:
                spend(len(self.only_keys))
                value = {key: value[key] for key in self.only_keys if key in value}
            pieces = [
                self.quote(to_string(key)) + self.colon + text
                for key, item in value.items()
                if (text := self.write(key, item, inner))
            ]
        return (
            opening + inner + ("," + inner).join(pieces) + margin + closing if pieces else opening + closing
        )


def stringify(value: Any = UNDEFINED, replacer: Any = UNDEFINED, space: Any = UNDEFINED, *_: Any) -> Any:
    spend(UNITS_PER_VISIT)
    kind = kind_of(space)
    gap = " " * max(0, min(10, to_integer(space))) if kind == "number" else ""
    if kind == "string":
        gap = space[:10]
    text = _Writer(replacer, gap).write("", value, "\n" if gap else "")
    if text is None:
        return UNDEFINED
    allow_string(len(text))
    return text if text.isascii() else _LONE_SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _refuse_constant(name: str) -> None:
    raise Fault(f"JSON.parse: {name} is not valid JSON")


_DECODER = json.JSONDecoder(
    parse_int=exact_integer,
    parse_float=lambda text: narrow(float(text)),
    parse_constant=_refuse_constant,
)


def parse(source: Any = UNDEFINED, reviver: Any = UNDEFINED, *_: Any) -> Any:
    text = scanned(source)
    allow_string(len(text))
    spend(UNITS_PER_VISIT + text.count(",") + 2 * (text.count("[") + text.count("{")))
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Fault(f"JSON.parse: the text is not valid JSON: {error}") from None
    return _adopt("", value, reviver if type(reviver) is Callback else None)


def _adopt(key: str | int, value: Any, reviver: Callback | None) -> Any:
    """Marks parsed data as built, since 1e999 in it is an Infinity that must not be stored."""
    if type(value) is list:
        check_array(len(value))
        spend(len(value))
        value = Array([_adopt(index, item, reviver) for index, item in enumerate(value)])
    elif type(value) is dict:
        adopted = ((name, _adopt(name, item, reviver)) for name, item in entries(value).items())
        value = Object({name: item for name, item in adopted if item is not UNDEFINED})
    if reviver is None:
        return value
    spend(reviver.cost)
    return reviver.call(str(key), value)


def display(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is int or type(value) is float:
        return print_number(value)
    if value is None or value is UNDEFINED:
        return ""
    if kind_of(value) in ("array", "object"):
        if isinstance(value, Array | Object):
            export(value, storing=True)  # Refuses the NaN that JSON would print as null.
        return str(stringify(value))
    return to_string(value)
