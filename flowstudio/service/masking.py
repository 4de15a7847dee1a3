"""Replaces secrets, however a server spells them, in values that are about to be kept."""

import base64
import html
import json
import marshal
import re
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from flowstudio.blocks.web.headers import HIDDEN, hide_secret_headers

# Shorter secrets occur by chance, and masking them would garble ordinary data.
MIN_LENGTH = 4
# Shorter ones are masked only as a whole word, for the same reason.
MIN_LENGTH_WITHIN_WORDS = 8
# A server that runs for months would otherwise search each result for every token that has ever expired.
MAX_PASSING_SECRETS = 100


def _base64_cores(data: bytes) -> Iterator[str]:
    """The characters that depend on `data` alone, wherever it starts in a longer encoded text."""
    for shift, skip in enumerate((0, 2, 3)):
        core = base64.b64encode(bytes(shift) + data).decode()[skip : (shift + len(data)) * 4 // 3]
        yield core
        yield core.translate(str.maketrans("+/", "-_"))
        yield quote(core, safe="")


def spellings(secret: str) -> set[str]:
    # As this program sends it, and so as a server may wrap it once more, say in a redirect's address.
    sent = {secret, quote(secret, safe="/:"), quote_plus(secret), quote_plus(secret, safe="/?:@!$'()*,")}
    escaped = {*sent, *(json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False))}
    in_urls = {quote(form, safe=safe) for form in escaped for safe in ("", "/", "!'()*")}
    in_urls |= {form.replace("%20", "+") for form in in_urls}
    in_json = {json.dumps(form)[1:-1] for form in escaped}
    encoded = {core for form in escaped for core in _base64_cores(form.encode())}
    encoded.add(base64.b64encode(secret.encode()).decode())
    return {
        *escaped,
        *in_json,
        *(form.replace("/", "\\/") for form in in_json),
        *in_urls,
        *(re.sub("%..", lambda found: found[0].lower(), form) for form in in_urls),
        *(form for form in encoded if len(form) >= MIN_LENGTH_WITHIN_WORDS),
        repr(secret)[1:-1],
        html.escape(secret),
        html.escape(secret, quote=False),
    }


class Masker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._secrets: dict[str, set[str]] = {}  # with their spellings
        self._passing: dict[str, set[str]] = {}  # the one that was used last comes last
        self._forms: dict[bytes, set[str]] = {}  # by a piece that all of the set contain
        self._numbers: frozenset[int] = frozenset()

    def hide(self, secret: str) -> None:
        if len(secret) < MIN_LENGTH or secret in self._secrets:
            return
        with self._lock:
            self._secrets[secret] = spellings(secret)
            if secret.isdecimal() and MIN_LENGTH_WITHIN_WORDS <= len(secret) < 100:
                self._numbers |= {int(secret)}
            self._gather()

    def hide_while_in_use(self, secret: str) -> None:
        """For an access token. Call it at each use."""
        if len(secret) < MIN_LENGTH:
            return
        with self._lock:
            known = self._passing.pop(secret, None)
            self._passing[secret] = known or spellings(secret)
            if len(self._passing) > MAX_PASSING_SECRETS:
                del self._passing[next(iter(self._passing))]
            if not known:
                self._gather()

    def _gather(self) -> None:
        grouped: dict[bytes, set[str]] = {}
        for secret, forms in (self._secrets | self._passing).items():
            plain = max(re.findall("[A-Za-z0-9]*", secret), key=len)  # no escaping changes this piece
            for form in forms:
                piece = plain if len(plain) >= MIN_LENGTH and plain in form else form
                grouped.setdefault(piece.encode(), set()).add(form)
        self._forms = grouped

    def mask(self, value: Any) -> Any:
        """Never changes `value`. Auth and cookie headers under its `headers` are always masked."""
        if type(value) is dict and type(value.get("headers")) is dict:
            value = {**value, "headers": hide_secret_headers(value["headers"])}
        if not (forms := self._forms):
            return value
        try:
            # One pass in C, in which every string appears as UTF-8, spares most values a walk in Python.
            flat = marshal.dumps(value)
            found = [
                form
                for piece, alike in forms.items()
                if piece in flat
                for form in alike
                if form.encode() in flat
            ]
        except ValueError:
            found = [form for alike in forms.values() for form in alike]
        if not (found or self._numbers):
            return value
        return _replace(value, _pattern(found), self._numbers, {})


def _pattern(forms: list[str]) -> re.Pattern[str]:
    alternatives = (
        re.escape(form)
        if len(form) >= MIN_LENGTH_WITHIN_WORDS
        else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        for form in sorted(forms, key=len, reverse=True)
    )
    # The mark itself comes first, so that masking twice changes nothing.
    return re.compile("|".join((re.escape(HIDDEN), *alternatives)))


def _replace(value: Any, pattern: re.Pattern[str], numbers: frozenset[int], done: dict[int, Any]) -> Any:
    if isinstance(value, str):
        return pattern.sub(HIDDEN, value)
    if not isinstance(value, dict | list | tuple):
        return HIDDEN if type(value) is int and value in numbers else value
    if id(value) not in done:
        done[id(value)] = (
            {
                _replace(k, pattern, numbers, done): _replace(v, pattern, numbers, done)
                for k, v in value.items()
            }
            if isinstance(value, dict)
            else [_replace(item, pattern, numbers, done) for item in value]
        )
    return done[id(value)]
