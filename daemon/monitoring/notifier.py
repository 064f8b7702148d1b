"""Telling a person of each lasting problem, once."""

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path

import msgspec
import structlog

from recalld.core.errors import RecalldError
from recalld.core.state import StateFile
from recalld.daemon.monitoring.channels import Channel, Notification
from recalld.daemon.monitoring.concerns import Concern

_FIRST_RETRY_SECONDS = 1
_LONGEST_RETRY_SECONDS = 3600
_ASLEEP_SECONDS = 660  # An awake machine reports more often than this.

log = structlog.get_logger()


class OpenProblem(msgspec.Struct):
    """A problem that has not cleared yet."""

    lasted: float = 0
    """Awake seconds."""
    witnessed: datetime | None = None
    told: list[str] = []
    """The channels that have delivered it."""


class Notifier:
    """A crash between a delivery and the next save tells twice, which beats never."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._file = StateFile(path, dict[str, OpenProblem], durable=False)
        self._standing = self._file.load_or_forget() or {}
        self._saved = msgspec.json.encode(self._standing)
        self._clock, self._last = clock, clock()
        self._retries: dict[tuple[str, str], tuple[float, float]] = {}

    def review(
        self,
        concerns: Iterable[Concern],
        channels: Mapping[str, Channel],
        after_seconds: float,
        *,
        complete: bool,
    ) -> None:
        """Unless `concerns` is `complete`, what it lacks is unknown rather than cleared."""
        now, current = self._clock(), {concern.key: concern for concern in concerns}
        elapsed, self._last = now - self._last, now
        if complete:
            self._standing = {key: old for key, old in self._standing.items() if key in current}
            self._retries = {r: wait for r, wait in self._retries.items() if r[0] in current}
        for key, concern in current.items():
            if (standing := self._standing.get(key)) is None:
                standing = self._standing[key] = OpenProblem()
            elif standing.lasted < after_seconds:
                standing.lasted += _awake(standing, concern, elapsed)
            if standing.lasted < after_seconds:
                standing.witnessed = concern.witnessed
                continue
            for name, channel in channels.items():
                if name not in standing.told and self._deliver(name, channel, concern):
                    standing.told.append(name)
                    self._save()
        self._save()

    def _deliver(self, name: str, channel: Channel, concern: Concern) -> bool:
        route = concern.key, name
        not_before, pause = self._retries.get(route, (0, _FIRST_RETRY_SECONDS))
        if self._clock() < not_before:
            return False
        try:
            channel(Notification.of(concern))
        except RecalldError as error:
            log.warning(
                "notification_failed",
                channel=name,
                problem=concern.key,
                error=str(error),
                fix="It will be tried again. Check [notify] in config.toml.",
            )
            self._retries[route] = self._clock() + pause, min(pause * 2, _LONGEST_RETRY_SECONDS)
            return False
        self._retries.pop(route, None)
        log.info("notified", channel=name, problem=concern.key)
        return True

    def _save(self) -> None:
        """A full disk is one of the things to tell of, so it must not stop the telling."""
        if (state := msgspec.json.encode(self._standing)) != self._saved:
            try:
                self._file.save(self._standing)
            except OSError as error:
                log.warning("notifications_not_saved", error=str(error))
            else:
                self._saved = state


def _awake(standing: OpenProblem, concern: Concern, elapsed: float) -> float:
    """Another machine is known to be awake only between two reports that are close together."""
    if concern.witnessed is None or standing.witnessed is None:
        return elapsed
    between = (concern.witnessed - standing.witnessed).total_seconds()
    return between if 0 <= between <= _ASLEEP_SECONDS else 0
