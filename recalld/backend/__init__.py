"""All that a command can ask, answered directly or by the hub."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from recalld.backend.direct import DirectBackend
from recalld.core.instance import Instance
from recalld.service.context import Caller
from recalld.service.use_case import P, R, UseCase


class Backend(Protocol):
    def call(self, use_case: UseCase[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a use case where the database is. A refusal is raised as a `RecalldError`."""


def connect(
    folder: Path | None = None,
    *,
    agent: str | None = None,
    session: str | None = None,
    show_progress: Callable[[int, int], None] | None = None,
) -> Backend:
    """The backend of this machine. `folder` gives the project wherever a call names none.

    `agent` and `session` are those that run the command, if it is not a person who does.
    """
    instance = Instance()
    caller = Caller(
        client=agent or "recalld",
        session=session,
        folder=folder,
        origin="cli",
        show_progress=show_progress,
    )
    if instance.membership:
        from recalld.backend.hub import HubBackend  # TLS and the redactor are slow to import.

        return HubBackend(instance, caller)
    return DirectBackend(instance, caller)


def several_calls() -> AbstractContextManager[object]:
    """With no daemon each call starts and stops Postgres. Within this block they share one run."""
    from recalld.daemon import access

    return nullcontext() if (instance := Instance()).membership else access.server(instance)
