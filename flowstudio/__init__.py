"""Flow Studio as a library. Importing it loads no Qt, and each name is loaded when first used."""

import importlib
from typing import TYPE_CHECKING, Any

from flowstudio.graph.catalog import CATALOG

if TYPE_CHECKING:
    from flowstudio.engine.builder import FlowBuilder as FlowBuilder
    from flowstudio.engine.config_types import BackgroundFlowEntry as BackgroundFlowEntry
    from flowstudio.engine.config_types import EngineConfig as EngineConfig
    from flowstudio.engine.config_types import ExternalSource as ExternalSource
    from flowstudio.engine.config_types import FlowConfig as FlowConfig
    from flowstudio.engine.config_types import GuardConfig as GuardConfig
    from flowstudio.engine.config_types import HookEntry as HookEntry
    from flowstudio.engine.context import BlockContext as BlockContext
    from flowstudio.engine.context import StepContext as StepContext
    from flowstudio.engine.declare import Routed as Routed
    from flowstudio.engine.declare import block as block
    from flowstudio.engine.errors import FlowError as FlowError
    from flowstudio.engine.events import FlowEvent as FlowEvent
    from flowstudio.engine.handle import FlowHandle as FlowHandle
    from flowstudio.engine.host import BlockError as BlockError
    from flowstudio.engine.queues import ExecutionBlocker as ExecutionBlocker
    from flowstudio.engine.queues import QueueAdapter as QueueAdapter
    from flowstudio.engine.results import FlowResult as FlowResult
    from flowstudio.engine.runner import FlowRunner as FlowRunner
    from flowstudio.engine.runner import ValidationResult as ValidationResult
    from flowstudio.engine.runner import create_flow_runner as create_flow_runner
    from flowstudio.expressions import ExpressionError as ExpressionError
    from flowstudio.expressions import evaluate as evaluate
    from flowstudio.graph.canonical import canonical_graph as canonical_graph
    from flowstudio.graph.canonical import graphs_differ as graphs_differ
    from flowstudio.graph.from_config import graph_from_config as graph_from_config
    from flowstudio.graph.groups import expand_flow_calls as expand_flow_calls
    from flowstudio.graph.issues import FlowValidationError as FlowValidationError
    from flowstudio.graph.issues import Issue as Issue
    from flowstudio.graph.models import FlowGraph as FlowGraph
    from flowstudio.graph.reading import dump_graph as dump_graph
    from flowstudio.graph.reading import parse_graph as parse_graph
    from flowstudio.graph.to_config import config_from_graph as config_from_graph
    from flowstudio.graph.validation import validate_graph as validate_graph

_NAMES_BY_MODULE = {
    "engine.builder": "FlowBuilder",
    "engine.config_types": "BackgroundFlowEntry EngineConfig ExternalSource FlowConfig GuardConfig HookEntry",
    "engine.context": "BlockContext StepContext",
    "engine.declare": "Routed block",
    "engine.errors": "FlowError",
    "engine.events": "FlowEvent",
    "engine.handle": "FlowHandle",
    "engine.host": "BlockError",
    "engine.queues": "ExecutionBlocker QueueAdapter",
    "engine.results": "FlowResult",
    "engine.runner": "FlowRunner ValidationResult create_flow_runner",
    "expressions": "ExpressionError evaluate",
    "graph.canonical": "canonical_graph graphs_differ",
    "graph.from_config": "graph_from_config",
    "graph.groups": "expand_flow_calls",
    "graph.issues": "FlowValidationError Issue",
    "graph.models": "FlowGraph",
    "graph.reading": "dump_graph parse_graph",
    "graph.to_config": "config_from_graph",
    "graph.validation": "validate_graph",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

CATALOG.load_later(lambda: importlib.import_module("flowstudio.blocks").load_blocks())


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'flowstudio' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"flowstudio.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
