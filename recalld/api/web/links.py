"""One-time codes, which a browser trades for a token. They end with the daemon."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple

from recalld.api.errors import RefusedError
from recalld.auth.access import Access

LIFETIME = timedelta(minutes=10)


class Grant(NamedTuple):
    access: Access
    expires_at: datetime


class Links:
    def __init__(self, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._clock = clock
        self._grants: dict[str, Grant] = {}
        self._lock = threading.Lock()

    def issue(self, access: Access) -> tuple[str, datetime]:
        """A code, and when it expires."""
        code, now = secrets.token_hex(20), self._clock()
        with self._lock:
            self._grants = {c: grant for c, grant in self._grants.items() if grant.expires_at > now}
            self._grants[code] = Grant(access, now + LIFETIME)
        return code, now + LIFETIME

    @contextmanager
    def redeem(self, code: str) -> Iterator[Access]:
        """Use a code up, unless the block fails: an outage should not cost the link."""
        with self._lock:
            grant = self._grants.pop(code, None)
        if grant is None or grant.expires_at <= self._clock():
            raise RefusedError(
                HTTPStatus.UNAUTHORIZED,
                "This link was used already, or has expired. `recalld open` makes another.",
            )
        try:
            yield grant.access
        except Exception:
            with self._lock:
                self._grants[code] = grant
            raise
