"""Reads a curl command, as API manuals and browsers' "Copy as cURL" give it."""

import base64
import re
import shlex
from typing import Any
from urllib.parse import parse_qsl, quote_plus

from flowstudio.graph.json_text import UnreadableError, load_json

_LONG_NAMES = {
    "-X": "--request",
    "-H": "--header",
    "-d": "--data",
    "-F": "--form",
    "-u": "--user",
    "-b": "--cookie",
    "-A": "--user-agent",
    "-e": "--referer",
    "-o": "--output",
    "-T": "--upload-file",
    "-G": "--get",
    "-I": "--head",
}
_AS_HEADER = {"--cookie": "Cookie", "--user-agent": "User-Agent", "--referer": "Referer"}
_DATA = ("--data", "--data-raw", "--data-binary", "--data-ascii", "--data-urlencode", "--json")
_TAKES_VALUE = re.compile(
    r"-[XHdFubAeoTmwxcEDKCr]|--(request|header|data.*|json|form.*|user.*|cookie.*|referer|output|upload-file"
    r"|url|oauth2-bearer|max-\w+|connect-timeout|retry(-delay)?|write-out|proxy|cacert|cert|key|resolve)"
)
# Quoted text is matched whole, so that a $' inside it is not taken for the start of a string.
_QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)


def read_curl(text: str) -> dict[str, Any] | None:
    try:
        words = _words(text)
    except ValueError:
        return None
    if not words or words[0].lower() not in ("curl", "curl.exe"):
        return None
    options = _options(words[1:])
    given = dict(reversed(options))
    if not (url := given.get("--url")):
        return None
    headers = _headers(options)
    config: dict[str, Any] = {
        "url": url if "://" in url else f"https://{url}",
        "query": {},
        "headers": headers,
        "body": None,
        "body_format": "auto",
    }
    data = "&".join(_encoded(name, value) for name, value in options if name in _DATA)
    parts = [value.partition("=") for name, value in options if name in ("--form", "--form-string")]
    file = given.get("--upload-file") or (data[1:] if data[:1] == "@" and "--data-raw" not in given else "")
    method = "HEAD" if "--head" in given else "PUT" if "--upload-file" in given else "GET"
    if "--get" in given:
        config["query"] = _fields(data)
    elif data or parts or file:
        method = "POST" if method == "GET" else method
        config |= {"body_format": "file", "file": file} if file else _multipart(parts) or _body(data, headers)
    if output := given.get("--output"):
        config |= {"response": "file", "save_as": output}
    return {"method": given.get("--request", method).upper(), **config}


def _words(text: str) -> list[str]:
    def plain(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return shlex.quote(found[1].encode("latin-1", "backslashreplace").decode("unicode_escape"))

    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", text.strip().removeprefix("$ ").replace("\xa0", " "))
    if '^"' in text:  # as browsers copy it for the Windows prompt
        text = re.sub(r"\^(.)", r"\1", text)
    words = shlex.split(_QUOTED.sub(plain, text))
    return words[: words.index("|")] if "|" in words else words


def _options(words: list[str]) -> list[tuple[str, str]]:
    options = []
    rest = iter(words)
    for word in rest:
        if word.startswith("--"):
            options.append((word, next(rest, "") if _TAKES_VALUE.fullmatch(word) else ""))
        elif word.startswith("-"):
            for place, letter in enumerate(word[1:], 2):
                name = _LONG_NAMES.get(f"-{letter}", letter)
                if _TAKES_VALUE.fullmatch(f"-{letter}"):
                    options.append((name, word[place:] or next(rest, "")))
                    break
                options.append((name, ""))
        else:
            options.append(("--url", word))
    return options


def _headers(options: list[tuple[str, str]]) -> dict[str, str]:
    headers = {}
    for option, value in options:
        if option == "--header":
            name, _, text = value.partition(":")
            if text.strip() and name.lower() not in ("content-length", "accept-encoding", "host"):
                headers[name.strip()] = text.strip()
        elif option in _AS_HEADER:
            headers[_AS_HEADER[option]] = value
        elif option == "--user":
            pair = value if ":" in value else f"{value}:"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        elif option == "--oauth2-bearer":
            headers["Authorization"] = f"Bearer {value}"
    return headers


def _encoded(option: str, value: str) -> str:
    name, equals, text = value.partition("=")
    return f"{name}={quote_plus(text)}" if option == "--data-urlencode" and equals else value


def _fields(data: str) -> dict[str, Any]:
    lists: dict[str, list[str]] = {}
    for name, value in parse_qsl(data, keep_blank_values=True):
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _multipart(parts: list[tuple[str, str, str]]) -> dict[str, Any]:
    files = {name: value[1:].partition(";")[0].strip('"') for name, _, value in parts if value[:1] == "@"}
    body = {name: value.strip('"') for name, _, value in parts if name not in files}
    return {"body_format": "multipart", "body": body, "files": files} if parts else {}


def _body(data: str, headers: dict[str, str]) -> dict[str, Any]:
    declared = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    try:
        if isinstance(value := load_json(data), dict | list):
            return {"body_format": "json", "body": value}
    except UnreadableError:
        if "=" in data and (not declared or "urlencoded" in declared):
            return {"body_format": "form", "body": _fields(data)}
    return {"body_format": "text", "body": data}
