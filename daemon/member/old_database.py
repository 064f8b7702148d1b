"""Erasing what was forgotten on the hub from the database and backups from before joining."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

import psycopg

from recalld.consumers import erasure_plan, projector, repairs
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.state import StateFile, locked
from recalld.daemon import access
from recalld.daemon.backup import backups
from recalld.daemon.member import handover
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.probe import Probe
from recalld.daemon.reconcile.remote_ledger import portions
from recalld.daemon.servers.postgres import Postgres
from recalld.service import forget
from recalld.store.connection import Connection


def erase(instance: Instance, probe: Probe, text: str | None = None) -> list[str]:
    """Return what could not be cleared. Postgres starts only if the hub has a new erasure.

    `text` also reaches what the hub never had, such as an excluded project.
    """
    if not instance.membership:
        return []
    former = handover.former(instance)
    if not handover.has_history(instance):  # No fresh backup can take the place of these.
        return [f"the backup {path}, whose database is gone" for path in backups.own(former)]

    def erased_sources(sources: Collection[UUID]) -> set[UUID]:
        asked = (questions.AskErasedSources(some) for some in portions(sources))
        return set().union(*(probe.ask_hub(question, set[UUID]) for question in asked))

    def tombstones(ids: Collection[UUID]) -> set[UUID]:
        asked = (questions.AskTombstones(some) for some in portions(ids))
        return set().union(*(probe.ask_hub(question, set[UUID]) for question in asked))

    applied = StateFile(instance.folder("state") / "cached-erasures.json", int)
    with locked(instance.folder("run") / "handover.lock"):
        count = probe.ask_hub(questions.AskErasures(), int)
        # Until the hub has every source, it cannot say which of them an erasure touched.
        due = not instance.membership.handing_over and count != (applied.load_or_forget() or 0)
        if not (due or text):
            return []
        with _opened(instance) as connection:
            plans = [erasure_plan.of_tombstones(connection, erased_sources, tombstones)]
            plans += [erasure_plan.of_text(connection, text)] if text else []
            left = []
            for plan in filter(lambda plan: plan.ids, plans):
                if (queue := instance.home / "nats").exists():  # It keeps what it once carried.
                    shutil.rmtree(queue)
                left += forget.forget_in_place(former, connection, plan)
            failures = backups.replace_outdated(former, connection)
        if due and not failures:
            applied.save(count)
    return left + failures


@contextmanager
def _opened(instance: Instance) -> Iterator[Connection]:
    """Brought up to this version, which may be later than the one that left it."""
    url = instance.settings.database_url or Postgres(instance).url()
    try:
        with handover.own_database(instance) as connection:
            access.upgrade(handover.former(instance), url)
            projector.drain(connection)
            repairs.reproject(connection)
            yield connection
    except psycopg.Error as error:
        raise RecalldError(
            f"The database from before joining may still hold what was forgotten: {error}"
        ) from error
