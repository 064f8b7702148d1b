"""A real PgBouncer in front of Postgres."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from recalld.core.errors import RecalldError
from recalld.daemon import access
from recalld.daemon.servers.unprivileged import account_for
from recalld.store.connection import connect
from tests.support.waiting import wait_for

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

pytestmark = pytest.mark.skipif(not (PGBOUNCER or os.environ.get("CI")), reason="needs pgbouncer")


@contextmanager
def pooler(database_url, folder, settings):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    target = " ".join(f"{name}={value}" for name, value in conninfo_to_dict(database_url).items())
    config, log = folder / "pgbouncer.ini", folder / "pgbouncer.log"
    config.write_text(
        f"[databases]\npooled = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\n{settings}\n"
    )
    command = [*account_for(Path(PGBOUNCER), folder).prefix, PGBOUNCER, config]
    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            wait_for(lambda: "process up" in log.read_text(), "PgBouncer")
            url = f"postgresql://recalld@127.0.0.1:{port}/pooled"
            with connect(url) as first, connect(url) as second:  # Fill the pool with two sessions.
                first.execute("BEGIN"), second.execute("BEGIN")
                first.execute("COMMIT"), second.execute("COMMIT")
            yield url
        finally:
            process.kill()


@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_transaction_pooler_is_refused(instance, database_url, tmp_path, round_robin):
    settings = f"pool_mode = transaction\nserver_round_robin = {round_robin}"
    with (
        pooler(database_url, tmp_path, settings) as url,
        pytest.raises(RecalldError, match="pooler in transaction"),
    ):
        access.upgrade(instance, url)


def test_a_session_pooler_is_used(instance, database_url, tmp_path):
    with (
        pooler(database_url, tmp_path, "pool_mode = session") as url,
        access.reach(instance, url) as connection,
    ):
        assert connection.execute("SELECT count(*) FROM log").fetchone() == (0,)
