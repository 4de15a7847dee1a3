from contextlib import closing

import pytest

from flowstudio.cluster.address import Address
from flowstudio.cluster.cluster import Cluster
from tests.cluster import blocks
from tests.cluster.support import Trace, WorkerProcess
from tests.postgres import postgres  # noqa: F401


@pytest.fixture
def trace(tmp_path):
    with blocks.registered():
        yield Trace(tmp_path)


@pytest.fixture(scope="session")
def template(postgres):  # noqa: F811
    """A database with the cluster's tables, since copying one is much quicker than migrating."""
    # Only the server is crashed, not the machine, and its recovery would sync every file of every copy.
    postgres.execute("ALTER SYSTEM SET fsync = off")
    postgres.execute("SELECT pg_reload_conf()")
    name = postgres.new_database()
    Cluster.connect(Address.parse(postgres.url(name)), create=True).close()
    return name


@pytest.fixture
def url(postgres, template, tmp_path):  # noqa: F811
    name = f"copy_{abs(hash(tmp_path))}"
    postgres.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return postgres.url(name)


@pytest.fixture
def cluster(url):
    with closing(Cluster.connect(Address.parse(url))) as cluster:
        yield cluster


@pytest.fixture
def workers(url, tmp_path_factory):
    started = []

    def start(count, *options, url=url, **more):
        new = [WorkerProcess(url, tmp_path_factory.mktemp("worker"), *options, **more) for _ in range(count)]
        started.extend(new)
        return [each.ready() for each in new]

    yield start
    for each in started:
        each.kill()
        print(each.log)
