"""JSON for values that hold long lists, such as a table.

Encoding or decoding is one call that keeps the interpreter lock, so a thread alone would not spare the event
loop. A slice at a time on a thread does.
"""

import json
from collections.abc import Callable
from typing import Any

from flowstudio.engine.data import SCALARS

SLICE = 500

# How far `is_large` looks, since it runs for every step.
_CONTAINERS_SEARCHED = 40


def is_large(value: Any) -> bool:
    if type(value) is dict and len(value) <= SLICE and SCALARS.issuperset(map(type, value.values())):
        return False
    found = [value] if isinstance(value, dict | list | tuple) else []
    for searched, container in enumerate(found):
        if len(container) > SLICE:
            return True
        if searched == _CONTAINERS_SEARCHED:
            break
        for item in container.values() if isinstance(container, dict) else container:
            if type(item) is dict or type(item) is list:
                found.append(item)
    return False


def encode(value: Any, to_json: Callable[[Any], str]) -> str:
    return _convert(value, to_json, lambda text: [])[0] if is_large(value) else to_json(value)


def round_trip(value: Any, to_json: Callable[[Any], str]) -> tuple[str, Any]:
    """The text, and what reading it gives."""
    return _convert(value, to_json, json.loads)


def _convert(value: Any, to_json: Callable[[Any], str], read: Callable[[str], Any]) -> tuple[str, Any]:
    if not is_large(value) or (isinstance(value, dict) and not all(type(key) is str for key in value)):
        text = to_json(value)
        return text, read(text)
    if isinstance(value, dict):
        fields = {key: _convert(item, to_json, read) for key, item in value.items()}
        text = ",".join(f"{to_json(key)}:{pair[0]}" for key, pair in fields.items())
        return f"{{{text}}}", {key: pair[1] for key, pair in fields.items()}
    if len(value) <= SLICE:
        items = [_convert(item, to_json, read) for item in value]
        return f"[{','.join(text for text, _ in items)}]", [item for _, item in items]
    texts = [to_json(value[start : start + SLICE]) for start in range(0, len(value), SLICE)]
    return f"[{','.join(text[1:-1] for text in texts)}]", [item for text in texts for item in read(text)]
