"""Real Postgres and NATS for tests: one of each for a session, clean for each test."""

import asyncio
import itertools

import pytest

from recalld.core.instance import Instance
from recalld.daemon.servers.nats import Nats
from recalld.daemon.servers.postgres import Postgres
from recalld.store.connection import connect
from recalld.store.migrate import migrate
from tests.support.cli import Recalld
from tests.support.isolation import scratch_environment

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    server = Postgres(Instance(scratch_environment(tmp_path_factory.mktemp("postgres"))))
    with server.in_use():
        server.ensure()
        with connect(server.url()) as admin:
            admin.execute("ALTER SYSTEM SET fsync = off")
            admin.execute("SELECT pg_reload_conf()")
            admin.execute("CREATE DATABASE migrated")
        with connect(server.url("migrated")) as template:
            migrate(template)
        yield server


def _database(server, template):
    name = f"test_{next(_numbers)}"
    with connect(server.url()) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        yield server.url(name)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database_url(postgres_server):
    """A migrated database that no other test has used."""
    yield from _database(postgres_server, "migrated")


@pytest.fixture
def empty_database_url(postgres_server):
    """A database with no tables."""
    yield from _database(postgres_server, "template0")


@pytest.fixture
def connection(database_url):
    with connect(database_url) as connection:
        yield connection


@pytest.fixture(scope="session")
def nats_server(tmp_path_factory):
    server = Nats(Instance(scratch_environment(tmp_path_factory.mktemp("nats"))))
    try:
        server.ensure()
        yield server
    finally:
        server.stop()


@pytest.fixture
def nats_url(nats_server):
    """A NATS server with no streams."""
    yield nats_server.url()
    nats_server.ensure()
    asyncio.run(_delete_streams(nats_server.url()))


async def _delete_streams(url):
    import nats

    async with await nats.connect(url) as client:
        jetstream = client.jetstream()
        for stream in await jetstream.streams_info():
            await jetstream.delete_stream(stream.config.name)


@pytest.fixture
def recalld(tmp_path):
    """The installed command, with the same folders as the `home` and `instance` fixtures."""
    with Recalld(tmp_path) as command:
        yield command
