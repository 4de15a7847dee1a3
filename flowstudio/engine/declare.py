"""The decorator that turns a typed function into a block. Built-in blocks and users' own both use it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import BaseModel, create_model

from flowstudio.graph.catalog import CATALOG, Block
from flowstudio.graph.configs import ActionConfig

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
                **traits,
            )
        )
        return run

    return register


def _as_action_config(block_type: str, model: type[BaseModel]) -> type[ActionConfig]:
    required = [name for name, info in model.model_fields.items() if info.is_required()]
    if required:
        raise TypeError(
            f"Block {block_type!r} needs a default for {', '.join(required)}, so that a new node saves."
        )
    if issubclass(model, ActionConfig):
        return model
    bases: Any = (model, ActionConfig)
    return cast(type[ActionConfig], create_model(model.__name__, __base__=bases))
