"""Blocks that parse and write JSON, YAML and XML."""

import functools
from typing import Annotated, Any

from pydantic import Field

from flowstudio.blocks.limits import MAX_YAML_CHARACTERS
from flowstudio.blocks.text import json_text, read_json, shorten, unfenced
from flowstudio.blocks.values.texts import FAMILY
from flowstudio.blocks.values.xml_values import read_xml, write_xml
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Expression, Mark, Text
from flowstudio.graph.json_text import UnreadableError

_format_block = functools.partial(block, family=FAMILY, pure=True, heavy=True)
_parser = functools.partial(_format_block, summary=lambda config: shorten(config.text))
_writer = functools.partial(_format_block, summary=lambda config: shorten(config.value))


class ParseConfig(ActionConfig):
    text: Annotated[Text, Mark.ESSENTIAL, Mark.TALL] = Field("", examples=["{{ steps.file.content }}"])


class WriteConfig(ActionConfig):
    value: Annotated[Expression, Mark.ESSENTIAL] = Field("", examples=["steps.table_read.rows"])


@_parser("json.parse", title="Parse JSON", icon="braces", keywords=("read", "decode"))
def parse_json(config: ParseConfig, context: BlockContext) -> Any:
    """Turns JSON text into a value. Long ids keep every digit."""
    try:
        return read_json(unfenced(config.text))
    except UnreadableError as error:
        raise BlockError(str(error), field="text") from error


class WriteJsonConfig(WriteConfig):
    indent: bool = Field(True, description="Spread it over lines, for people to read.")


@_writer("json.write", title="Write JSON", icon="braces", keywords=("stringify", "encode"))
def write_json(config: WriteJsonConfig, context: BlockContext) -> str:
    """Turns a value into JSON text."""
    return json_text(config.value, context, indent=config.indent)


class ParseYamlConfig(ParseConfig):
    several: Annotated[bool, Mark.ADVANCED] = Field(
        False, title="Several documents", description="Gives a list of the documents between --- lines."
    )


@_parser("yaml.parse", title="Parse YAML", icon="file-code", keywords=("read", "yml", "config"))
def parse_yaml(config: ParseYamlConfig, context: BlockContext) -> Any:
    """Turns YAML text into a value. `no`, `00123`, `12:30` and dates stay text."""
    from flowstudio.blocks.values.yaml_values import read_yaml

    documents = read_yaml(unfenced(config.text), context)
    if config.several:
        return documents
    if len(documents) > 1:
        raise BlockError(
            f"The YAML has {len(documents)} documents. Tick “Several documents”.", field="several"
        )
    return documents[0] if documents else None


@_writer("yaml.write", title="Write YAML", icon="file-code", keywords=("yml", "config"))
def write_yaml(config: WriteConfig, context: BlockContext) -> str:
    """Turns a value into YAML text."""
    from flowstudio.blocks.values.yaml_values import yaml_text

    json_text(config.value, context, indent=False, limit=MAX_YAML_CHARACTERS)
    return yaml_text(config.value, context)


class ParseXmlConfig(ParseConfig):
    lists: list[str] = Field(
        [],
        title="Always lists",
        description="Elements that should be a list even when there is only one.",
        examples=["item"],
    )


@_parser("xml.parse", title="Parse XML", icon="code-xml", keywords=("read", "soap"))
def parse_xml(config: ParseXmlConfig, context: BlockContext) -> dict[str, Any]:
    """Turns XML into objects, with attributes as `@name`, text beside them as `#text`, repeats as lists."""
    return read_xml(unfenced(config.text), {name.strip() for name in config.lists}, context)


class WriteXmlConfig(WriteConfig):
    root: str = Field(
        "",
        title="Outer element",
        description="Empty uses the value's only field, or else root.",
        examples=["orders"],
    )


@_writer("xml.write", title="Write XML", icon="code-xml", keywords=("soap",))
def to_xml(config: WriteXmlConfig, context: BlockContext) -> str:
    """Turns a value into XML text. Fields named `@name` become attributes, and `#text` the text."""
    json_text(config.value, context, indent=False)
    return write_xml(config.value, config.root.strip(), context)
