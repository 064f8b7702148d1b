"""Running the git and GitHub producers beside the database, where they need no queue."""

import time
from functools import partial
from pathlib import Path

from recalld.agents.base import Place
from recalld.agents.gathered import GIT, GITHUB
from recalld.consumers import projector
from recalld.consumers.projections import reset
from recalld.core.instance import Instance
from recalld.core.redaction.current import redactor
from recalld.history import repository_items
from recalld.history.directory import Directory
from recalld.history.repository_items import Gathering
from recalld.producers.commits import capture
from recalld.producers.exclusion import Exclusion
from recalld.producers.repositories import Repositories
from recalld.store import outcomes
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger
from recalld.store.outcomes import LoggedOutcome


def introduce(instance: Instance, folder: Path) -> None:
    """Follow this clone from now on, though no agent has worked in it."""
    Repositories(instance).identify(Place(str(folder)))


def commits(
    instance: Instance, connection: Connection, seconds: float, *, thorough: bool = True
) -> list[Gathering]:
    held = DatabaseLedger(connection, instance.identity.machine).ids
    publish = partial(projector.store_and_project, connection)
    found = capture(instance, held, publish, thorough=thorough, seconds=seconds)
    if set(map(repr, found)) != {
        repr(g) for g in repository_items.coverage(connection) if g.tool == GIT
    }:
        repository_items.file(connection, GIT, found)
    for source in repository_items.damaged(connection, found) if thorough else ():
        reset(connection, source)
        projector.drain(connection, only=source)
        detail = "rows were missing from a repository's commits and documents"
        outcomes.record(
            connection, instance.identity.machine, LoggedOutcome.REPROJECTED, detail, tool=GIT
        )
    return found


def github(instance: Instance, connection: Connection, *, now: bool) -> list[Gathering]:
    """Poll the repositories that are due, or with `now` all of them."""
    settings = instance.settings.distil.github
    before = {g.place: g for g in repository_items.coverage(connection) if g.tool == GITHUB}
    if not (settings.repositories or before):
        return []
    from recalld.producers.github import poll, repository_of
    from recalld.producers.github_client import Client

    blocked = (float(g.cursors.get("blocked_until", 0)) for g in before.values())
    client = Client(settings, instance.environ, max(blocked, default=0))
    exclusion = Exclusion.of(instance)
    held, found = DatabaseLedger(connection, instance.identity.machine).ids, []
    for name in dict.fromkeys(settings.repositories):
        repository, last = repository_of(settings, name), before.get(name)
        repository = Directory(connection).repository(repository.identity) or repository
        if exclusion.excludes(None, repository):
            continue
        age = time.time() - float(last.cursors.get("polled", 0) if last else 0)
        if now or last is None or age >= settings.every_minutes * 60:
            publish = partial(projector.store_and_project, connection)
            last = poll(instance, client, repository, name, last, held, publish, redactor(instance))
        found.append(last)
    repository_items.file(connection, GITHUB, found)
    return found
