"""Keeps interpolated text from changing what a URL or a path points at, or what markup says."""

import html
import re
from urllib.parse import quote

_SEPARATOR = re.compile(r"[/\\]")


class UnsafeText(ValueError):
    pass


def escape_url_part(text: str, before: str) -> str:
    if not before:
        return text  # it supplies the base itself
    if text in (".", "..") and "?" not in before:
        raise UnsafeText(f"{text!r} would move the request to another path.")
    return quote(text, safe=":" if before.endswith("://") else "", errors="replace")


def is_lone_value(source: str) -> bool:
    return source.count("{{") == 1 and source.lstrip().startswith("{{") and source.rstrip().endswith("}}")


def escape_html_part(text: str, before: str) -> str:
    return html.escape(text)


def escape_path_part(text: str, before: str) -> str:
    if not before:
        if not text:
            raise UnsafeText("The value that begins the path is empty.")
        return text
    only_dots = text and not (_SEPARATOR.split(before)[-1] + text).strip(". ")
    if only_dots or _SEPARATOR.search(text) or "\0" in text:
        raise UnsafeText(f"{text[:80]!r} is not a plain file name, so it could leave its folder.")
    return text
