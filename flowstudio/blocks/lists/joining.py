"""The block that joins two lists by a key."""

from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.items import ItemsConfig, as_objects, field_values
from flowstudio.blocks.limits import MAX_CELLS, MAX_ITEMS
from flowstudio.blocks.lists.shaping import list_block
from flowstudio.blocks.pacing import paced
from flowstudio.blocks.tables.grid import column_names
from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text
from flowstudio.graph.fields import Expression, Mark

Item = dict[str, Any]


class JoinConfig(ItemsConfig):
    key: Annotated[str, Mark.ESSENTIAL] = Field("", title="Key in the list", examples=["vendor_id"])
    other: Annotated[Expression, Mark.ESSENTIAL] = Field(
        "", title="Other list", examples=["steps.vendors.rows"]
    )
    other_key: str = Field(
        "", title="Key in the other list", description="Empty means the same name.", examples=["id"]
    )
    unmatched: Literal["keep", "drop", "only", "fail"] = Field(
        "keep", title="Items with no match", description="Those that are kept get null in the new fields."
    )
    several: Literal["fail", "first", "all"] = Field(
        "fail", title="Several matches", description="With All, an item is repeated for each match."
    )
    ignore_case: bool = False


def _keys(items: list[Item], name: str, field: str, ignore_case: bool, context: BlockContext) -> list[str]:
    """As text, since one table may have read an id as a number where the other kept it as text."""
    keys = [to_text(value).strip() for value in paced(field_values(items, name, field, context), context)]
    return [key.casefold() for key in keys] if ignore_case else keys


def _new_names(
    items: list[Item], others: list[Item], config: JoinConfig, context: BlockContext
) -> dict[str, str]:
    """What each field of the other list is called in the result; none replaces one of the item's own."""
    own = list({name: None for item in paced(items, context) for name in item})
    added = {name: None for other in paced(others, context) for name in other}
    if config.other_key.strip() in ("", config.key.strip()):
        added.pop(config.key.strip(), None)
    taken = set(own)
    numbered = column_names([*own, *added])[len(own) :]
    return {name: new if name in taken else name for name, new in zip(added, numbered, strict=True)}


@list_block(
    "list.join",
    title="Join",
    icon="merge",
    summary=lambda config: shorten(f"{config.other} on {config.key}") if config.other else "",
    keywords=("lookup", "vlookup", "merge", "match", "combine"),
)
def join(config: JoinConfig, context: BlockContext) -> list[Item]:
    """Adds to each item the fields of its match in another list. A second “name” becomes “name 2”."""
    items, others = as_objects(config.items, "items"), as_objects(config.other, "other")
    other_keys = _keys(
        others, config.other_key.strip() or config.key, "other_key", config.ignore_case, context
    )
    index: dict[str, list[Item]] = {}
    for key, other in paced(zip(other_keys, others, strict=True), context):
        if key:
            matches = index.setdefault(key, [])
            if not matches or config.several == "all" or (config.several == "fail" and other != matches[0]):
                matches.append(other)
    keys = _keys(items, config.key, "key", config.ignore_case, context)
    pairs = paced(zip(keys, items, strict=True), context)
    if config.unmatched == "only":
        return [item for key, item in pairs if key not in index]
    names = _new_names(items, others, config, context)
    count = sum(len(index.get(key, "?")) for key in keys) if config.several == "all" else len(items)
    if items and (count > MAX_ITEMS or count * (len(items[0]) + len(names)) > MAX_CELLS):
        limit = f"{MAX_ITEMS:,} items and {MAX_CELLS:,} values"
        raise BlockError(f"The join would give {count:,} items, and the limit is {limit}.", field="several")
    joined = []
    for number, (key, item) in enumerate(pairs, 1):
        matches = index.get(key) or ([{}] if config.unmatched == "keep" else [])
        if not matches and config.unmatched == "fail":
            raise BlockError(f"Item {number} has “{shorten(key)}”, which the other list lacks.", field="key")
        if len(matches) > 1 and config.several == "fail":
            raise BlockError(
                f"“{shorten(key)}” is in the other list {len(matches)} times, with different values. "
                "Remove the repeats, or choose under “Several matches”.",
                field="several",
            )
        for other in matches:
            joined.append(item | {new: other.get(name) for name, new in names.items()})
    return joined
