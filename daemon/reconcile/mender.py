"""The consumers' role, and in it the thread that keeps what is stored up with today's rules.

What is left to do is read from the database each time, so a crash or a restore loses none of it.
"""

import asyncio
from functools import partial

import structlog

from recalld.consumers import repairs, service
from recalld.core.instance import Endpoints, Instance
from recalld.core.redaction import current
from recalld.core.threads import in_thread, until
from recalld.daemon.backup import rescrub
from recalld.health import outdated
from recalld.producers.finder import signature
from recalld.service import forget
from recalld.store.connection import Connection, RetryingConnection, hear

_CONFIG_SECONDS = 15  # `sync` and `health` wake it at once.

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, stop: asyncio.Event) -> None:
    link = RetryingConnection(endpoints.database_url, listen=outdated.CHANNEL)
    mender = in_thread(partial(link.run, partial(_keep_mending, instance)))
    await until(stop, service.serve(instance, endpoints, stop), mender)


def mend(instance: Instance, connection: Connection) -> None:
    if redactor := current.usable_redactor(instance):
        rescrub.scrub(instance, connection, redactor)
    repairs.reproject(connection)


def _keep_mending(instance: Instance, connection: Connection) -> None:
    path = str(instance.config_path)
    while True:
        config = signature(path)
        mend(instance, connection)
        if left := forget.finish_residue(instance, connection):
            log.warning("old_text_out_of_reach", places=left)
        while not hear(connection, _CONFIG_SECONDS) and signature(path) == config:
            pass
