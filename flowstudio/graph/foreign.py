"""Recognises other tools' flow files, so that a person is told whose they are."""

from typing import Any

from flowstudio.graph.json_text import UnreadableError


def refuse_foreign(data: Any) -> None:
    for tool, recognises in (("an n8n workflow", _is_n8n), ("a Node-RED flow", _is_node_red)):
        if recognises(data):
            raise UnreadableError(f"This is {tool}. Flow Studio has a different format and cannot open it.")


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _is_n8n(data: Any) -> bool:
    return any(
        "edges" not in workflow
        and "nodes" in workflow
        and (
            isinstance(workflow.get("connections"), dict)
            or any("n8n-nodes-" in str(node.get("type")) for node in _objects(workflow["nodes"]))
        )
        for workflow in _objects(data if isinstance(data, list) else [data])
    )


def _is_node_red(data: Any) -> bool:
    if isinstance(data, dict):  # as its admin API gives all flows, or one
        data = data.get("flows", None if "edges" in data else data.get("nodes"))
    return any("id" in node and ("wires" in node or node.get("type") == "tab") for node in _objects(data))
