"""What a machine would send to a hub, for the user to see before joining."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import structlog

from recalld.agents.base import BusyError, UnreadableError
from recalld.core import journal
from recalld.core.events import Origin, Repository
from recalld.core.instance import Instance
from recalld.daemon.member import handover
from recalld.producers.batcher import Batcher, Location
from recalld.producers.finder import signature

log = structlog.get_logger()


class ProjectPreview(msgspec.Struct, frozen=True):
    """One project. None stands for sessions and notes that belong to no project."""

    name: str | None
    folder: str | None
    sessions: int
    notes: int


def shares(instance: Instance) -> list[ProjectPreview]:
    """Excluded projects are left out, as they are in capture."""
    sessions = {(o.tool, o.session): found for o, found in _origins(instance) if o.session}
    notes = [
        msgspec.convert(entry.body.get("repository"), Repository | None)
        for entry in journal.Journal(instance).entries()
        if (entry.topic, entry.type, entry.erased) == ("note", "written", False)
    ]
    projects = {_key(found): found for found in (*notes, *sessions.values())}
    of_sessions, of_notes = Counter(map(_key, sessions.values())), Counter(map(_key, notes))
    listed = [
        ProjectPreview(
            p.name if p else None, p.folder if p else None, of_sessions[key], of_notes[key]
        )
        for key, p in projects.items()
    ]
    return sorted(listed, key=lambda share: (-share.sessions, share.name or ""))


def _key(repository: Repository | None) -> str | None:
    return repository.identity if repository else None


def _origins(instance: Instance) -> Iterator[tuple[Origin, Repository | None]]:
    """A session's own source comes after its subagents', which may have worked elsewhere."""
    found: dict[Origin, Repository | None] = {}
    batcher = Batcher(instance)
    for source in handover.sources_on_disk(instance):
        try:
            location = batcher.locate(source)
        except (OSError, BusyError, UnreadableError) as error:
            log.info("source_not_located", path=str(source.path), error=str(error))
            location = Location()
        empty = source.stamp is None and signature(str(source.path))[1:2] == (0,)
        if not (location.excluded or empty):
            found[source.origin] = location.repository
    if handover.has_history(instance):
        with handover.own_database(instance) as connection:
            for envelope in handover.envelopes(instance, connection):
                found.setdefault(envelope.origin, envelope.repository)
    yield from sorted(found.items(), key=lambda item: item[0].subagent is None)
