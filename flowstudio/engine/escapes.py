"""Keeps interpolated text from changing what a URL or a path points at, or what markup says."""

import html
import re
from collections.abc import Callable
from urllib.parse import quote

from flowstudio.expressions import Absent
from flowstudio.graph.fields import Kind

_SEPARATOR = re.compile(r"[/\\]")
_VALUE_BEGINS_A_NAME = re.compile(r"\{\{(?>.*?\}\})[^/\\]", re.DOTALL)  # as in {{ input.id }}.txt


class UnsafeText(ValueError):
    pass


def _value_after(before: str) -> str:
    # Only the last part is quoted, since the start of a URL may hold a credential.
    last = _SEPARATOR.split(before.rstrip("/\\"))[-1].rpartition("@")[2]
    return f"The value after {last[-40:]!r}" if last else "The first value"


def escape_url_part(text: str, before: str) -> str:
    in_query = "?" in before or "#" in before
    if not in_query and (isinstance(text, Absent) or (not text and before[-1:] in ("", "/"))):
        raise UnsafeText(f"{_value_after(before)} is missing or empty, so the request would go elsewhere.")
    if not before:
        return text  # it supplies the base itself
    if text in (".", "..") and not in_query:
        raise UnsafeText(f"{text!r} would move the request to another path.")
    return quote(text, safe=":" if before.endswith("://") else "", errors="replace")


def escape_html_part(text: str, before: str) -> str:
    return html.escape(text)


def _no_plain_name(text: str) -> UnsafeText:
    return UnsafeText(f"{text[:80]!r} is not a plain file name, so it could leave its folder.")


def escape_path_part(text: str, before: str) -> str:
    if not before:
        if not text:
            raise UnsafeText("The value that begins the path is empty.")
        return text
    if isinstance(text, Absent):
        raise UnsafeText(f"{_value_after(before)} is missing, so the path would name another file.")
    only_dots = text and not (_SEPARATOR.split(before)[-1] + text).strip(". ")
    if only_dots or _SEPARATOR.search(text) or "\0" in text:
        raise _no_plain_name(text)
    return text


def _escape_name_part(text: str, before: str) -> str:
    if not before and ".." in _SEPARATOR.split(text):
        raise _no_plain_name(text)
    return escape_path_part(text, before)


def escaping(source: str, kind: Kind) -> tuple[str, Callable[[str, str], str] | None]:
    """The template as it is to be compiled, and what each of its values goes through."""
    trimmed = source.strip()
    if kind is Kind.URL:
        return trimmed, escape_url_part
    if kind is Kind.PATH:
        return trimmed, _escape_name_part if _VALUE_BEGINS_A_NAME.match(trimmed) else escape_path_part
    is_lone_value = source.count("{{") == 1 and trimmed.startswith("{{") and trimmed.endswith("}}")
    return source, escape_html_part if kind is Kind.HTML and not is_lone_value else None
