"""The backend of a machine that has the database, whether or not its daemon runs.

A search only asks the daemon, so the daemon's own modules are imported late.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, cast

from recalld.auth.access import Access
from recalld.client import local
from recalld.core.instance import Instance
from recalld.service.context import Caller, Context, Services
from recalld.service.use_case import P, R, UseCase

if TYPE_CHECKING:
    from recalld.store.connection import Connection


class DirectBackend:
    def __init__(self, instance: Instance, caller: Caller) -> None:
        self._instance, self._caller = instance, caller

    def call(self, use_case: UseCase[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        if use_case.rules.needs_model:
            fields = use_case.encode_arguments(*args, **kwargs)
            with suppress(local.NotRunningError):  # Then the model is loaded here.
                answer = local.ask(
                    self._instance, use_case.path, fields, self._caller, use_case.seconds
                )
                return use_case.decode_result(answer.body)
        from recalld.daemon import operations

        opened = ExitStack()
        with ExitStack() as stack:
            stack.push(opened)
            services = Services(self._instance, _Database(self._instance, opened), operations)
            result = use_case(Context(services, Access(), self._caller), *args, **kwargs)
            if use_case.streams:  # It needs the database until it has been read.
                stack.pop_all()
                return cast("R", _then_close(result, opened))
            return result


class _Database:
    """One connection for each thread that asks. With no daemon, Postgres runs while they last."""

    def __init__(self, instance: Instance, stack: ExitStack) -> None:
        self._instance, self._stack = instance, stack
        self._connections: dict[int, Connection] = {}

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        from recalld.daemon import access

        own = self._connections.get(thread := threading.get_ident())
        if own is None or own.closed:
            own = self._stack.enter_context(access.database(self._instance))
            self._connections[thread] = own
        yield own


def _then_close(items: Any, stack: ExitStack) -> Iterator[Any]:
    with stack:
        yield from items
