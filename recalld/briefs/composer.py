"""From a hook's call to its brief and its receipt."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import structlog
from msgspec.structs import replace

from recalld.agents.hooks import wirings
from recalld.agents.hooks.contract import Moment
from recalld.briefs import (
    dropped_lines,
    episode_matches,
    history,
    intent,
    known_failures,
    note_matches,
    offers,
    start,
    user_decisions,
)
from recalld.briefs.calls import Brief, Call, Outcome
from recalld.briefs.frame import CAP_BYTES, budget, frame
from recalld.briefs.items import Item
from recalld.briefs.matches import EpisodeMatches
from recalld.briefs.relevance import Topic
from recalld.core.git.checkout import Checkout
from recalld.core.settings import Briefs
from recalld.core.threads import begin
from recalld.episodes import views
from recalld.episodes.fate import Fate
from recalld.episodes.stored import StoredEpisode
from recalld.history import receipts
from recalld.notes import tiers
from recalld.notes.callers import NoteReader
from recalld.search.index.terms import fold
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

T = TypeVar("T")

_SAID_SHARE = 0.4
_TURN_SECONDS, _FATE_SECONDS = 0.3, 2.0
_NO_HISTORY = "The history was left out: its search failed or took too long."
_turns = [threading.Lock() for _ in range(16)]
_searches = threading.Semaphore(8)
"""A search that is too late goes on, as it warms the next. They must not pile up."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Composer:
    """For one call. Hooks never widen: with no `project`, only global notes are read."""

    connect: Callable[[], AbstractContextManager[Connection]]
    reader: Callable[[Connection], NoteReader]
    """Its projects and session are set here."""
    searcher: Searcher
    settings: Briefs
    machine: str
    project: str | None
    unlimited: bool = True
    """Whether the caller may read its own session even if that began in another project."""
    deadline: float | None = None
    """The `time.monotonic` after which to do without the model and the history."""
    place: views.Place = None
    may_record: bool = True

    def answer(self, call: Call) -> Brief:
        """The brief. Unless the call is a preview, it is on record as offered."""
        if call.moment is Moment.PROMPT and self._compacted_unannounced(call):
            call = replace(call, moment=Moment.COMPACT, fresh=True)
        with _turn(call):
            brief = self._for_tool(call) if call.moment is Moment.TOOL else self._for_context(call)
            if call.session is not None and self.may_record:
                self._record(call, brief)
        return brief

    def _reader(self, connection: Connection, call: Call) -> NoteReader:
        projects = frozenset([self.project] if self.project else [])
        session = call.session or "-"  # With None, it would see the notes of every session.
        return replace(self.reader(connection), projects=projects, session_id=session)

    def _compacted_unannounced(self, call: Call) -> bool:
        wiring = wirings().get(call.tool)
        if call.session is None or wiring is None or wiring.announces_compaction:
            return False
        with self.connect() as connection:
            [(compacted,)] = connection.execute(start.SQL["compacted"], call.context)
        return bool(compacted)

    def _for_tool(self, call: Call) -> Brief:
        with self.connect() as connection:
            items, refused = note_matches.for_tool(connection, self._reader(connection, call), call)
        if refused:
            return frame(items, CAP_BYTES, refused=True)
        if not (self.project and self.settings.history and (call.error or call.adding)):
            return frame(items, self.settings.tool_budget)
        earlier = self._await(_begin(partial(self._met_before, self.project, call)))
        brief = frame(items + (earlier or []), self.settings.tool_budget)
        if earlier is None:
            return replace(brief, notices=[_NO_HISTORY], outcome=Outcome.PARTIAL)
        return brief

    def _met_before(self, project: str, call: Call) -> list[Item]:
        with self.connect() as connection:
            if call.error:
                items = known_failures.for_call(connection, project, call)
            else:
                items = dropped_lines.for_call(connection, project, call, self.place)
            return offers.unseen(connection, call, items)

    def _for_context(self, call: Call) -> Brief:
        if not (characters := budget(self.settings, call.moment)):
            return Brief()
        items, more, notices = self._for_prompt(call) if call.prompt.strip() else ([], 0, [])
        if call.moment is not Moment.PROMPT:
            checking = _begin(partial(self._just_stale, call))
            latest = self._latest_work(call)
            if (stale := self._await(checking)) is None:
                notices.append("Stale notes were left out: checking their anchors took too long.")
            with self.connect() as connection:
                items = self._opening(connection, call, stale or [], latest) + items
                items = offers.unseen(connection, call, items)
            if self.deadline is not None and self.project and self.settings.history:
                _begin(partial(self._warm, self.project))
        outcome = Outcome.PARTIAL if notices else Outcome.ANSWERED
        return replace(frame(items, characters, more=more), notices=notices, outcome=outcome)

    def _warm(self, project: str) -> None:
        """What the first prompt would otherwise miss its deadline for."""
        with self.connect() as connection:
            self.searcher.episodes.corpus(connection, [project])
        intent.warm(self.searcher)

    def _just_stale(self, call: Call) -> list[Item]:
        with self.connect() as connection:
            return start.just_stale(connection, self._reader(connection, call))

    def _latest_work(self, call: Call) -> list[Item]:
        """A subagent has its task, and other sessions are none of its business."""
        if self.project is None or call.subagent or call.moment is Moment.SUBAGENT:
            return []
        with self.connect() as connection:
            reader, limit = self._reader(connection, call), self.settings.sessions
            episodes = start.latest_work(connection, reader, self.project, call, limit)
        return history.at_start(episodes, self._fates(episodes))

    def _opening(
        self, connection: Connection, call: Call, stale: list[Item], latest: list[Item]
    ) -> list[Item]:
        """In the order in which they claim room."""
        reader, project = self._reader(connection, call), self.project
        items = list(start.warnings(connection, self.machine))
        if call.moment is Moment.COMPACT and call.subagent is None:
            room = int(self.settings.start_budget * _SAID_SHARE)
            items += user_decisions.decisions(
                connection, call, project, room, any_project=self.unlimited
            )
        items += start.first_notes(connection, reader) + stale
        if call.moment is not Moment.START:
            items += start.session_notes(connection, reader, call)
        items += latest
        if call.moment is Moment.START and items:
            items += start.inbox(connection, project)
        return items

    def _for_prompt(self, call: Call) -> tuple[list[Item], int, list[str]]:
        """Notes and history are searched side by side, and neither may hold up the prompt."""
        topic, notices = Topic.of(call.prompt), []

        def match(searcher: Searcher | None) -> note_matches.Matched:
            with self.connect() as connection:
                reader = self._reader(connection, call)
                return note_matches.for_prompt(connection, searcher, reader, call, topic)

        by_meaning = _begin(partial(match, self.searcher))
        earlier = _begin(partial(self._history, call))
        if (matched := self._await(by_meaning)) is None:
            notices.append("Notes were matched by words alone: the model was not ready.")
            matched = match(None)
        if (found := self._await(earlier)) is None:
            notices.append(_NO_HISTORY)
            return matched.items, matched.more, notices
        cited = [
            item
            for item in history.for_prompt(
                found, self._fates(found.episodes), self.settings.history
            )
            if not any(note_matches.repeats(fold(item.text), wrong) for wrong in matched.wrongs)
        ]
        if cited:  # The best few or nothing: a repeated prompt does not bring ever weaker ones.
            with self.connect() as connection:
                cited = offers.unseen(connection, call, cited)
        return matched.items + cited, matched.more, notices

    def _history(self, call: Call) -> EpisodeMatches:
        if (project := self.project) is None or not self.settings.history:
            return EpisodeMatches([], [])
        with self.connect() as connection:

            def checkout() -> Checkout | None:
                return views.checkout_of(connection, project, self.place)

            return episode_matches.for_prompt(connection, self.searcher, project, call, checkout)

    def _fates(self, episodes: list[StoredEpisode]) -> history.Fates:
        """Those that are known by the deadline. The rest are cached for the next call."""
        fates: dict[str, Fate] = {}

        def judge() -> None:
            with self.connect() as connection:
                for episode in episodes:
                    [shown] = views.shown(connection, [episode], self.place, _FATE_SECONDS)
                    fates[episode.id] = shown.fate

        if any(episode.files for episode in episodes):
            self._await(_begin(judge))
        return dict(fates)

    def _await(self, work: Future[T] | None) -> T | None:
        seconds = None if self.deadline is None else max(self.deadline - time.monotonic(), 0)
        if work is None or not wait([work], seconds).done:
            return None
        if self.deadline is not None and (error := work.exception()):
            log.warning("brief_search_failed", error=repr(error))  # Counted as partial.
            return None
        return work.result()

    def _record(self, call: Call, brief: Brief) -> None:
        with self.connect() as connection, connection.transaction():
            connection.execute(receipts.SQL["unhurried"])
            if call.fresh:
                offers.end_context(connection, call)
            if brief.items:
                offers.record(connection, self.machine, call, brief)
            if call.moment in (Moment.PROMPT, Moment.TOOL):
                tiers.count_reads(connection, [i.id for i in brief.items if i.type == "note"])
            offers.count_calls(connection, self.machine, [(call.tool, brief.outcome, 1)])


@contextmanager
def _turn(call: Call) -> Iterator[None]:
    """Tools that run side by side would each be told the same. They wait, but not for long."""
    lock = _turns[hash(call.session) % len(_turns)]
    held = call.moment is Moment.TOOL and lock.acquire(timeout=_TURN_SECONDS)
    try:
        yield
    finally:
        if held:
            lock.release()


def _begin(work: Callable[[], T]) -> Future[T] | None:
    if not _searches.acquire(timeout=0.1):
        return None
    future = begin(work)
    future.add_done_callback(lambda _: _searches.release())
    return future
