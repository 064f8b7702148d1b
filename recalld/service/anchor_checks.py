"""The round that keeps notes true to their repositories between reads."""

from recalld.core.instance import Instance
from recalld.core.journal import Entry
from recalld.history.directory import Directory
from recalld.notes import embeddings, tiers, trust
from recalld.notes.cache import cached_notes
from recalld.notes.checkouts import CheckoutState, CheckoutStates
from recalld.notes.states import SQL, NoteState
from recalld.search.searcher import Searcher
from recalld.service.recorder import record
from recalld.store.connection import Connection

_EMBEDDING_SECONDS = 5

_visited: dict[tuple[str, int], frozenset[tuple[str, str | None]]] = {}
"""For each instance and version of a note, the tips at which it was last checked."""


def check_anchors(
    instance: Instance, connection: Connection, searcher: Searcher | None = None
) -> None:
    """Record breaks and recoveries on default branches, and move notes between tiers.

    Git is not run unless a branch has moved. With a searcher, new notes are embedded too.
    """
    cache = cached_notes(connection)
    if not cache.entries:
        return
    _watch(instance, connection, {s: c.note for s, c in cache.by_stamp.items() if c.note.anchors})
    tiers.move(connection)
    if searcher:
        embeddings.embed_waiting(connection, instance, searcher, _EMBEDDING_SECONDS)


def _watch(instance: Instance, connection: Connection, notes: dict[int, NoteState]) -> None:
    if not notes:
        return
    machine, directory = instance.identity.machine, Directory(connection)
    sites = CheckoutStates(directory, machine)
    clones: dict[object, list[CheckoutState]] = {}
    news: list[Entry] = []
    visited = {}
    for stamp, note in notes.items():
        if (repository := note.written.repository) is None:
            continue
        if repository not in clones:
            where = {"project": directory.effective(repository.identity), "machine": machine}
            folders = [folder for (folder,) in connection.execute(SQL["session_folders"], where)]
            found = (sites.of(note, folder) for folder in (repository.folder, *folders))
            clones[repository] = list({site.clone: site for site in found if site}.values())
        tips = frozenset((s.clone, s.position.default_commit) for s in clones[repository])
        visited[machine, stamp] = tips
        if _visited.get((machine, stamp)) != tips:
            trust.catch_up(note, clones[repository], news)
    if news:
        record(instance, connection, news)
    _visited.clear()
    _visited.update(visited)
