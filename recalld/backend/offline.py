"""Writing a note on a joined machine while the hub is away. It waits in the journal."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from recalld.api import noting, tools
from recalld.api.context import Caller, Context, Daemon, Services
from recalld.api.hub_client import named_folder
from recalld.api.pool import Pool
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.memory import notes
from recalld.memory.access import Access
from recalld.memory.notes import Author, Draft, Saved
from recalld.store.connection import Connection


def save(
    instance: Instance, by: Author, draft: Draft, here: Path, project: str | None, away: Exception
) -> Saved:
    folder = named_folder(here, project) if project else here
    if folder is None or draft.supersedes or draft.scope == "tenant":
        raise UnavailableError(
            f"{away} Nothing was written, as only the hub can look up a project's name, a tenant"
            " or a note to supersede."
        )
    writer = noting.writer(instance, None, by, folder, noting.repository_at(folder))
    saved = notes.write(None, writer, draft)
    return replace(saved, notices=[str(away), *saved.notices])


def call(
    instance: Instance, caller: Caller, name: str, arguments: Mapping[str, object], away: Exception
) -> str:
    """Run a tool that writes a note here, as the hub would with its database down."""

    class Away(Pool):
        def connection(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
            raise UnavailableError(str(away))

    services = Services(instance, Away(""), cast("Daemon", None))  # These tools never use it.
    return tools.call(Context(services, Access(), caller), name, arguments)
