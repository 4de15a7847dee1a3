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

    if (data.count("<") if isinstance(data, str) else data.count(b"<")) > 2 * MAX_ITEMS:
        raise BlockError(f"The XML has more than the limit of {2 * MAX_ITEMS:,} tags.")
    builder = TreeBuilder()
    parser = expat.ParserCreate(namespace_separator="}" if namespaces else None)
    depth = 0

    def refuse(problem: str) -> BlockError:
        return BlockError(f"Line {parser.CurrentLineNumber + blank_lines} of the XML {problem}.")

    def qualified(name: str) -> str:
        return f"{{{name}" if "}" in name else name

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH // 2:  # as a value, each level can be a list and an object
            raise refuse(f"is nested more than {MAX_DEPTH // 2} levels deep")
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
