"""Writing a note on a joined machine while the hub is away. It waits in the journal."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from recalld.api.mcp import tools
from recalld.auth.access import Access
from recalld.backend.hub_requests import named_folder
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.notes import additions
from recalld.notes.additions import Saved
from recalld.notes.drafts import Draft
from recalld.notes.events import Author
from recalld.service import authors
from recalld.service.context import Caller, Context, Daemon, Services
from recalld.store.connection import Connection
from recalld.store.pool import Pool


def save(
    instance: Instance, by: Author, draft: Draft, here: Path, project: str | None, away: Exception
) -> Saved:
    folder = named_folder(here, project) if project else here
    if folder is None or draft.supersedes or draft.scope == "tenant":
        raise UnavailableError(
            f"{away} Nothing was written, as only the hub can look up a project's name, a tenant"
            " or a note to supersede."
        )
    writer = authors.writer(instance, None, by, folder, authors.repository_at(folder))
    saved = additions.write(None, writer, draft)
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
