"""Blocks that make text: from a template, at random, or as a hash."""

import base64
import hashlib
import secrets
import uuid
from typing import Annotated, Literal

from pydantic import Field

from flowstudio.blocks.text import shorten
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Mark, ShownWhen, Text

FAMILY = "Values"
_ALPHABETS = {"letters_and_digits": "abcdefghijklmnopqrstuvwxyz0123456789", "digits": "0123456789"}


class TemplateConfig(ActionConfig):
    text: Annotated[Text, Mark.TALL] = Field("", examples=["Dear {{ input.name }},"])


@block(
    "text.template",
    title="Template",
    family=FAMILY,
    icon="text-cursor-input",
    summary=lambda config: shorten(config.text),
    pure=True,
    keywords=("text", "string", "compose", "format"),
)
def template(config: TemplateConfig, context: BlockContext) -> str:
    """Fills values into a text."""
    return config.text


class RandomIdConfig(ActionConfig):
    kind: Literal["uuid", "letters_and_digits", "digits"] = "uuid"
    length: Annotated[int, ShownWhen("kind", *_ALPHABETS)] = Field(12, ge=1, le=256)


@block(
    "random.id",
    title="Random id",
    harmless=True,
    family=FAMILY,
    icon="dices",
    summary=lambda config: (
        "UUID" if config.kind == "uuid" else f"{config.length} {config.kind}".replace("_", " ")
    ),
    keywords=("uuid", "guid", "token", "unique", "code"),
)
async def random_id(config: RandomIdConfig, context: BlockContext) -> str:
    """Makes an id that nobody can guess. A resumed run keeps the one it had."""
    if config.kind == "uuid":
        return str(uuid.uuid4())
    return "".join(secrets.choice(_ALPHABETS[config.kind]) for _ in range(config.length))


class HashConfig(ActionConfig):
    text: Text = Field(
        "", description="Lists and objects count as their JSON.", examples=["{{ input.email }}"]
    )
    algorithm: Literal["sha256", "sha512", "sha1", "md5"] = "sha256"
    encoding: Literal["hex", "base64"] = Field("hex", title="Write as")


@block(
    "text.hash",
    title="Hash",
    family=FAMILY,
    icon="hash",
    summary=lambda config: shorten(f"{config.algorithm} {config.text}"),
    pure=True,
    heavy=True,
    keywords=("sha", "md5", "checksum", "digest", "fingerprint"),
)
def hash_text(config: HashConfig, context: BlockContext) -> str:
    """Gives a short fingerprint of a text, which is the same whenever the text is."""
    digest = hashlib.new(config.algorithm, config.text.encode(), usedforsecurity=False).digest()
    return digest.hex() if config.encoding == "hex" else base64.b64encode(digest).decode()
