"""A service to be killed: `python -m tests.service.victim MARKS`. Each effect appends its key to MARKS."""

import asyncio
import os
import sys

from flowstudio.service import host
from flowstudio.service.service import Service
from tests.service.support import effects_block


class Marks:
    def __init__(self, path):
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def append(self, effect):
        os.write(self._file, f"{effect[0]}\n".encode())


async def main():
    host.SHORT_WAIT_MS = 10
    with effects_block(Marks(sys.argv[1])):
        service = Service()
        service.deployments.current()
        service.db.presence.join()
        print("ready", flush=True)
        await service.start()
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
