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
    meant: dict[str, str]  # by the title of its fix


def slip_in_text(text: str) -> Slip | None:
    """A path that stands alone in a text field, where it is only those letters."""
    path = text.strip()
    if not _PATH.fullmatch(path) or _FILE_NAME.fullmatch(path):
        return None
    return Slip(f"To use its value, write {{{{ {path} }}}}.", {"Use its value": f"{{{{ {path} }}}}"})


def slip_in_expression(source: str, roots: frozenset[str], *, yes_or_no: bool) -> Slip | None:
    """For an expression that has a fault. A test is never read as text, which would always be true."""
    source = source.strip()
    if _PART.search(source) and check_template(source, roots) is None:
        readings = {} if _has_quoted_part(source) else {"Drop the braces": _as_code(source)}
        if not yes_or_no and len(_PART.sub(".", source)) > 1:
            readings["Make it text"] = _as_text(source)
        meant = {title: each for title, each in readings.items() if check_expression(each, roots) is None}
        return Slip("This field is an expression, so it takes no {{ }}.", meant)
    if not yes_or_no and _WORDS.fullmatch(source):
        first = re.split(r"\W", source)[0]
        if not nearest(first, roots) and first.lower() not in _NO_TEXT:
            quoted = json.dumps(source, ensure_ascii=False)
            return Slip("If this is text, put it in quotes.", {"Make it text": quoted})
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
    return Slip(f"Write {path}, with its root.", {f"Use {path}": meant})


def _has_quoted_part(template: str) -> bool:
    """Without its braces, such a part would be mere letters."""
    reading, not_reading = (len(references(_PART.sub(stand_in, template))) for stand_in in ("(input)", "(0)"))
    return reading - not_reading < len(_PART.findall(template))


def _as_code(template: str) -> str:
    def bare(part: re.Match[str]) -> str:
        code, touching = part[1].strip(), template[: part.start()][-1:] + template[part.end() :][:1]
        is_safe = part[0] == template or (re.fullmatch(r"[\w.]+", code) and not touching.strip())
        return code if is_safe else f"({code})"

    return _PART.sub(bare, template)


def _as_text(template: str) -> str:
    pieces = (
        f"${{{part.strip()}}}" if index % 2 else re.sub(r"[`\\$]", r"\\\g<0>", part)
        for index, part in enumerate(_PART.split(template))
    )
    return f"`{''.join(pieces)}`"
