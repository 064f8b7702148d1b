"""What became of the work behind each finding.

Looking takes git, and the inbox is counted in briefs and metrics. So distillation looks, and the
inbox reads what it saw.
"""

import math
import operator
import os
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import NamedTuple
from uuid import UUID

import structlog

from recalld.core.events import digest
from recalld.core.git.checkout import Checkout
from recalld.core.git.commands import GitError
from recalld.distil.finding_groups import SQL, FindingGroup, grouped
from recalld.distil.shapes import Finding
from recalld.episodes import stored, views
from recalld.episodes.fate import EpisodeEdits, Fate, cache_key, fate
from recalld.episodes.history import History, OutOfTimeError
from recalld.store.connection import Connection

_SECONDS = 10
"""For one finding."""
_AT_ONCE = min(os.cpu_count() or 1, 4)
_IN_BACKGROUND_EVERY = timedelta(hours=6)
_BEST_FIRST = (Fate.STANDING, Fate.CHANGED, Fate.NO_EDITS, Fate.UNKNOWN, Fate.GONE)

log = structlog.get_logger()


class StampedFate(NamedTuple):
    fate: Fate
    stamp: str
    """Changes with the checkout."""
    at: datetime


def known(connection: Connection) -> dict[str, StampedFate]:
    rows = connection.execute(SQL["fates"])
    return {name: StampedFate(Fate(found), stamp, at) for name, found, stamp, at in rows}


def of_group(group: FindingGroup, seen: Mapping[str, StampedFate]) -> Fate | None:
    """The best among its findings: work that was done twice stands if either does."""
    found = {seen[name].fate for name in map(_name, group.findings) if name in seen}
    return next((best for best in _BEST_FIRST if best in found), next(iter(found), None))


def rules_out(group: FindingGroup, found: Fate | None) -> bool:
    """What rests on an edit alone also falls if that was never committed."""
    if not all(map(_depends_on_work, group.findings)):
        return False
    unbacked = all(f.form in ("conclusion", "diagnosis") for f in group.findings)
    return found == Fate.GONE or (found == Fate.NEVER_COMMITTED and unbacked)


def check(connection: Connection, projects: Collection[str] | None, until: float) -> int:
    """Look again where the checkout has changed. Return how many there was no time for.

    `until` is on the monotonic clock, but looking gets at least as long as grouping took. With a
    limit, what was seen lately is left as it is.
    """
    began = time.monotonic()
    seen, groups = known(connection), grouped(connection, projects)
    if began < until:  # Grouping a large history can take all the time of every turn.
        until = max(until, 2 * time.monotonic() - began)
    wanted = {
        _name(finding): (finding, group.project)
        for group in groups
        for finding in filter(_depends_on_work, group.findings)
        if group.project and not (group.reversed or group.ruling == "rejected")
    }
    if projects is None and seen.keys() - wanted.keys():
        connection.execute(SQL["keep_fates"], {"kept": list(map(UUID, wanted))})
    lately = datetime.now(UTC) - _IN_BACKGROUND_EVERY * (until < math.inf)
    due = [name for name in wanted if name not in seen or seen[name].at < lately]
    place = cache(partial(_place, connection))

    def prepared(name: str) -> Callable[[], tuple[Fate, str]]:
        finding, project = wanted[name]
        work = None if finding.evidence.commit else _episodes_work(connection, finding)
        return partial(_look, finding, work, place(project), seen.get(name))

    # Looking is mostly waiting for git. With a limit nobody waits, and one at a time is gentler.
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        looks = (map if until < math.inf else pool.map)(operator.call, map(prepared, due))
        for done, name in enumerate(due):
            if time.monotonic() >= until:
                return len(due) - done
            found, stamp = next(looks)
            row = {"finding": name, "fate": str(found), "stamp": stamp}
            connection.execute(SQL["put_fate"], row)
    finally:
        pool.shutdown(cancel_futures=True)
    return 0


def _depends_on_work(finding: Finding) -> bool:
    """A rule, a correction and a dropped approach hold whatever became of the code."""
    return finding.kind in ("decision", "root_cause") and finding.place in ("session", "commit")


def _name(finding: Finding) -> str:
    return digest(finding.id, finding.turn).hex


def _place(connection: Connection, project: str) -> tuple[Checkout, str | None] | None:
    """The project's checkout and its head."""
    if (checkout := views.checkout_of(connection, project, None)) is None:
        return None
    try:
        return checkout, History(checkout, time.monotonic() + _SECONDS).head()
    except (GitError, OutOfTimeError) as error:
        log.info("fates_unknown", project=project, error=str(error))
        return None


def _look(
    finding: Finding,
    work: EpisodeEdits | None,
    place: tuple[Checkout, str | None] | None,
    before: StampedFate | None,
) -> tuple[Fate, str]:
    if place is None:
        return Fate.UNKNOWN, ""
    (checkout, head), deadline = place, time.monotonic() + _SECONDS
    commit = finding.evidence.commit
    stamp = cache_key(work, checkout, head) if work else digest(head or "").hex
    if before and before.stamp == stamp:
        return before.fate, stamp
    try:
        work = _commits_work(commit, finding.at, History(checkout, deadline)) if commit else work
    except (GitError, OutOfTimeError) as error:
        log.info("fate_unknown", commit=commit, error=str(error))
    if work is None:
        return Fate.UNKNOWN, ""
    verdict = fate(work, checkout, deadline)
    return verdict.fate, stamp if verdict.settled else ""


def _episodes_work(connection: Connection, finding: Finding) -> EpisodeEdits | None:
    rows = connection.execute(SQL["episode_of_message"], {"message": finding.evidence.message_id})
    for episode in stored.by_ids(connection, None, [name for (name,) in rows]):
        return views.work_of(connection, [episode])[0]
    return None


def _commits_work(commit: str, at: datetime, history: History) -> EpisodeEdits:
    written = [change.written() for change in history.changes([commit])]
    return EpisodeEdits(at, [edit.path for edit in written], written, (), at)
