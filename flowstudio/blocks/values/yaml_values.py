"""Between YAML and JSON values. Built from the parser's events, so that aliases are counted as they come."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from flowstudio.blocks.limits import MAX_DEPTH, MAX_YAML_CHARACTERS, MEGABYTE
from flowstudio.blocks.pacing import check_stop, paced
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+][0-9]+)?")
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|timestamp|binary)")
_TOO_LARGE = f"the limit of {MAX_YAML_CHARACTERS // MEGABYTE} MB"


def _plain_value(text: str) -> Any:
    """YAML 1.2's types, less those that lose what was written: 007 and 0x1F stay text."""
    if number := _NUMBER.fullmatch(text):
        if not (number[1] or number[2]):
            return int(text)
        return float(text) if math.isfinite(float(text)) else text
    return _WORDS.get(text.lower(), text)


def _refusal(mark: Any, problem: str) -> BlockError:
    return BlockError(f"Line {mark.line + 1}, column {mark.column + 1} of the YAML: {problem}.", field="text")


class _Reader:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self.size = 0  # as if every alias were written out
        self.deepest = 0

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _refusal(event.start_mark, f"*{event.anchor} names nothing that is complete above it")
            value, size, height = self.anchors[event.anchor or ""]
            self._count(event, size, depth + height)
            return value
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise _refusal(event.start_mark, f"the tag {shorten(event.tag)} has no meaning here")
        size, deepest, self.deepest = self.size, self.deepest, depth
        self._count(event, 1 + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            typed = event.tag.endswith(("int", "float", "bool", "null")) if event.tag else not event.style
            value = _plain_value(event.value) if typed else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(inner, depth + 1) for inner in self._inside()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def _count(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if self.size > 2 * MAX_YAML_CHARACTERS:
            raise _refusal(event.start_mark, f"with its aliases written out, it is over twice {_TOO_LARGE}")
        if depth > MAX_DEPTH:
            raise _refusal(event.start_mark, f"it is nested more than {MAX_DEPTH} levels deep")

    def _inside(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._inside():
            key = self.value(event, depth)
            value = self.value(next(self.events), depth)
            if isinstance(key, dict | list):
                raise _refusal(event.start_mark, "a key must be text, not a list or an object")
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(key)
            if key == "<<" and not getattr(event, "style", None):
                for source in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(source, dict):
                        raise _refusal(event.start_mark, "<< can merge only objects")
                    merged |= source
            elif key in own:
                raise _refusal(
                    event.start_mark, f"“{shorten(key)}” is given twice, so one value would be lost"
                )
            else:
                own[key] = value
        return merged | own


def read_yaml(text: str, context: BlockContext) -> list[Any]:
    """The value of each document."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise BlockError(f"The YAML is larger than {_TOO_LARGE}.", field="text")
    events = paced(yaml.parse(text, Loader=yaml.CSafeLoader), context)
    reader = _Reader(events)
    try:
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        return [value for event in starts if (value := reader.value(event, 0)) is not None]
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        line = error.problem_mark.line if error.problem_mark else 0
        near = "\n".join(text.split("\n")[max(line - 1, 0) : line + 1])
        if re.search(r"^ *\t", near, re.MULTILINE):
            problem = "YAML is indented with spaces, and this is a tab"
        elif "\u00a0" in near:
            problem += ". Here or just above is a no-break space, which YAML does not take for a space"
        raise _refusal(error.problem_mark, problem) from None
    except yaml.YAMLError as error:
        raise BlockError(f"The YAML cannot be read: {str(error).splitlines()[0]}.", field="text") from None


def yaml_text(value: Any, context: BlockContext) -> str:
    class Writer(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            check_stop(context)
            return True

    def represent_text(writer: Writer, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None if _plain_value(text) is text else "'"
        if re.search("[\x85\u2028\u2029]", text):
            style = '"'  # line breaks to YAML 1.1, which only an escape keeps as they are
        return writer.represent_scalar("tag:yaml.org,2002:str", text, style)

    Writer.add_representer(str, represent_text)
    text = yaml.dump(value, Dumper=Writer, allow_unicode=True, sort_keys=False, width=1000)
    return text[:-4] if text.endswith("\n...\n") else text
