"""Saved flows, durable runs and triggers on one data folder, the same for window and command line."""

import asyncio
from pathlib import Path

from flowstudio.store.database import Database
from flowstudio.store.flows import FlowStore


class Service:
    def __init__(self, folder: Path | None = None) -> None:
        self.db = Database(folder)
        self.flows = FlowStore(self.db)

    async def start(self, own_triggers: bool = True) -> None:
        await asyncio.to_thread(self.db.presence.join)

    async def stop(self) -> None:
        await asyncio.to_thread(self.db.close)
