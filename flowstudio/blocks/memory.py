"""Blocks that remember things from one run of a flow to the next."""

import asyncio
import hashlib
import json
from typing import Annotated, Any

from pydantic import Field

from flowstudio.blocks.items import ItemsConfig, as_list, field_values
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, Mark, Text

FAMILY = "Memory"


class NamedConfig(ActionConfig):
    name: Annotated[Text, Mark.ESSENTIAL] = Field(
        "", description="Each flow has a memory of its own.", examples=["last_price"]
    )


def _name(config: NamedConfig) -> str:
    if not config.name.strip():
        raise BlockError("The name came out empty.", field="name")
    return config.name.strip()


class GetConfig(NamedConfig):
    default: Expression = Field("", title="If nothing is remembered", examples=["0"])


@block(
    "memory.get",
    title="Recall",
    harmless=True,
    family=FAMILY,
    icon="brain",
    starter={"output_key": "recalled"},
    summary=lambda config: shorten(config.name),
    keywords=("memory", "get", "state", "previous", "load"),
)
async def recall(config: GetConfig, context: BlockContext) -> Any:
    """Gives the value that this flow last remembered under a name."""
    value = await context.host.memory_get(_name(config))
    return config.default if value is None else value


class SetConfig(NamedConfig):
    value: Annotated[Expression, Mark.ESSENTIAL] = Field(
        "", description="null forgets it.", examples=["steps.page.price"]
    )


@block(
    "memory.set",
    title="Remember",
    family=FAMILY,
    icon="save",
    starter={"output_key": "remembered"},
    summary=lambda config: shorten(f"{config.name} = {config.value}") if config.name else "",
    keywords=("memory", "set", "state", "store", "counter"),
)
async def remember(config: SetConfig, context: BlockContext) -> Any:
    """Keeps a value for later runs of this flow."""
    await context.host.memory_set(context, _name(config), config.value)
    return config.value


class OnlyNewConfig(ItemsConfig):
    by: list[str] = Field(
        [],
        title="Compare fields",
        description="Empty compares whole items, so one that changed is new again.",
        examples=["id"],
    )
    name: Annotated[Text, Mark.ADVANCED] = Field(
        "",
        title="Memory name",
        description="Empty means this block's own. A new name starts afresh.",
        examples=["articles"],
    )


def _by_key(config: OnlyNewConfig, context: BlockContext) -> dict[str, Any]:
    items = as_list(config.items, "items")
    columns = [field_values(items, name, "by", context) for name in config.by if name.strip()]
    found: dict[str, Any] = {}
    for item, *values in paced(zip(items, *columns, strict=True), context):
        # As text, since an id may be a number in one file and text in the next.
        texts = [value if isinstance(value, dict | list) else to_text(value) for value in values]
        key = json.dumps(texts if any(texts) else item, sort_keys=True)
        found.setdefault(hashlib.sha256(key.encode()).hexdigest()[:32], item)
    return found


@block(
    "memory.only_new",
    title="Only new items",
    per_run=True,
    family=FAMILY,
    icon="sparkles",
    summary=lambda config: shorten(" by ".join(filter(None, (config.items, ", ".join(config.by))))),
    keywords=("memory", "seen", "unseen", "dedupe", "changes", "poll"),
)
async def only_new(config: OnlyNewConfig, context: BlockContext) -> list[Any]:
    """Keeps the items that no earlier run has seen. They count as seen only once this run completes."""
    items = await asyncio.to_thread(_by_key, config, context)
    new = set(await context.host.unseen(context, config.name.strip() or context.node_id, list(items)))
    return [item for key, item in items.items() if key in new]
