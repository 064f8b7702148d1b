"""Restoring a backup: all of it or none, on this machine or a new one."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import psycopg

from recalld.auth import revocations
from recalld.core.errors import RecalldError
from recalld.core.instance import Identity, Instance
from recalld.core.state import DamagedStateError, write_atomically
from recalld.daemon import access, control
from recalld.daemon.backup import archive, backups
from recalld.daemon.reconcile import mender
from recalld.daemon.servers.cluster import DamagedClusterError
from recalld.daemon.servers.postgres import Postgres
from recalld.service import forget
from recalld.store import migrate, snapshot
from recalld.store.connection import Connection
from recalld.store.outcomes import LoggedOutcome, record

Tell = Callable[[str], object]

# They describe the database that was replaced. The journal is no such state, and stays.
_OUTDATED_STATE = ("checkpoints.json*", "survey.json*")


class Restored(msgspec.Struct, frozen=True):
    created_at: datetime
    machine: str
    rows: dict[str, int]
    previous: str | None
    """A backup of what was replaced."""


def restore(instance: Instance, path: Path, tell: Tell) -> Restored:
    """Replace the database and the identity. A daemon that was running is started again."""
    with archive.read(path) as (manifest, open_table):
        if not set(manifest.contents.migrations) <= set(migrate.migrations()):
            raise RecalldError(f"{path} was made by a newer recalld. Upgrade to restore it.")
        _ = instance.settings  # A broken config.toml is found while the daemon still runs.
        was_running = control.is_running(instance)
        try:
            control.stop(instance)
            with control.sole_daemon(instance), _database(instance, tell) as connection:
                previous = _keep_previous(instance, connection, path.resolve(), tell)
                valid = _keep_revocations(instance, connection, manifest.identity)
                _replace(instance, connection, manifest, open_table, valid)
        finally:
            if was_running:
                _start_again(instance, tell)
    rows = {table.name: table.rows for table in manifest.contents.tables}
    return Restored(manifest.created_at, manifest.identity.machine, rows, previous)


@contextmanager
def _database(instance: Instance, tell: Tell) -> Iterator[Connection]:
    with ExitStack() as stack:
        try:
            url = stack.enter_context(access.server(instance))
        except DamagedClusterError:
            data = Postgres(instance).data
            aside = data.rename(data.with_name(f"damaged-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"))
            tell(f"Postgres cannot start from its folder, which was moved to {aside}.")
            url = stack.enter_context(access.server(instance))
        yield stack.enter_context(access.reach(instance, url))


def _keep_previous(
    instance: Instance, connection: Connection, spare: Path, tell: Tell
) -> str | None:
    """A database that is too damaged to be backed up is the very one that needs restoring."""
    if not migrate.applied(connection) or access.restore_marker(instance).exists():
        return None
    try:
        kept = backups.back_up_for(backups.Occasion.RESTORE, instance, connection, spare)
        with suppress(psycopg.errors.UndefinedTable):  # It is older than the journal.
            forget.keep_erasures(instance, connection)
        return str(kept)
    except (
        DamagedStateError,
        psycopg.DataError,
        psycopg.InternalError,
        psycopg.ProgrammingError,
        psycopg.errors.UndefinedFile,
    ) as error:
        tell(f"The present database is damaged and is not kept: {error}")
        return None
    except RecalldError as error:
        raise RecalldError(
            f"{error} That copy of the present database comes before a restore, so nothing was"
            " changed. Make room, or set `folder` under [backup] in config.toml."
        ) from error


def _keep_revocations(
    instance: Instance, connection: Connection, identity: Identity
) -> revocations.ValidTokens | None:
    """The present database's tokens, if the backup is of this instance and they can be read."""
    with suppress(
        psycopg.DataError,
        psycopg.InternalError,
        psycopg.ProgrammingError,
        psycopg.errors.UndefinedFile,
    ):
        revocations.remember(instance, connection)
        if _identity(instance) == identity:
            return revocations.valid_tokens(connection)
    return None


def _replace(
    instance: Instance,
    connection: Connection,
    manifest: archive.BackupManifest,
    open_table: snapshot.Opener,
    valid: revocations.ValidTokens | None,
) -> None:
    marker = access.restore_marker(instance)
    with connection.transaction():
        snapshot.load(connection, manifest.contents, open_table)
        revocations.apply(instance, connection, valid)
        detail = f"the backup of {manifest.created_at:%Y-%m-%d %H:%M} UTC"
        record(connection, manifest.identity.machine, LoggedOutcome.RESTORED, detail)
        # From the commit until the key is in place, capture would give old records new ids.
        write_atomically(marker, b"")
    if _identity(instance) != manifest.identity:
        if (queue := instance.home / "nats").exists():  # Its events have ids from the other key.
            shutil.rmtree(queue)
        instance.identity_file.save(manifest.identity)
    instance.identity = manifest.identity
    for pattern in _OUTDATED_STATE:
        for file in instance.folder("state").glob(pattern):
            file.unlink()
    # Nothing may be served before the erasures and the redaction rules apply.
    forget.replay(instance, connection)
    mender.mend(instance, connection)
    marker.unlink()


def _identity(instance: Instance) -> Identity | None:
    try:
        return instance.identity_file.load()
    except DamagedStateError:
        return None


def _start_again(instance: Instance, tell: Tell) -> None:
    try:
        control.start(instance, tell)
    except RecalldError as error:
        tell(str(error))
