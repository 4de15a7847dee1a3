"""Evaluation for an editor, which gives up long before a run would."""

from typing import Any

from .compiler import build
from .errors import FAULTS, public_error
from .evaluation import Escape
from .json_text import display
from .limits import meter
from .sources import parse_expression, parse_template
from .values import Scope, export

# A few milliseconds. A preview follows the typing, so a longer one would be felt in the keys.
PREVIEW_WORK = 10_000


def preview(source: str, scope: Scope, *, template: bool = False, escape: Escape | None = None) -> Any:
    """The value of an expression or a template. Raises TimeoutError where that takes more than a moment."""
    meter.left = PREVIEW_WORK
    try:
        parts = parse_template(source) if template else [parse_expression(source)]
        values = [part if isinstance(part, str) else build(part)(scope) for part in parts]
        if len(values) == 1 and escape is None:
            return export(values[0], False)
        text = ""
        for part, value in zip(parts, values, strict=True):
            piece = value if isinstance(value, str) else display(value)
            text += escape(piece, text) if escape and not isinstance(part, str) else piece
        return text
    except FAULTS as fault:
        if meter.left < 0 or "too long" in getattr(fault, "message", ""):
            raise TimeoutError from None
        raise public_error(fault, source) from None
