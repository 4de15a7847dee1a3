"""Splits SQL into statements and finds their :name parameters, leaving quoted text and comments alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flowstudio.engine.host import BlockError

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))|[eE]'(?:[^'\\]|\\.|'')*+'?|'[^']*'?|"[^"]*"?|`[^`]*`?"""
    r"|(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)|::|(?<![\w\]]):(?P<name>[^\W\d]\w*)|\w+|.",
    re.DOTALL,
)
_HAS_A_BODY = re.compile(r"create\b.*\b(trigger|function|procedure)\b", re.I | re.DOTALL)


@dataclass
class Statement:
    pieces: list[str] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)  # by the place of their piece

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def bound(self, parameters: dict[str, Any], marker: Callable[[int], str]) -> tuple[str, list[Any]]:
        """A list after IN becomes one parameter an item."""
        pieces = list(self.pieces)
        values: list[Any] = []
        for place, name in self.names.items():
            if name not in parameters:
                raise BlockError(f"The SQL uses :{name}, which is not under Parameters.", field="parameters")
            value = parameters[name]
            spread = re.search(r"\bin\s*(\()?\s*$", "".join(self.pieces[:place]), re.I)
            items = value if spread and isinstance(value, list) else [value]
            markers = ", ".join(marker(len(values) + number + 1) for number in range(len(items)))
            pieces[place] = f"({markers})" if spread and not spread[1] else markers
            values += items
        return "".join(pieces).strip(), values


def split_statements(sql: str) -> list[Statement]:
    statements = [Statement()]
    depth = 0  # within the BEGIN and END of a trigger, a semicolon ends nothing
    for token in _TOKEN.finditer(sql):
        current, word = statements[-1], token[0].lower()
        if word == ";" and not depth:
            statements.append(Statement())
            continue
        if (word == "begin" and _HAS_A_BODY.match(current.text)) or (depth and word == "case"):
            depth += 1
        elif depth and word == "end":
            depth -= 1
        if token["name"]:
            current.names[len(current.pieces)] = token["name"]
        current.pieces.append(" " if token["comment"] else token[0])
    # They are in a transaction already.
    framing = re.compile(r"((begin|start|commit|end)(\s+(transaction|immediate|deferred|exclusive))*)?", re.I)
    return [statement for statement in statements if not framing.fullmatch(statement.text)]
