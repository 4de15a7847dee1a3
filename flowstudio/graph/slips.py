"""Slips whose meaning is plain: a path without {{ }} or without its root, and text without quotes."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from flowstudio.expressions import check_expression, check_template, references
from flowstudio.graph.config_shapes import nearest

_PATH = re.compile(
    r"(?:(?:input|steps|vars)\.\w+|loop\.(?:item|index)|error\.message|run\.(?:id|startedAt))(?:\.\w+|\[\d+\])*"
)
# Such as input.csv, which is the name of a file.
_FILE_NAME = re.compile(
    r".*\.(?:csv|tsv|xlsx?|txt|jsonl?|xml|ya?ml|html?|md|log|db|sqlite3?|pdf|docx?|zip|png|jpe?g|mp[34]|wav|py|sh)",
    re.IGNORECASE,
)
_WORDS = re.compile(r"\w[\w ,.:/@!?-]*")
# Roots that exist elsewhere, and constants as Python spells them, have advice of their own.
_NO_TEXT = ("loop", "error", "item", "index", "true", "false", "none", "null", "math", "json", "object")
_PART = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


class Slip(NamedTuple):
    advice: str
    fix_title: str
    meant: str


def slip_in_text(text: str) -> Slip | None:
    """A path that stands alone in a text field, where it is only those letters."""
    path = text.strip()
    if not _PATH.fullmatch(path) or _FILE_NAME.fullmatch(path):
        return None
    return Slip(f"To use its value, write {{{{ {path} }}}}.", "Use its value", f"{{{{ {path} }}}}")


def slip_in_expression(source: str, roots: frozenset[str]) -> Slip | None:
    """For an expression that has a fault."""
    source = source.strip()
    if _PART.search(source) and check_template(source, roots) is None:
        meant = _as_expression(source)
        if check_expression(meant, roots) is None:
            return Slip("This field is an expression, so it takes no {{ }}.", "Rewrite it", meant)
    elif _WORDS.fullmatch(source):
        first = re.split(r"\W", source)[0]
        if not nearest(first, roots) and first.lower() not in _NO_TEXT:
            quoted = json.dumps(source, ensure_ascii=False)
            return Slip("If this is text, put it in quotes.", "Make it text", quoted)
    return None


def slip_of_root(source: str, template: bool, roots: frozenset[str], homes: Mapping[str, str]) -> Slip | None:
    """A variable or a result that is read by its bare name. `homes` gives the root of each such name."""
    meant, path = source, ""
    for found in sorted(references(source, template), key=lambda found: -found.start):
        if (name := str(found.path[0])) not in roots and name in homes:
            path = f"{homes[name]}.{name}"
            meant = f"{meant[: found.start]}{homes[name]}.{meant[found.start :]}"
    if not path or (check_template if template else check_expression)(meant, roots):
        return None
    return Slip(f"Write {path}, with its root.", f"Use {path}", meant)


def _as_expression(template: str) -> str:
    parts = _PART.split(template)
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return str(parts[1].strip())
    pieces = (
        f"${{{part.strip()}}}" if index % 2 else re.sub(r"[`\\$]", r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )
    return f"`{''.join(pieces)}`"
