import asyncio
import itertools
import time
from contextlib import contextmanager
from datetime import datetime

from flowstudio.engine.declare import block
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import Data
from flowstudio.graph.reading import read_graph
from flowstudio.store.programs import read_program

HOUR = 3_600_000
DAY = 24 * HOUR


def node(node_id, node_type, **config):
    return {"id": node_id, "type": node_type, "config": config, "position": {"x": 0, "y": 0}}


def effect(node_id, value=None, **config):
    return node(
        node_id, "test.effect", value=node_id if value is None else value, output_key=node_id, **config
    )


def graph(nodes, *edges, **trigger):
    """Each edge is "source target" or "source branch target". The trigger's id is `start`."""
    wires = [edge.split() for edge in edges]
    return read_graph(
        {
            "nodes": [node("start", "trigger", **trigger), *nodes],
            "edges": [
                {"id": str(index), "source": wire[0], "target": wire[-1], "branch": [*wire[1:-1], None][0]}
                for index, wire in enumerate(wires)
            ],
        }
    )


def chain(*nodes, **trigger):
    ids = ["start", *(each["id"] for each in nodes)]
    return graph(nodes, *(f"{source} {target}" for source, target in itertools.pairwise(ids)), **trigger)


async def publish(service, name, flow, folder=None):
    flow_id = service.flows.create(name, flow, folder)
    await service.publish(flow_id, 1)
    return flow_id


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := condition()):
            await asyncio.sleep(0.005)
    return found


async def settled(service, count, status="completed"):
    await until(lambda: service.runs.count(status=status) >= count)
    return service.runs.list(status=status, limit=10_000)[::-1]


class EffectConfig(ActionConfig):
    value: Data = None
    seconds: float = 0


@contextmanager
def effects_block(done):
    @block("test.effect")
    async def run(config: EffectConfig, context):
        done.append((context.execution_key, config.value))
        if config.seconds:
            await asyncio.sleep(config.seconds)
        return config.value

    try:
        yield done
    finally:
        CATALOG.unregister("test.effect")
        read_program.cache_clear()  # its compiled graphs hold this block


def values(effects):
    return [value for _, value in effects]


def ms(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


class Clock:
    """Moves the wall clock as sleep or a clock change does: the event loop's own clock notices nothing."""

    def __init__(self, monkeypatch):
        self._real = real = time.time_ns
        self._offset = 0
        monkeypatch.setattr(time, "time_ns", lambda: real() + self._offset)

    def jump(self, by, *services):
        self._offset += int(by * 1_000_000)
        for service in services:
            service.check_clock()

    def set(self, text, *services):
        self.jump(ms(text) - time.time_ns() / 1_000_000, *services)
