"""The decorator that turns a typed function into a block. Built-in blocks and users' own both use it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ValidationError, create_model

from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Kind, Mark

Run = TypeVar("Run", bound=Callable[..., Any])


@dataclass(frozen=True)
class Routed:
    """Returned by a block to leave by one of its own outlets."""

    outlet: str
    value: Any = None


def block(
    block_type: str, *, title: str = "", family: str = "My blocks", icon: str = "box", **traits: Any
) -> Callable[[Run], Run]:
    """Registers `run(config, context)`, plain or async. Its docstring describes the block.

    The annotation of `config` is the pydantic model that the inspector is generated from. The function
    receives it with its templates and expressions resolved. `traits` are the other fields of `Block`.
    """

    def register(run: Run) -> Run:
        parameters = list(inspect.signature(run).parameters)
        model = get_type_hints(run).get(parameters[0]) if len(parameters) == 2 else None
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise TypeError(
                f"Block {block_type!r} must take (config, context), with a pydantic model as config's type."
            )
        CATALOG.register(
            Block(
                type=block_type,
                title=title or run.__name__.replace("_", " ").capitalize(),
                family=family,
                icon=icon,
                description=" ".join((inspect.getdoc(run) or "").partition("\n\n")[0].split()),
                config=_as_action_config(block_type, model),
                run=run,
                **(traits if is_built_in(run) else _contained(block_type, traits)),
            )
        )
        return run

    return register


def is_built_in(run: Callable[..., Any]) -> bool:
    return run.__module__.startswith("flowstudio.blocks.")


def _contained(block_type: str, traits: dict[str, Any]) -> dict[str, Any]:
    """The canvas and validation call these on every edit, and must outlive a mistake in them."""

    def summary(config: Any) -> str:
        try:
            return str(traits["summary"](config))
        except Exception as error:
            return f"Its summary failed: {error!r}"

    def check(config: Any) -> list[str]:
        try:
            return [str(problem) for problem in traits["check"](config)]
        except Exception as error:
            return [f"The check of block {block_type!r} failed: {error!r}"]

    guards = {"summary": summary, "check": check}
    return {name: guards.get(name, trait) for name, trait in traits.items()}


def _as_action_config(block_type: str, model: type[BaseModel]) -> type[ActionConfig]:
    """In a plain pydantic model, text is a template, and text without a default is essential."""
    fields: dict[str, Any] = {}
    for name, info in model.model_fields.items():
        if issubclass(model, ActionConfig) or info.annotation is not str:
            if info.is_required():
                raise TypeError(f"Block {block_type!r} needs a default for {name}, so that a new node saves.")
        elif info.is_required():
            fields[name] = (Annotated[str, Kind.TEXT, info, Mark.ESSENTIAL], "")
        else:
            fields[name] = (Annotated[str, Kind.TEXT, info], info.default)
    if issubclass(model, ActionConfig):
        return model
    if taken := model.model_fields.keys() & ActionConfig.model_fields.keys():
        raise TypeError(f"Block {block_type!r} cannot have a field {min(taken)}: every action has that one.")
    bases: Any = (model, ActionConfig)
    combined = cast(type[ActionConfig], create_model(model.__name__, __base__=bases, **fields))
    try:
        combined.model_validate(combined().model_dump())
    except ValidationError as error:
        raise TypeError(
            f"Block {block_type!r} must accept its own defaults, or a new node breaks: {error}"
        ) from None
    return combined
