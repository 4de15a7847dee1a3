"""What a program that stores or debugs runs adds to one."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from flowstudio.engine.frames import Position
from flowstudio.engine.host import Host
from flowstudio.engine.journal import Journal
from flowstudio.engine.visits import Observer
from flowstudio.graph.models import FlowGraph


class RunSetup(NamedTuple):
    run_id: str | None = None
    started_at: float | None = None  # a replay must be given the original's, since expressions can read it
    flows: Mapping[str, FlowGraph] = MappingProxyType({})  # subflows, by the name that calls them
    host: Host | None = None
    journal: Journal | None = None
    observer: Observer | None = None
    position: Position | None = None  # of a visit in an earlier run of the same graph object: start there
    side_runs: bool = True  # whether guards start their onSuccess and onFailure flows
