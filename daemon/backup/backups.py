"""Making backups: when asked, on a schedule, and before anything that replaces data."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

import psycopg
import structlog

from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.logs import without_passwords
from recalld.core.state import locked
from recalld.daemon.backup import archive
from recalld.service import forget
from recalld.store.connection import Connection, connect
from recalld.store.outcomes import LoggedOutcome, record

log = structlog.get_logger()

_RETRY_AFTER = timedelta(hours=1)
_SAFETY_COPIES = 3
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_SUFFIX = ".recalld"
_OWN_NAME = re.compile(r".+-\d{8}T\d{6}\.\d{6}Z\.recalld")


class Occasion(StrEnum):
    """Each is rotated apart, so that one kind never pushes out another."""

    SCHEDULED = "scheduled"
    UPGRADE = "before-upgrade"
    RESTORE = "before-restore"


def folder_of(instance: Instance) -> Path:
    folder = instance.settings.backup.folder or "backups"
    return instance.path("~/" if folder == "~" else folder)


def back_up(instance: Instance, connection: Connection, path: Path) -> archive.BackupManifest:
    """Write a backup to a file of the user's choice, and record it."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise RecalldError(f"{path} is not an ordinary file. Give the backup a file's name.")
    with _alone(instance):
        manifest = _write(instance, connection, path)
    record(connection, instance.identity.machine, LoggedOutcome.BACKED_UP, str(path))
    return manifest


def back_up_if_due(instance: Instance, endpoints: Endpoints) -> Path | None:
    """Make the scheduled backup if it is time, and record how it went. It blocks meanwhile.

    It is cheap to call often. The first is due one period after the instance was made.
    """
    settings = instance.settings.backup
    finish_killed(instance, endpoints)
    if not settings.enabled:
        return None
    times = [instance.identity.created_at, *_existing(instance, Occasion.SCHEDULED).values()]
    now, period = datetime.now(UTC), timedelta(hours=min(settings.every_hours, 1e6))
    if any(now - period < at <= now for at in times):
        return None
    try:
        with connect(endpoints.database_url) as connection:
            if _failed_since(connection, now - min(period, _RETRY_AFTER)):
                return None
            return _attempt(instance, connection)
    except psycopg.OperationalError as error:
        log.warning("backup_put_off", error=str(error))
        return None


def back_up_for(
    occasion: Occasion, instance: Instance, connection: Connection, spare: Path | None = None
) -> Path:
    """Add a backup to the folder. Older ones, except `spare`, go only once it is whole."""
    folder, machine = folder_of(instance), instance.identity.machine
    path = folder / f"{occasion}-{machine}-{datetime.now(UTC):{_STAMP}}{_SUFFIX}"
    keep = instance.settings.backup.keep if occasion is Occasion.SCHEDULED else _SAFETY_COPIES
    with _alone(instance):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for draft in folder.glob(f".{occasion}-{machine}-*{archive.DRAFT_SUFFIX}"):
                draft.unlink()
        except OSError as error:
            raise _unwritable(path, error) from error
        _write(instance, connection, path)
        older = sorted(set(_existing(instance, occasion)) - {path}, reverse=True)
        for old in older[keep - 1 :]:
            if old.resolve() != spare:
                old.unlink(missing_ok=True)
    return path


def kept(instance: Instance, connection: Connection) -> list[Path]:
    """The backups that are known and still there: recalld's own, and those that were asked for."""
    query = "SELECT detail FROM outcomes WHERE outcome = %s"
    asked = {Path(path) for (path,) in connection.execute(query, (LoggedOutcome.BACKED_UP.value,))}
    return sorted({path.resolve() for path in asked | own(instance) if path.is_file()})


def is_own(path: Path) -> bool:
    """Whether recalld named it. A file that the user named is never removed."""
    return path.name.startswith(tuple(Occasion)) and bool(_OWN_NAME.fullmatch(path.name))


def replace_all(instance: Instance, connection: Connection) -> Path:
    """Make a fresh backup, and only then remove all the older ones of recalld's own."""
    fresh = back_up_for(Occasion.SCHEDULED, instance, connection)
    record(connection, instance.identity.machine, LoggedOutcome.BACKED_UP, str(fresh))
    with _alone(instance):
        machine = instance.identity.machine
        drafts = folder_of(instance).glob(f".*-{machine}-*{archive.DRAFT_SUFFIX}")
        for old in {*own(instance), *drafts} - {fresh}:
            old.unlink(missing_ok=True)
    return fresh


def replace_outdated(
    instance: Instance, connection: Connection, *, always: bool = False
) -> list[str]:
    """After an erasure, replace recalld's own backups if there are any. Return what is left.

    If no fresh one can be made, the old ones stay until one can.
    """

    def renew() -> None:
        with _alone(instance):  # One that is being written may hold the text too.
            wanted = always or own(instance)
        if wanted:
            replace_all(instance, connection)

    try:
        forget.renew_backups(instance, connection, renew)
    except (RecalldError, OSError, psycopg.Error) as error:
        cause = without_passwords(str(error))
        detail = f"{cause} The older backups may hold what was forgotten."
        record(connection, instance.identity.machine, LoggedOutcome.BACKUP_FAILED, detail)
        return [f"recalld's own backups, until the daemon can make a fresh one ({cause})"]
    return []


def finish_killed(instance: Instance, endpoints: Endpoints) -> None:
    """Do what a killed `backup` or `forget` left undone."""
    with _alone(instance):
        outdated = forget.backups_are_outdated(instance)
    if outdated:
        with connect(endpoints.database_url) as connection:
            replace_outdated(instance, connection)


@contextmanager
def _alone(instance: Instance) -> Iterator[None]:
    """One backup is written at a time, so a draft that is found here is a killed one's."""
    with locked(instance.folder("run") / "backup.lock"):
        if (last := _last_target(instance)).is_symlink():
            _drop_drafts(last.readlink())
            last.unlink()
        yield


def _last_target(instance: Instance) -> Path:
    """A link to the backup that is being written."""
    return instance.folder("state") / "backup-target"


def _note_target(instance: Instance, path: Path) -> None:
    try:
        _last_target(instance).symlink_to(path)
    except OSError as error:  # A full disk is the time to back up to another.
        log.warning("backup_target_not_noted", error=str(error))


def _drop_drafts(path: Path) -> None:
    try:
        for draft in archive.drafts(path):
            draft.unlink(missing_ok=True)
    except OSError as error:
        log.warning("backup_draft_not_removed", path=str(path), error=str(error))


def own(instance: Instance) -> set[Path]:
    return {path for occasion in Occasion for path in _existing(instance, occasion)}


def _attempt(instance: Instance, connection: Connection) -> Path | None:
    machine = instance.identity.machine
    try:
        path = back_up_for(Occasion.SCHEDULED, instance, connection)
    except (RecalldError, OSError, psycopg.Error) as error:
        record(connection, machine, LoggedOutcome.BACKUP_FAILED, without_passwords(str(error)))
        return None
    record(connection, machine, LoggedOutcome.BACKED_UP, str(path))
    return path


def _write(instance: Instance, connection: Connection, path: Path) -> archive.BackupManifest:
    try:
        _drop_drafts(path)
        _note_target(instance, path)
        return archive.write(path, connection, instance.identity)
    except OSError as error:
        raise _unwritable(path, error) from error
    finally:
        _last_target(instance).unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> RecalldError:
    return RecalldError(f"Cannot write the backup {path}: {error.strerror or error}.")


def _existing(instance: Instance, occasion: Occasion) -> dict[Path, datetime]:
    """This machine's backups by the time in their names. No other file is ever touched."""
    prefix = f"{occasion}-{instance.identity.machine}-"
    stamp = "[0-9]" * 8 + "T" + "[0-9]" * 6 + "." + "[0-9]" * 6 + "Z"
    return {
        path: datetime.fromisoformat(path.stem.removeprefix(prefix))
        for path in folder_of(instance).glob(prefix + stamp + _SUFFIX)
    }


def _failed_since(connection: Connection, since: datetime) -> bool:
    query = "SELECT FROM outcomes WHERE outcome = %s AND at BETWEEN %s AND now()"
    return (
        connection.execute(query, (LoggedOutcome.BACKUP_FAILED.value, since)).fetchone() is not None
    )
