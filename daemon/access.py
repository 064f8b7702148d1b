"""The database for commands, whether or not the daemon runs."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.logs import without_passwords
from recalld.daemon import control
from recalld.daemon.processes import Slot
from recalld.daemon.servers.external import check_database_url, check_sessions
from recalld.daemon.servers.postgres import Postgres

if TYPE_CHECKING:
    from recalld.store.connection import Connection

log = structlog.get_logger()

_RESTART_SECONDS = 4


@contextmanager
def database(instance: Instance) -> Iterator[Connection]:
    """A connection to the migrated database."""
    with server(instance) as url, _migrated(instance, url) as connection:
        yield connection


@contextmanager
def database_url(instance: Instance) -> Iterator[str]:
    """The URL of the migrated database, which answers until the block ends."""
    with server(instance) as url:
        _migrated(instance, url).close()
        yield url


@contextmanager
def server(instance: Instance) -> Iterator[str]:
    """The URL of the database as it is. With no daemon, Postgres runs just for the while."""
    instance.check_owner()
    control.require_hub(instance)
    postgres = Postgres(instance)
    endpoints = control.serving(instance)
    url = (endpoints and endpoints.database_url) or instance.settings.database_url
    # The daemon's own threads must not keep Postgres running, or start it, while it stops.
    if (url and url != postgres.url()) or Slot(instance, "daemon").pid() == os.getpid():
        yield url or postgres.url()
        return
    with postgres.in_use():
        if not control.serving(instance):
            postgres.ensure()
        yield postgres.url()


def restore_marker(instance: Instance) -> Path:
    """It exists while the database may be a backup's and the key is not yet."""
    return instance.folder("state") / "restoring"


def check_restore(instance: Instance) -> None:
    if restore_marker(instance).exists():
        raise RecalldError("A restore was interrupted. Run `recalld restore FILE --yes` again.")


def upgrade(instance: Instance, url: str) -> None:
    """Apply what migrations are pending, after a backup."""
    with reach(instance, url) as connection:
        _upgrade(instance, url, connection)


def reach(instance: Instance, url: str) -> Connection:
    """Connect, waiting a moment for a server that is being restarted."""
    import psycopg

    from recalld.store.connection import connect

    embedded = url == Postgres(instance).url()
    if not embedded:
        check_database_url(url)
    deadline = time.monotonic() + (_RESTART_SECONDS if embedded else 0)
    while True:
        try:
            with ExitStack() as on_failure:
                connection = on_failure.enter_context(connect(url))
                if not embedded:
                    check_sessions(connection, url)
                on_failure.pop_all()
            return connection
        except psycopg.OperationalError as error:
            if time.monotonic() > deadline:
                mend = (
                    f"See {instance.home}/logs/postgres.log, or run `recalld stop` and `recalld"
                    " start`."
                    if embedded
                    else "Start it, or correct `database_url`."
                )
                cause = without_passwords(" ".join(str(error).split()))
                raise UnavailableError(f"The database does not answer ({cause}). {mend}") from None
            time.sleep(0.05)


def _migrated(instance: Instance, url: str) -> Connection:
    from recalld.store.migrate import pending

    connection = reach(instance, url)
    try:
        if pending(connection):
            if control.serving(instance) and pending(connection):
                raise RecalldError(
                    "The daemon that is running is older than this command. Run `recalld stop`,"
                    " then `recalld start`."
                )
            _upgrade(instance, url, connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _upgrade(instance: Instance, url: str, connection: Connection) -> None:
    from recalld.store.migrate import migrate

    def back_up() -> None:
        from recalld.daemon.backup import backups

        with reach(instance, url) as reader:
            try:
                path = backups.back_up_for(backups.Occasion.UPGRADE, instance, reader)
            except RecalldError as error:
                raise RecalldError(
                    f"{error} The database is not upgraded without one. Make room, or set"
                    " `folder` under [backup] in config.toml."
                ) from error
        log.warning("backed_up_before_upgrade", path=str(path))

    migrate(connection, before_upgrade=back_up)
