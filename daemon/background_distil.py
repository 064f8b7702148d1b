"""Gathering and distilling in the background, in short turns and never during a backfill."""

import math
import time

from recalld.core.instance import Instance
from recalld.distil import profile_files
from recalld.distil.shapes import RULES
from recalld.service import repositories
from recalld.service.context import Services
from recalld.store.connection import Connection
from recalld.store.queries import queries

_THOROUGH_SECONDS = 3600
_RETRY_SECONDS = 600
_TURN_SECONDS = 5
_RULES_SECONDS = 1
_BACKFILL_RECORDS = 2000
_BACKLOG_THREADS = 50


class BackgroundDistiller:
    def __init__(self, url: str) -> None:
        self._url = url
        self._thorough_at = self._retry_at = -math.inf
        self._done: object = None

    def run(self, services: Services) -> None:
        instance = services.instance.current()
        with services.pool.connection() as connection:
            [(newest, pending, recent)] = connection.execute(queries("distil")["pulse"])
            if newest and not pending and recent < _BACKFILL_RECORDS:
                self.work(instance, connection)

    def work(self, instance: Instance, connection: Connection) -> None:
        now, settings = time.monotonic(), instance.settings.distil
        thorough = now >= self._thorough_at
        self._thorough_at = now + _THOROUGH_SECONDS if thorough else self._thorough_at
        repositories.commits(instance, connection, _TURN_SECONDS, thorough=thorough)
        repositories.github(instance, connection, now=False)
        [(newest, _, _)] = connection.execute(queries("distil")["pulse"])
        if (
            settings.background
            and now >= self._retry_at
            and (thorough or self._done != (newest, settings))
        ):
            self._done = (newest, settings) if self._distil(instance, connection) else None
        if (instance.home / "profile").exists():
            profile_files.write(instance, connection)

    def _distil(self, instance: Instance, connection: Connection) -> bool:
        """Return whether nothing is left."""
        from recalld.api import distilling_backlog

        by_rules = instance.settings.distil.judge == RULES  # A model's turn is spent waiting.
        if by_rules and distilling_backlog.size(connection) > _BACKLOG_THREADS:
            # The daemon would keep much of the memory that even a start on it takes.
            distilling_backlog.work_off(instance, self._url)
            return False
        seconds = _RULES_SECONDS if by_rules else _TURN_SECONDS
        result, more = distilling_backlog.turn(instance, connection, seconds)
        if result.notices:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        if more and by_rules:
            distilling_backlog.work_off(instance, self._url)
        return not (result.left or result.unchecked)
