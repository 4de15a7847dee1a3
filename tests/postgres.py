"""A private PostgreSQL server for tests, on a free loopback port, with its data in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

USER = "tester"
PASSWORD = "pg-Secret/7f3a+91c2"


def _programs():
    on_path = shutil.which("pg_ctl")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not (on_path or debian):
        pytest.fail("These tests need the PostgreSQL server. On Debian: apt-get install postgresql")
    return Path(on_path or debian[-1]).parent


class Postgres:
    def __init__(self, folder):
        self._folder = folder
        self._programs = _programs()
        # The server refuses to run as root.
        self._owner = "postgres" if getattr(os, "geteuid", lambda: 1)() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.running = False
        (folder / "password").write_text(PASSWORD)
        if self._owner:
            shutil.chown(folder, self._owner)
            shutil.chown(folder / "password", self._owner)
        self._run(
            "initdb", "-U", USER, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"
        )
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n"
            )

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._owner, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=server.log")
        self.running = True

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")
        self.running = False

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database="postgres"):
        password = PASSWORD.replace("/", "%2F").replace("+", "%2B")
        return f"postgresql://{USER}:{password}@127.0.0.1:{self.port}/{database}"

    def settings(self, database="postgres"):
        """Those of a database connection."""
        return {"host": "127.0.0.1", "port": self.port, "database": database, "username": USER}

    def execute(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return name


@contextmanager
def running_postgres():
    # Not under pytest's own folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            if server.running:
                server.stop("immediate")


@pytest.fixture(scope="session")
def postgres():
    """Import it into a test module or a conftest.py to use it."""
    with running_postgres() as server:
        yield server
