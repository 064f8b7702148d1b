"""What the daemon runs. Each module has `async def serve(instance, endpoints, stop)`."""

from collections.abc import Collection
from typing import NamedTuple


class Role(NamedTuple):
    module: str
    uses_database: bool


# Each in a process of its own.
WORKERS = {
    "producers": Role("recalld.producers.service", uses_database=False),
    "consumers": Role("recalld.daemon.reconcile.mender", uses_database=True),
}


def use_database(roles: Collection[str]) -> bool:
    """Producers alone need none: their reconciler asks the log over NATS."""
    return set(roles) != {"producers"}
