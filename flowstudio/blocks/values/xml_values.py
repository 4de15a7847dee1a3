"""Between XML and JSON values."""

import re
from typing import TYPE_CHECKING, Any

from flowstudio.blocks.pacing import check_stop
from flowstudio.blocks.text import shorten
from flowstudio.blocks.xml_text import parse_xml
from flowstudio.engine.context import BlockContext
from flowstudio.engine.host import BlockError
from flowstudio.expressions import to_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_NAME = re.compile(r"[^\W\d][\w.-]*(:[^\W\d][\w.-]*)?")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_xml(text: str, lists: set[str], context: BlockContext) -> dict[str, Any]:
    def value_of(element: "Element") -> Any:
        check_stop(context)
        value: dict[str, Any] = {f"@{name}": text for name, text in element.attrib.items()}
        for child in element:
            if child.tag in lists or isinstance(value.get(child.tag), list):
                value.setdefault(child.tag, []).append(value_of(child))
            elif child.tag in value:
                value[child.tag] = [value[child.tag], value_of(child)]
            else:
                value[child.tag] = value_of(child)
        own_text = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
        # Of `a <b>bold</b> word`, the whole sentence. At every level, that would copy the text many times.
        is_sentence = own_text and not any(map(len, element))
        text = "".join(element.itertext()).strip() if is_sentence else own_text
        if not value:
            return text or None
        return value | {"#text": text} if text else value

    try:
        root = parse_xml(text, namespaces=False)
    except BlockError as error:
        raise BlockError(str(error), field="text") from error
    return {root.tag: value_of(root)}


def _name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BlockError(f"“{shorten(name)}” cannot be a name in XML. Rename it with Map.", field="value")
    return name


def _text(value: Any) -> str:
    text = to_text(value)
    if found := _FORBIDDEN.search(text):
        raise BlockError(f"XML cannot hold the character U+{ord(found[0]):04X}.", field="value")
    return text


def write_xml(value: Any, root: str, context: BlockContext) -> str:
    from xml.etree.ElementTree import Element, indent, tostring

    def element_of(tag: str, value: Any) -> Element:
        check_stop(context)
        element = Element(_name(tag))
        fields = value if isinstance(value, dict) else {"item" if isinstance(value, list) else "#text": value}
        for name, inner in fields.items():
            if name == "#text":
                element.text = _text(inner)
            elif name.startswith("@"):
                element.set(_name(name[1:]), _text(inner))
            else:
                element.extend(
                    [element_of(name, one) for one in (inner if isinstance(inner, list) else [inner])]
                )
        return element

    if not root and isinstance(value, dict) and len(value) == 1:
        ((name, inner),) = value.items()
        if _NAME.fullmatch(name) and not isinstance(inner, list):
            root, value = name, inner
    tree = element_of(root or "root", value)
    indent(tree)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(tree, encoding="unicode")}\n'
