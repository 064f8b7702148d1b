"""Putting projects in tenants, through the journal. A project is in at most one."""

import re
import secrets
from collections.abc import Collection, Sequence

import msgspec

from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.events import Repository
from recalld.core.journal import Entry
from recalld.history import projects
from recalld.history.directory import Directory
from recalld.notes.events import Record, Step
from recalld.notes.states import SQL, rows
from recalld.store.connection import Connection

TOPIC = "tenant"
_NAME = re.compile(r"\w[\w .-]{0,63}")


class _Assigned(msgspec.Struct, frozen=True):
    repository: Repository
    tenant: str | None
    step: Step


def assign(
    connection: Connection, record: Record, repositories: Sequence[Repository], name: str | None
) -> None:
    """Put projects in a tenant, or with no name take them out of theirs."""
    if name is not None and not _NAME.fullmatch(name):
        raise RecalldError("A tenant's name is 1 to 64 letters, digits, spaces, `.`, `_` or `-`.")
    directory = Directory(connection)
    entries = []
    for given in repositories:
        repository = directory.repository(directory.effective(given.identity)) or given
        present = directory.tenant(repository.identity)
        if name is None and present is None:
            raise NotFoundError(f"{repository.name} is in no tenant. `recalld tenants` lists them.")
        if name and present and present != name:
            raise RecalldError(
                f"{repository.name} is in the tenant {present!r}."
                f" Run `recalld tenants remove {repository.name}` first."
            )
        if present != name:
            # A subject that was forgotten stays so, and therefore is not made from the project.
            held = connection.execute(SQL["member"], {"project": repository.identity}).fetchone()
            subject, step = held or (secrets.token_hex(16), 0)
            body = msgspec.to_builtins(_Assigned(repository, name, step + 1))
            entries.append(Entry(TOPIC, subject, "assigned", body))
    if entries:
        record(entries)


def refresh(connection: Connection, subjects: Collection[str]) -> None:
    with connection.transaction():
        connection.execute(SQL["lock_projection"])
        connection.execute(SQL["delete_members"], {"subjects": list(subjects)})
        for subject, entries in rows(connection, TOPIC, subjects).items():
            by_id = sorted(entries, key=lambda row: row.id)
            if assigned := [(msgspec.convert(row.body, _Assigned), row.machine) for row in by_id]:
                last, machine = max(assigned, key=lambda pair: pair[0].step)
                projects.ensure(connection, last.repository, machine)
                member = {"subject": subject, "project": last.repository.identity}
                connection.execute(
                    SQL["add_member"], member | {"tenant": last.tenant, "step": last.step}
                )


def clear(connection: Connection) -> None:
    connection.execute("DELETE FROM tenant_members")


def damaged(connection: Connection) -> list[str]:
    return [subject for (subject,) in connection.execute(SQL["damaged_members"])]
