"""The backups that a person asks for, lists and replaces."""

from pathlib import Path

from recalld.core.instance import Instance
from recalld.daemon import access
from recalld.daemon.backup import archive, backups
from recalld.notes.callers import require_person
from recalld.service import authors
from recalld.store.migrate import applied


def back_up(instance: Instance, file: Path) -> archive.BackupManifest:
    access.check_restore(instance)
    with access.server(instance) as url, access.reach(instance, url) as connection:
        if not applied(connection):  # Any other is saved as it is, whichever build made it.
            access.upgrade(instance, url)
        return backups.back_up(instance, connection, file)


def kept(instance: Instance) -> list[Path]:
    with access.database(instance) as connection:
        return backups.kept(instance, connection)


def replace_all(instance: Instance) -> tuple[Path, list[Path]]:
    """Return the fresh backup, and those that there were before."""
    require_person(authors.console_author(instance), "delete backups")
    with access.database(instance) as connection:
        before = backups.kept(instance, connection)
        return backups.replace_all(instance, connection), before
