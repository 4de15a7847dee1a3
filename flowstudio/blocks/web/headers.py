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


@functools.lru_cache(maxsize=1024)
def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name.strip().lower().replace("_", "-")))


def hide_secret_headers(headers: dict[str, Any]) -> dict[str, Any]:
    return {name: HIDDEN if is_secret_header(str(name)) else value for name, value in headers.items()}
