"""Writing a note on a joined machine while the hub is away. It waits in the journal."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import cast

from recalld.api.mcp import tools
from recalld.auth.access import Access
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.service.context import Caller, Context, Daemon, Services
from recalld.store.connection import Connection
from recalld.store.pool import Pool


def call(
    instance: Instance, caller: Caller, name: str, arguments: Mapping[str, object], away: Exception
) -> str:
    """Run a tool that writes a note here, as the hub would with its database down."""

    class Away(Pool):
        def connection(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
            raise UnavailableError(str(away))

    services = Services(instance, Away(""), cast("Daemon", None))  # These tools never use it.
    return tools.call(Context(services, Access(), caller), name, arguments)
