"""The flow document: nodes, edges and nothing else."""

import functools
import operator
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    SerializeAsAny,
    Tag,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_serializer,
)
from pydantic_core import CoreSchema

from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.configs import (
    ActionConfig,
    AssignConfig,
    FinishConfig,
    IfConfig,
    JumpConfig,
    LoopConfig,
    NodeConfig,
    NoteConfig,
    OutputKey,
    ParallelConfig,
    StepConfig,
    TriggerConfig,
    TryConfig,
)
from flowstudio.graph.fields import Expressions, Kind, Mark
from flowstudio.graph.values import Value, remembered


class Position(Value):
    x: int | float = 0
    y: int | float = 0


class BaseNode(Value):
    id: str
    type: str
    position: Position = Field(default_factory=Position)


class TriggerNode(BaseNode):
    type: Literal["trigger"]
    config: TriggerConfig = Field(default_factory=TriggerConfig)


class AssignNode(BaseNode):
    type: Literal["assign"]
    config: AssignConfig = Field(default_factory=AssignConfig)


class IfNode(BaseNode):
    type: Literal["if"]
    config: IfConfig = Field(default_factory=IfConfig)


class LoopNode(BaseNode):
    type: Literal["loop"]
    config: LoopConfig = Field(default_factory=LoopConfig)


class ParallelNode(BaseNode):
    type: Literal["parallel"]
    config: ParallelConfig = Field(default_factory=ParallelConfig)


class TryNode(BaseNode):
    type: Literal["try"]
    config: TryConfig = Field(default_factory=TryConfig)


class FinishNode(BaseNode):
    type: Literal["finish"]
    config: FinishConfig = Field(default_factory=FinishConfig)


class JumpNode(BaseNode):
    type: Literal["break", "continue"]
    config: JumpConfig = Field(default_factory=JumpConfig)


class GroupConfig(NodeConfig):
    graph: Annotated["FlowGraph", BeforeValidator(lambda raw: {} if raw is None else raw), Kind.GRAPH] = (
        Field(default_factory=lambda: FlowGraph())
    )


class GroupNode(BaseNode):
    type: Literal["flow.call"]
    config: GroupConfig = Field(default_factory=GroupConfig)


class SubflowConfig(NodeConfig):
    flow: Annotated[str, Kind.FLOW] = Field("", description="Another flow, run as a function.")
    graph: Annotated["FlowGraph | None", Kind.GRAPH] = None
    input: Annotated[Expressions, Mark.TALL] = Field(None, description="Empty means this flow's own input.")
    output_key: OutputKey = ""


class SubflowNode(BaseNode):
    type: Literal["subflow"]
    config: SubflowConfig = Field(default_factory=SubflowConfig)


class StepNode(BaseNode):
    type: Literal["step"]
    config: StepConfig = Field(default_factory=StepConfig)


class NoteNode(BaseNode):
    type: Literal["note"]
    config: NoteConfig = Field(default_factory=NoteConfig)


class ActionNode(BaseNode):
    """A block from the catalog, whose declaration supplies the config's model."""

    config: SerializeAsAny[ActionConfig] = Field(default_factory=dict, validate_default=True)

    @field_validator("config", mode="before")
    @classmethod
    def _read_as_the_blocks_config(cls, raw: Any, info: ValidationInfo) -> Any:
        return CATALOG[info.data["type"]].config.model_validate(raw)


def with_data_as_config(node: dict[str, Any]) -> dict[str, Any]:
    """React Flow keeps a node's settings in `data`, either directly or beside its label."""
    if node.get("config") is not None:
        return node
    node = dict(node)
    data = dict(node.pop("data")) if isinstance(node.get("data"), dict) else {}
    # A registered step has a `config` of its own.
    if isinstance(data.get("config"), dict) and "step" not in data:
        data.update(data.pop("config"))
    return {**node, "config": data}


class PlaceholderNode(BaseNode):
    """A node that this version cannot read. It can be moved and wired, and saves as it was written."""

    raw: dict[str, Any]
    problem: str

    @property
    def config(self) -> NodeConfig:
        written = with_data_as_config(self.raw)["config"]
        label = written.get("label") if isinstance(written, dict) else None
        return NodeConfig(label=label if isinstance(label, str) else "")

    @model_serializer
    def _as_written(self) -> dict[str, Any]:
        return {**self.raw, "id": self.id, "position": self.position.model_dump()}


ControlNode = (
    TriggerNode
    | AssignNode
    | IfNode
    | LoopNode
    | ParallelNode
    | TryNode
    | FinishNode
    | JumpNode
    | GroupNode
    | SubflowNode
    | StepNode
    | NoteNode
)
FlowNode = ControlNode | ActionNode | PlaceholderNode

_CONTROL_CLASSES: dict[str, type[BaseNode]] = {
    node_type: node_class
    for node_class in get_args(ControlNode)
    for node_type in get_args(node_class.model_fields["type"].annotation)
}
CONTROL_TYPES = frozenset(_CONTROL_CLASSES)


def _arm(raw: Any) -> str | None:
    if isinstance(raw, BaseNode):
        return type(raw).__name__
    node_type = raw.get("type") if isinstance(raw, dict) else None
    if not isinstance(node_type, str):
        return None
    if node_type in _CONTROL_CLASSES:
        return _CONTROL_CLASSES[node_type].__name__
    return ActionNode.__name__ if CATALOG.get(node_type) else None


def _read_or_keep(raw: Any, read: ValidatorFunctionWrapHandler) -> Any:
    """One unreadable node must not cost the author the rest of the graph."""
    try:
        return read(raw)
    except ValidationError as error:
        if not isinstance(raw, dict):
            raise ValueError("a node must be an object") from None
        node_type = raw.get("type")
        if _arm(raw) is None:
            problem = f"There is no block of type {node_type!r}." if node_type else "The node has no type."
        else:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}"
        return PlaceholderNode.model_validate(
            {
                **{key: raw[key] for key in ("id", "position") if key in raw},
                "type": node_type if isinstance(node_type, str) else "",
                "raw": raw,
                "problem": problem,
            }
        )


def _tagged_union(union: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
    arms: Any = tuple(Annotated[arm, Tag(arm.__name__)] for arm in get_args(union))
    return handler.generate_schema(Annotated[functools.reduce(operator.or_, arms), Discriminator(_arm)])


StoredNode = Annotated[FlowNode, GetPydanticSchema(_tagged_union), WrapValidator(_read_or_keep)]


class FlowEdge(Value):
    id: str
    source: str
    target: str
    branch: Annotated[str | None, BeforeValidator(lambda raw: None if raw in ("default", "") else raw)] = None


class FlowGraph(Value):
    nodes: list[StoredNode] = []
    edges: list[FlowEdge] = []


@remembered
def nodes_by_id(graph: FlowGraph) -> dict[str, FlowNode]:
    return {node.id: node for node in graph.nodes}


@remembered
def edges_by_source(graph: FlowGraph) -> dict[str, list[FlowEdge]]:
    buckets: dict[str, list[FlowEdge]] = {}
    for edge in graph.edges:
        buckets.setdefault(edge.source, []).append(edge)
    return buckets
