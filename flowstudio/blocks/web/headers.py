"""Which headers carry credentials."""

import functools
import re
from typing import Any

HIDDEN = "[secret]"

_SECRET_HEADER = re.compile(
    r"authorization|cookie|(api|access|auth|app|application|subscription|functions|license|master)-?key$"
    r"|(?<!page-)(?<!next-)(?<!continuation-)(?<!cursor-)(?<!sync-)(?<![cx]srf-)\btoken$"
    r"|(api|access|auth)token|secret|password|^(x-)?auth(entication)?$"
)
# Such names also go with ordinary values, so the value has to look like a key as well.
_HINTING_NAME = re.compile(r"(key|token|auth|jwt|credentials?|session(-?id)?|\bpat)(-v?[0-9]+)?$")
_ORDINARY_NAME = re.compile(
    r"idempoten|dedup|request|correlation|trace|cache|partition|routing|object|project|websocket|public"
    r"|page|next|continuation|cursor|sync|[cx]srf"
)
# As a secret, such a value would be masked wherever it appears in the flow's data.
_SWITCH = re.compile(r"true|false|yes|no|on|off|[0-9]{1,3}", re.I)
_GENERATED = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+/=.:~-]{16,}", re.ASCII)
# A scheme with its credential, a JSON Web Token, or a key that says what it is.
_CREDENTIAL = re.compile(
    r"(?i:bearer|basic|token) +(?=.*[0-9=])[\w+/=.~-]{12,}|eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+"
    r"|([sr]k[-_]|gh[opsu]_|github_pat_|glpat-|xox[abp]-|shpat_)(?=.*[0-9])[\w-]{20,}",
    re.ASCII,
)


@functools.lru_cache(maxsize=1024)
def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name.strip().lower().replace("_", "-")))


def looks_like_credential(name: str, value: str) -> bool:
    """A guess, for a request's header whose name alone does not tell."""
    name = name.strip().lower().replace("_", "-")
    if _ORDINARY_NAME.search(name):
        return False
    is_phrase = name.endswith(("passphrase", "passwd", "-pass", "pwd")) and not _SWITCH.fullmatch(value)
    return bool(
        is_phrase
        or _CREDENTIAL.fullmatch(value)
        or (_HINTING_NAME.search(name) and _GENERATED.fullmatch(value))
    )


def hide_secret_headers(headers: dict[str, Any]) -> dict[str, Any]:
    return {name: HIDDEN if is_secret_header(str(name)) else value for name, value in headers.items()}
