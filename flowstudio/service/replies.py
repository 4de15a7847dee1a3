"""What a webhook's sender is told."""

import json
from dataclasses import dataclass, field
from typing import Any

_FRAMING_HEADERS = ("content-length", "transfer-encoding", "connection")


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any = None  # text is sent as it is, and any other value as JSON
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> tuple[dict[str, str], bytes]:
        headers = {
            name.title(): text for name, text in self.headers.items() if name.lower() not in _FRAMING_HEADERS
        }
        if self.body is None:
            return headers, b""
        if isinstance(self.body, str):
            kind, text = "text/plain", self.body
        else:
            kind, text = "application/json", json.dumps(self.body)
        return {"Content-Type": f"{kind}; charset=utf-8", **headers}, text.encode(errors="replace")


class Refused(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.reply = Reply(status, {"error": message}, headers or {})


def accepted(run_id: str) -> Reply:
    return Reply(202, {"run_id": run_id})


def reply_without_respond(run_id: str, status: str) -> Reply:
    """For a run that stopped before it reached a Respond block. Its error is not the sender's to read."""
    if status == "completed":
        return Reply(204)
    if status == "suspended":
        return accepted(run_id)
    return Reply(500, {"error": f"The run ended as {status}.", "run_id": run_id})
