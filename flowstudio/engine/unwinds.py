"""The ways in which control leaves a body early. Each passes outwards until a frame's owner takes it."""

from typing import Any

from flowstudio.engine.errors import FlowError


class Unwind(Exception):
    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError


class Failure(Unwind):
    def __init__(self, error: FlowError) -> None:
        self.error = error

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "error", "error": self.error.to_dict()}


class Jump(Unwind):
    def __init__(self, kind: str, loop: str) -> None:
        self.kind = kind  # break or continue
        self.loop = loop

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "loop": self.loop}


class Finish(Unwind):
    def __init__(self, tag: str, output: list[Any]) -> None:
        self.tag = tag
        self.output = output  # one value, or none to use the finished flow's own output

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "finish", "tag": self.tag, "output": self.output}


def unwind_from_dict(data: dict[str, Any] | None) -> Unwind | None:
    if data is None:
        return None
    if data["kind"] == "error":
        return Failure(FlowError.from_dict(data["error"]))
    if data["kind"] == "finish":
        return Finish(data["tag"], data["output"])
    return Jump(data["kind"], data["loop"])
