import pytest

from flowstudio.service.service import Service
from tests.service.support import Clock, effects_block


@pytest.fixture
async def services(home):
    """Starts services on the test's data folder, each standing for one process."""
    started = []

    async def start(own_triggers=True):
        service = Service(home)
        service.triggers.webhooks.address = ("127.0.0.1", 0)
        started.append(service)
        await service.start(own_triggers)
        return service

    yield start
    for service in started:
        await service.stop()


@pytest.fixture
async def service(services):
    return await services()


@pytest.fixture
def effects():
    """The (execution key, value) of each time that a `test.effect` node has run."""
    with effects_block([]) as done:
        yield done


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)
