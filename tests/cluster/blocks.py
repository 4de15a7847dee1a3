"""A block whose effect can be seen, and held up, from another process. Workers load it as a plugin."""

import asyncio
import json
import os
import signal
from contextlib import contextmanager
from pathlib import Path

from flowstudio.engine.declare import block
from flowstudio.graph.catalog import CATALOG
from flowstudio.graph.configs import ActionConfig
from flowstudio.graph.fields import ConnectionRef, Data
from flowstudio.store.programs import read_program


class TraceConfig(ActionConfig):
    folder: str = ""
    value: Data = None
    held: Data = False  # until the file go exists
    connection: ConnectionRef = ""


def register():
    @block("test.trace")
    async def trace(config: TraceConfig, context):
        folder, pid = Path(config.folder), os.getpid()
        with (folder / "trace").open("a") as file:
            file.write(json.dumps([config.value, pid]) + "\n")
        while config.held and not (folder / "go").exists():
            if (folder / f"freeze-{pid}").exists():
                os.kill(pid, signal.SIGSTOP)
                break  # so that its first act on waking is to store the outcome
            await asyncio.sleep(0.01)
        if config.connection:
            secret = (await context.host.connection(config.connection)).secret
            return {"secret": secret, "length": len(secret)}
        return {"value": config.value, "pid": pid}


@contextmanager
def registered():
    register()
    try:
        yield
    finally:
        CATALOG.unregister("test.trace")
        read_program.cache_clear()  # its compiled graphs hold this block
