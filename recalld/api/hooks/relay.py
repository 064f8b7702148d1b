"""Hooks on a joined machine: the hub answers them, or else a cached copy of what matters most."""

import asyncio
import time
from concurrent.futures import Future, wait
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar
from uuid import UUID

import msgspec
import structlog

from recalld.agents.hooks import wirings
from recalld.agents.values import remember
from recalld.api.hooks import listener
from recalld.briefs import failures, fate_labels
from recalld.briefs.calls import Brief, Call, Outcome
from recalld.briefs.offline_cache import Standby
from recalld.client import hub_requests
from recalld.core.errors import RecalldError, RevokedError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.state import write_atomically
from recalld.core.threads import begin
from recalld.episodes.fate import EpisodeEdits
from recalld.service import offline_briefs
from recalld.service.context import Caller

T = TypeVar("T")

_TRAVEL_SECONDS = 0.15
_CHORE_SECONDS = 20
_AWAY_SECONDS = 10
"""After the hub has kept a hook waiting in vain, the next ones do not wait for it."""
_CONTEXTS = 200

log = structlog.get_logger()


async def serve_joined(instance: Instance, ready: asyncio.Event) -> None:
    await listener.attempt("warming", partial(_warm, instance))
    await listener.serve(instance, partial(Relay, instance), ready)


def _warm(instance: Instance) -> None:
    """What the first hook would otherwise miss its deadline for."""
    wirings()
    import_module("recalld.client.checkouts")
    import_module("recalld.briefs.relevance")
    import_module("recalld.notes.triggers")
    listener.load_redactor(instance)


class Relay:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._cache = offline_briefs.path(instance)
        self._seen: dict[str, set[str]] = {}
        self._away_until = 0.0
        self._revision: int | None = None

    def answer(self, call: Call, folder: Path | None, deadline: float) -> Brief:
        context = f"{call.tool} {call.session} {call.subagent}"
        seen = set() if call.fresh else self._seen.get(context, set())
        if (brief := self._from_hub(call, folder, deadline)) is None:
            brief = offline_briefs.answer(self._instance, call, folder, seen)
            failures.note(self._instance, call.tool, Outcome.OFFLINE)
        remember(self._seen, context, seen | {item.id for item in brief.items}, _CONTEXTS)
        if brief.revision not in (None, self._revision):
            self._revision = brief.revision
            begin(self._renew_in_background)
        return brief

    def withdraw(self, marker: str) -> None:
        self._ask("relay/report", {"withdrawn": [marker]}, object)

    def refresh(self) -> None:
        """Renew what is kept here, and tell the hub of the hooks that failed here."""
        self._renew_cache()
        failures.hand_over(
            self._instance, lambda n: self._ask("relay/report", {"counts": n}, object)
        )
        if (self._instance.home / "profile").exists():  # A rule may have been forgotten since.
            from recalld.distil.profile_files import RuleSet, put  # It loads psycopg and numpy.

            put(self._instance, self._ask("calls/approved_rules", {}, list[RuleSet]))

    def _from_hub(self, call: Call, folder: Path | None, deadline: float) -> Brief | None:
        if time.monotonic() < self._away_until:
            return None
        asking = begin(partial(self._relay, call, folder, deadline))
        if not wait([asking], max(deadline - time.monotonic(), _TRAVEL_SECONDS)).done:
            self._away_until = time.monotonic() + _AWAY_SECONDS
            asking.add_done_callback(self._withdraw_late)
            return None
        try:
            return self._with_fates(asking.result(), folder, deadline)
        except RevokedError:
            raise
        except UnavailableError as error:
            log.info("hub_away_for_hook", error=str(error))
            return None

    def _with_fates(self, brief: Brief, folder: Path | None, deadline: float) -> Brief:
        """As far as they are known by the deadline. A hub that cannot tell leaves them unknown."""
        if folder is None or not any(item.fate for item in brief.items):
            return brief

        def work_of(ids: list[UUID]) -> dict[str, EpisodeEdits]:
            body: dict[str, object] = {"ids": msgspec.to_builtins(ids)}
            return self._ask("calls/episode_work", body, dict[str, EpisodeEdits], folder)

        judging = begin(partial(fate_labels.judged_here, brief, folder, work_of, deadline))
        if not wait([judging], max(deadline - time.monotonic(), 0)).done:
            return brief
        if error := judging.exception():
            log.info("fates_not_judged", error=str(error))
            return brief
        return judging.result()

    def _relay(self, call: Call, folder: Path | None, deadline: float) -> Brief:
        seconds = max(deadline - time.monotonic() - _TRAVEL_SECONDS, 0)
        body = {"call": msgspec.to_builtins(call), "seconds": seconds}
        return self._ask("relay/call", body, Brief, folder)

    def _withdraw_late(self, late: Future[Brief]) -> None:
        if not late.exception() and (marker := late.result().marker):
            self.withdraw(marker)

    def _renew_cache(self) -> None:
        cached = offline_briefs.load(self._instance)
        news = self._ask("relay/standby", {"revision": cached and cached.revision}, Standby)
        if news.cards is None:
            self._cache.touch()
        else:
            write_atomically(self._cache, msgspec.json.encode(news), durable=False)

    def _renew_in_background(self) -> None:
        try:
            self._renew_cache()
        except (RecalldError, OSError) as error:
            self._revision = None
            log.info("offline_cache_not_renewed", error=str(error))

    def _ask(
        self, name: str, body: dict[str, object], shape: type[T], folder: Path | None = None
    ) -> T:
        path = f"/v1/{name}"
        try:
            answer = hub_requests.ask(
                self._instance, path, body, Caller(folder=folder), _CHORE_SECONDS
            )
        except RevokedError:
            self._cache.unlink(missing_ok=True)
            raise
        return msgspec.json.decode(answer.body, type=shape)
