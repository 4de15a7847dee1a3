import asyncio
import json

import pytest

from flowstudio import create_flow_runner


class Lab:
    """Runners with a few standard steps, and a record of what those steps and the listeners saw."""

    def __init__(self):
        self.calls = []
        self.keys = []
        self.events = []
        self.entered = asyncio.Event()
        self.release = asyncio.Event()
        self.aborted = []

    def echo(self, given, config, context):
        self.calls.append(given)
        self.keys.append(context.execution_key)
        return given

    def boom(self, given, config, context):
        self.keys.append(context.execution_key)
        raise ValueError(given or "boom")

    async def hold(self, given, config, context):
        self.keys.append(context.execution_key)
        self.entered.set()
        try:
            await self.release.wait()
        except asyncio.CancelledError:
            self.aborted.append(context.signal.is_set())
            raise
        return given

    def runner(self, configure=lambda builder: builder, **options):
        def register(builder):
            for name in ("echo", "boom", "hold"):
                builder.register_step(name, getattr(self, name))
            configure(builder)

        return create_flow_runner(register, **{"on_event": self.events.append, **options})

    async def run(self, *nodes, given=None, vars=None, **flow):
        return await self.runner().run({"nodes": list(nodes), **flow}, given, vars=vars).get_result()

    def of_type(self, event_type):
        return [event for event in self.events if event.type == event_type]

    def snapshots(self):
        return [json.loads(json.dumps(event.snapshot)) for event in self.of_type("checkpoint")]

    @staticmethod
    def say(text, **more):
        return {"step": "echo", "input": repr(text), **more}

    @staticmethod
    async def settle():
        for _ in range(30):
            await asyncio.sleep(0)


@pytest.fixture
def lab():
    return Lab()
