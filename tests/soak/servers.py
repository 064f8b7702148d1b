"""Postgres and NATS as an operator would run them: outside the daemon, and across a network."""

import asyncio
import time
from urllib.parse import parse_qs, urlsplit

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.logs import log_to_terminal
from recalld.daemon.servers.nats import RETRY_SECONDS, Nats
from recalld.daemon.servers.postgres import Postgres
from tests.soak.link import Link


class Servers:
    def __init__(self, folder, environment, clock_environment):
        log_to_terminal()
        self.home = folder
        instance = Instance(environment | {"RECALLD_HOME": str(folder)})
        self._postgres, self._nats = Postgres(instance), Nats(instance)
        self._watched_at = time.monotonic()
        spawn = self._postgres.slot.spawn
        self._postgres.slot.spawn = lambda command, env: spawn(command, env | clock_environment)
        self.database_url, self.nats_url = self._postgres.url(), self._nats.url()
        socket = parse_qs(urlsplit(self.database_url).query)["host"][0] + "/.s.PGSQL.5432"
        nats = urlsplit(self.nats_url)
        self.links = {
            "postgres": Link(lambda: asyncio.open_unix_connection(socket)),
            "nats": Link(lambda: asyncio.open_connection(nats.hostname, nats.port)),
        }
        self.settings = {
            "database_url": f"postgresql://recalld@127.0.0.1:{self.links['postgres'].port}/recalld",
            "nats_url": self.nats_url.replace(f":{nats.port}", f":{self.links['nats'].port}"),
        }

    def revive(self):
        """Start those that are down or hung. Returns why one could not be."""
        failures = []
        if time.monotonic() - self._watched_at > RETRY_SECONDS:
            self._nats.end_if_hung()
            self._watched_at = time.monotonic()
        for server in (self._postgres, self._nats):
            try:
                if not server.slot.pid():
                    server.ensure()
            except (RecalldError, OSError) as error:
                failures.append(str(error))
        return failures

    def close(self):
        for link in self.links.values():
            link.close()
        self._nats.stop()
        self._postgres.stop()
