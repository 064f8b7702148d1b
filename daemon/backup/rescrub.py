"""Applying the redaction rules to every place that holds text."""

from collections.abc import Callable
from functools import partial

from recalld.consumers import log, projector, repairs, revisions
from recalld.core.instance import Instance
from recalld.core.journal import Entry, Journal
from recalld.core.redaction import Redactor, current
from recalld.daemon import access
from recalld.health import outdated
from recalld.service import forget
from recalld.store import outcomes
from recalld.store.connection import Connection, despite_conflicts
from recalld.store.outcomes import LoggedOutcome

Show = Callable[[int, int], None]


def scrub(
    instance: Instance,
    connection: Connection,
    redactor: Redactor,
    show: Show = lambda done, total: None,
    *,
    again: bool = False,
) -> None:
    """Redact what has not passed these rules, or `again` everything. It may be cut short anywhere.

    It works from the log, so it reaches records whose files have gone. It leaves the changed
    sources to be projected again, and the old text's traces to `forgetting.finish`.
    """

    def scrub_entry(entry: Entry) -> Entry:
        redactor.values([[entry.body]])
        return entry

    def count(change: Callable[[], int]) -> None:
        with connection.transaction():
            if changed := change():
                forget.leave_residue(instance)
                machine, detail = instance.identity.machine, "the redaction rules have changed"
                outcomes.record(connection, machine, LoggedOutcome.REDACTED, detail, count=changed)

    Journal(instance).rewrite(scrub_entry)
    count(partial(revisions.scrub_letters, connection, redactor))
    if again:
        sources = [source for (source,) in connection.execute(log.SQL["sources"])]
    else:
        sources = outdated.redactions(connection, redactor.version)
    for done, source in enumerate(sources):
        show(done, len(sources))
        change = partial(revisions.scrub, connection, source, redactor, again=again)
        despite_conflicts(partial(count, change))


def rescrub(instance: Instance, show: Show) -> tuple[int, list[str]]:
    """Return how many records changed since the last time, and where their old text may be."""
    redactor = current.redactor(instance)
    with access.database(instance) as connection:
        scrub(instance, connection, redactor, show, again=True)
        repairs.reproject(connection)
        projector.drain(connection)
        forget.leave_residue(instance)
        left = forget.finish(instance, connection)
        [(changed,)] = connection.execute(outdated.SQL["redacted_since_rescrub"])
        machine, detail = instance.identity.machine, "every record was checked"
        outcomes.record(connection, machine, LoggedOutcome.RESCRUBBED, detail)
        return changed, left
