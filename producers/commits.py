"""The git producer. Each pass is a reconcile: it publishes what a clone has and the log lacks."""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import msgspec
import structlog
from msgspec.structs import replace

from recalld.agents.gathered import GIT
from recalld.core.events import Repository, checksum, digest
from recalld.core.git.checkout import Checkout, checkout_at
from recalld.core.git.commands import GitError
from recalld.core.git.config import UnreadableRepositoryError
from recalld.core.git.identity import describe
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor, current
from recalld.core.state import StateFile
from recalld.core.text import one_line
from recalld.history.repository_items import Gathering, RepositoryItem
from recalld.producers.exclusion import Exclusion
from recalld.producers.log_writer import Held, LogWriter, Publish
from recalld.producers.repositories import Repositories, file_stamp

_BATCH_COMMITS = 250
_BATCH_DOCUMENTS = 10
_STAMPED = ("HEAD", "logs/HEAD", "packed-refs", "reftable", "shallow")

log = structlog.get_logger()


class _Visit(msgspec.Struct, frozen=True):
    """Lets a clone be passed over while neither it nor its source in the log has changed."""

    stamp: str
    logged: int
    gathering: Gathering


def capture(
    instance: Instance,
    held: Held,
    publish: Publish,
    *,
    thorough: bool = False,
    seconds: float = 5,
) -> list[Gathering]:
    """Bring the log up to date with every clone that an agent has worked in.

    Without `thorough`, the log is not asked about a clone whose branches have not moved. What
    `seconds` leave undone is reported as missing, and the next pass goes on with it.
    """
    settings, deadline = instance.settings, time.monotonic() + seconds
    redactor = cache(lambda: current.redactor(instance))
    file = StateFile(instance.folder("state") / "clones.json", dict[str, _Visit], durable=False)
    before, visits = file.load_or_forget() or {}, {}
    for repository in _clones(instance) if settings.distil.commits else ():
        place = repository.folder
        outlet, last = LogWriter(instance, GIT, repository, place), before.get(place)
        try:
            checkout = checkout_at(Path(place))
            if not (checkout and os.path.lexists(checkout.common / "refs")):
                continue
            stamp = _stamp(checkout, repository, settings.distil.commits)
            settled = last and last.stamp == stamp
            if last and settled and not (thorough and _is_doubtful(last, held(outlet.source))):
                visits[place] = last
            elif time.monotonic() >= deadline:
                known = last.gathering if last else Gathering(outlet.source, GIT, place)
                visits[place] = _Visit("", 0, replace(known, missing=known.missing or 1))
            elif describe(checkout).identity == repository.identity:
                ids = held(outlet.source)
                found = _publish(instance, checkout, outlet, ids, publish, redactor, deadline)
                done = bool(found.error) or not found.missing
                visits[place] = _Visit(stamp if done else "", checksum(ids), found)
        except UnreadableRepositoryError as error:
            visits[place] = _Visit("", 0, Gathering(outlet.source, GIT, place, error=str(error)))
    if visits != before:
        file.save(visits)
    return [visit.gathering for visit in visits.values()]


def _is_doubtful(last: _Visit, held: set[bytes]) -> bool:
    return bool(last.gathering.error) or last.logged != checksum(held)


def _clones(instance: Instance) -> list[Repository]:
    exclusion = Exclusion.of(instance)
    return [r for r in Repositories(instance).known() if not exclusion.excludes(r.folder, r)]


def _stamp(checkout: Checkout, repository: Repository, limit: int) -> str:
    """Git moves a branch by renaming a file, which changes the folder that holds it."""
    paths = [checkout.common / name for name in _STAMPED]
    paths += [Path(folder) for folder, _, _ in os.walk(checkout.common / "refs/heads")]
    return digest(repository.identity, repr([limit, *map(file_stamp, paths)])).hex


def _publish(
    instance: Instance,
    checkout: Checkout,
    outlet: LogWriter,
    held: set[bytes],
    publish: Publish,
    redactor: Callable[[], Redactor],
    deadline: float,
) -> Gathering:
    """Oldest first, which is the order that distillation reads them in. It adds to `held`."""
    from recalld.producers import git_history  # It is slow to load, and most passes find no work.

    found, limit = (
        Gathering(outlet.source, GIT, str(checkout.top)),
        instance.settings.distil.commits,
    )
    wanted: set[bytes] = set()

    def send(ids: list[bytes], writings: Iterator[RepositoryItem]) -> None:
        publish(outlet.batch(list(zip(ids, writings, strict=True)), redactor()))
        held.update(ids)

    try:
        listed, ends = (
            git_history.commit_ids(checkout, limit + 1),
            git_history.shallow_ends(checkout),
        )
        # A shallow clone's last commit is sent again once its changes are known.
        commits = {outlet.id(c + "?" * (c in ends)): c for c in reversed(listed[:limit])}
        found, wanted = replace(found, capped=len(listed) > limit), set(commits)
        for ids in _lacking(list(commits), held, _BATCH_COMMITS, deadline):
            send(ids, git_history.commits(checkout, [commits[id] for id in ids]))
        papers = {outlet.id(":".join(d)): d for d in git_history.documents(checkout).items()}
        wanted.update(papers)
        for ids in _lacking(list(papers), held, _BATCH_DOCUMENTS, deadline):
            send(ids, (git_history.document(checkout, *papers[id]) for id in ids))
    except GitError as error:
        log.warning("history_unreadable", repository=found.place, error=str(error))
        found = replace(found, error=one_line(redactor().text(str(error)), 200))
    return replace(found, total=len(wanted), missing=len(wanted - held))


def _lacking(
    ids: list[bytes], held: set[bytes], size: int, deadline: float
) -> Iterator[list[bytes]]:
    """The first batch ignores the deadline, so that a slow repository still makes progress."""
    lacking = [id for id in ids if id not in held]
    for start in range(0, len(lacking), size):
        yield lacking[start : start + size]
        if time.monotonic() >= deadline:
            return
