"""The one XML reader. It expands no entities and fetches nothing."""

from typing import TYPE_CHECKING

from flowstudio.blocks.limits import MAX_DEPTH, MAX_ITEMS
from flowstudio.engine.host import BlockError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


def parse_xml(data: bytes | str, *, namespaces: bool = True) -> "Element":
    """Names are `{uri}name` as in ElementTree or, without `namespaces`, as written: `prefix:name`."""
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    builder = TreeBuilder()
    parser = expat.ParserCreate(namespace_separator="}" if namespaces else None)
    depth = count = 0

    def refuse(problem: str) -> BlockError:
        return BlockError(f"Line {parser.CurrentLineNumber + blank_lines} of the XML {problem}.")

    def qualified(name: str) -> str:
        return f"{{{name}" if "}" in name else name

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MAX_DEPTH // 2 or count > MAX_ITEMS:
            raise refuse(f"is past the limit of {MAX_DEPTH // 2} levels or {MAX_ITEMS:,} elements")
        builder.start(qualified(tag), {qualified(name): value for name, value in attributes.items()})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(qualified(tag))

    def entity(name: str, *_: object) -> None:
        raise refuse(f"has an entity of its own, “{name}”. Those are refused, as they can grow without bound")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = entity
    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults would be copied into every element
    document = data.lstrip("\ufeff \t\r\n") if isinstance(data, str) else data.lstrip()
    skipped = data[: len(data) - len(document)]
    blank_lines = (skipped if isinstance(skipped, str) else skipped.decode()).count("\n")
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        raise refuse(
            f"cannot be read at column {error.offset + 1}: {expat.ErrorString(error.code)}"
        ) from None
    except (ValueError, LookupError) as error:
        raise refuse(f"names an encoding that cannot be read: {error}") from None
    return builder.close()
