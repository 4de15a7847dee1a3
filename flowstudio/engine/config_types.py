"""The shapes of engine configs, for type checkers. `validate_flow` checks the same at run time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NotRequired, Protocol, TypedDict, Union


class RetryConfig(TypedDict):
    attempts: int
    delay: NotRequired[float]
    backoff: NotRequired[Literal["fixed", "linear", "exponential"]]


class StepNodeConfig(TypedDict):
    step: str
    id: NotRequired[str]
    input: NotRequired[Any]
    config: NotRequired[Any]
    timeout: NotRequired[float]
    retry: NotRequired[RetryConfig]
    onError: NotRequired[Literal["fail", "skip"]]


class IfArm(TypedDict):
    when: str
    flow: "Nodes"


# The functional form, where a key is a Python keyword.
IfNodeConfig = TypedDict("IfNodeConfig", {"if": Sequence[IfArm], "else": NotRequired["Nodes"]})
LoopSpec = TypedDict(
    "LoopSpec", {"times": int, "while": str, "max": int | None, "forEach": str, "as": str}, total=False
)
SubflowNodeConfig = TypedDict(
    "SubflowNodeConfig",
    {"subflow": Union[str, "FlowConfig"], "input": NotRequired[Any], "as": NotRequired[str]},
)
TryNodeConfig = TypedDict(
    "TryNodeConfig", {"try": "Nodes", "catch": NotRequired["Nodes"], "finally": NotRequired["Nodes"]}
)


class LoopNodeConfig(TypedDict):
    loop: LoopSpec
    flow: "Nodes"
    label: NotRequired[str]


class ParallelNodeConfig(TypedDict):
    parallel: Sequence["Nodes"]
    settle: NotRequired[Literal["failFast", "all"]]


class AssignNodeConfig(TypedDict):
    assign: Mapping[str, Any]


class FinishSpec(TypedDict, total=False):
    tag: str
    output: str


class FinishNodeConfig(TypedDict):
    finish: Literal[True] | FinishSpec


class JumpSpec(TypedDict):
    label: str


BreakNodeConfig = TypedDict("BreakNodeConfig", {"break": Literal[True] | JumpSpec})
ContinueNodeConfig = TypedDict("ContinueNodeConfig", {"continue": Literal[True] | JumpSpec})

Nodes = Sequence[
    StepNodeConfig
    | IfNodeConfig
    | LoopNodeConfig
    | ParallelNodeConfig
    | SubflowNodeConfig
    | AssignNodeConfig
    | FinishNodeConfig
    | BreakNodeConfig
    | ContinueNodeConfig
    | TryNodeConfig
]


class GuardConfig(TypedDict):
    validate: str
    skipWhen: NotRequired[str]
    onSuccess: NotRequired["str | FlowConfig"]
    onFailure: NotRequired["str | FlowConfig"]


class FlowConfig(TypedDict):
    nodes: Nodes
    output: NotRequired[str]
    tag: NotRequired[str]
    guards: NotRequired[Sequence[str | GuardConfig]]
    queue: NotRequired[str]


class HookEntry(TypedDict):
    flow: str | FlowConfig
    when: NotRequired[str]
    input: NotRequired[Any]


class BackgroundFlowEntry(TypedDict):
    when: str
    flow: str | FlowConfig
    input: NotRequired[Any]
    mode: NotRequired[Literal["edge", "level"]]
    concurrent: NotRequired[Literal["skip", "restart", "allow"]]


class EngineConfig(TypedDict, total=False):
    flows: Mapping[str, FlowConfig]
    hooks: Mapping[str, Sequence[HookEntry]]
    guards: Mapping[str, GuardConfig]
    backgroundFlows: Mapping[str, Sequence[BackgroundFlowEntry]]


class ExternalSource(Protocol):
    def get_snapshot(self) -> Any: ...

    def subscribe(self, on_change: Callable[[], None], /) -> Callable[[], object]:
        """Returns the function that unsubscribes."""
