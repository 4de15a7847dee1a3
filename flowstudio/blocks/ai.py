"""Asks a language model, through any endpoint that speaks OpenAI's chat protocol."""

import asyncio
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from flowstudio.blocks.connection_kinds import web_connections
from flowstudio.blocks.network import preload
from flowstudio.blocks.text import read_json, shorten
from flowstudio.blocks.web.config import MoreConnections, WebConnection
from flowstudio.engine.context import BlockContext
from flowstudio.engine.declare import block
from flowstudio.engine.host import BlockError
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import UNFILLED_IS_NONE, Json, Mark, ShownWhen, Text, Url
from flowstudio.graph.json_text import UnreadableError

# A local model can take minutes, but one that hangs must not hold its run for ever.
DEFAULT_SECONDS = 600

_ENDPOINT = "/chat/completions"
# Local models often think aloud first, and fence their JSON.
_WRAPPING = re.compile(r"\A\s*(<think>.*?</think>\s*)?(```(json)?)?|```\s*\Z", re.DOTALL)


class ChatConfig(ActionConfig):
    url: Annotated[Url, Mark.ESSENTIAL] = Field(
        "",
        title="Endpoint",
        description="The base address of an OpenAI-compatible API, on this computer or elsewhere.",
        examples=["http://localhost:11434/v1"],
    )
    connection: WebConnection = Field("", title="API key", description="A local model needs none.")
    model: Annotated[Text, Mark.ESSENTIAL] = Field("", examples=["llama3.2"])
    instructions: Annotated[Text, Mark.TALL] = Field("", examples=["You sort support mail."])
    prompt: Annotated[Text, Mark.TALL, Mark.ESSENTIAL] = Field("", examples=["Summarize: {{ input.text }}"])
    answer: Literal["text", "json"] = Field("text", title="Answer as")
    json_schema: Annotated[Json, UNFILLED_IS_NONE, ShownWhen("answer", "json")] = Field(
        None, title="JSON Schema", description="The step fails if the answer does not fit it."
    )
    temperature: Annotated[Annotated[float, Field(ge=0, le=2)] | None, UNFILLED_IS_NONE, Mark.ADVANCED] = None
    options: Annotated[dict[str, Any], Mark.ADVANCED] = Field(
        {}, title="More parameters", description="Sent as they are, such as max_tokens."
    )
    more_connections: MoreConnections = []


def _schema_problems(config: ChatConfig) -> Iterator[str]:
    if config.answer == "json" and config.json_schema is not None:
        from jsonschema import Draft202012Validator, SchemaError

        try:
            Draft202012Validator.check_schema(config.json_schema)
        except SchemaError as error:
            yield f"The JSON Schema is wrong at {error.json_path}: {shorten(error.message, 200)}"


def _payload(config: ChatConfig) -> dict[str, Any]:
    payload: dict[str, Any] = {"model": config.model.strip(), **config.options, "stream": False}
    instructions = config.instructions
    if config.answer == "json":
        instructions += "\n\nAnswer with JSON only."
        payload["response_format"] = {"type": "json_object"}
        if (schema := config.json_schema) is not None:
            instructions += f" It must fit this JSON Schema: {json.dumps(schema)}"
            named = {"name": "answer", "schema": schema}
            payload["response_format"] = {"type": "json_schema", "json_schema": named}
    if config.temperature is not None:
        payload["temperature"] = config.temperature
    turns = (("system", instructions.strip()), ("user", config.prompt))
    return {**payload, "messages": [{"role": role, "content": text} for role, text in turns if text]}


def _read(reply: Any, config: ChatConfig) -> dict[str, Any]:
    match reply:
        case {"choices": [{"message": {"refusal": str(refusal)}}, *_]} if refusal:
            raise BlockError(f"The model refused: {shorten(refusal, 300)}")
        case {"choices": [{"finish_reason": "length" | "content_filter" as reason}, *_]}:
            cause = "its limit on tokens" if reason == "length" else "a content filter"
            raise BlockError(f"The model's answer was cut off by {cause}.", field="options")
        case {"choices": [{"message": {"content": str(text)}}, *_]}:
            result = {"text": text, "model": reply.get("model", config.model), "usage": reply.get("usage")}
            return (
                {**result, "json": _checked(text, config.json_schema)} if config.answer == "json" else result
            )
    raise BlockError(f"The endpoint sent no chat answer: {shorten(json.dumps(reply), 300)}", field="url")


def _checked(text: str, schema: Any) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    try:
        value = read_json(_WRAPPING.sub("", text))
    except UnreadableError:
        raise BlockError(
            f"The model did not answer with JSON: {shorten(text, 200)}", field="answer"
        ) from None
    # With a registry of its own, the validator fetches no $ref from the network.
    validator = Draft202012Validator(True if schema is None else schema, registry=Registry())
    if error := best_match(validator.iter_errors(value)):
        problem = f"at {error.json_path}: {shorten(error.message, 300)}"
        raise BlockError(f"The model's answer does not fit the schema {problem}", field="json_schema")
    return value


@block(
    "ai.chat",
    title="Ask AI",
    family="AI",
    icon="bot",
    summary=lambda config: shorten(": ".join(filter(None, (config.model, config.prompt)))),
    check=_schema_problems,
    access=("network",),
    keywords=("llm", "openai", "ollama", "chat", "gpt", "chatgpt", "prompt", "classify", "summarize"),
)
async def chat(config: ChatConfig, context: BlockContext) -> dict[str, Any]:
    """Asks a language model. The result has `text`, `usage` and, for a JSON answer, `json`."""
    await preload("flowstudio.blocks.web.client")
    from flowstudio.blocks.web.client import open_client, seconds_for
    from flowstudio.blocks.web.messages import Request, parse_url

    if not config.prompt.strip():
        raise BlockError("The prompt came out empty.", field="prompt")
    base = parse_url(config.url)
    path = base.raw_path.rstrip("/").removesuffix(_ENDPOINT) + _ENDPOINT
    url = base.with_path(path, encoded=True, keep_query=True)
    body = await asyncio.to_thread(lambda: json.dumps(_payload(config)).encode())
    connections = await web_connections(context, config.connection, *config.more_connections)
    async with open_client(context.host, connections, seconds=seconds_for(config, DEFAULT_SECONDS)) as web:
        response = await web.fetch(Request("POST", url, {"Content-Type": "application/json"}, body))
    return await asyncio.to_thread(lambda: _read(context.host.mask(response.json()), config))
