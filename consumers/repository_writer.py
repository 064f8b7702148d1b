"""Writing what belongs to no session: commits and the like, folds and a model's answers."""

from uuid import UUID

import msgspec

from recalld.agents.gathered import DISTIL
from recalld.consumers.chain import Result
from recalld.consumers.messages import Changes
from recalld.core.events import Reason
from recalld.core.text import storable, storable_json
from recalld.distil.shapes import Fold, ModelAnswer
from recalld.history import projects, repository_items
from recalld.history.repository_items import RepositoryItem
from recalld.search.index.terms import terms
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("distil")
_LONGEST_TERM = 200


def write(connection: Connection, source: UUID, results: list[Result]) -> Changes:
    readable = [result for result in results if result.record.values and not result.failure]
    for repository, machine in {
        (r.row.envelope.repository, r.row.envelope.machine) for r in readable
    }:
        if repository:
            projects.ensure(connection, repository, machine)
    rows = []
    for result in readable:
        envelope = result.row.envelope
        project = envelope.repository.identity if envelope.repository else None
        for value in result.record.values:
            if envelope.origin.tool == DISTIL:
                put(connection, source, project, msgspec.convert(value, Fold | ModelAnswer))
            elif project:
                rows.append(
                    _columns(source, project, result, msgspec.convert(value, RepositoryItem))
                )
            else:
                result.fail(Reason.UNEXPECTED_SHAPE, "it names no repository")
    with connection.cursor() as cursor:
        cursor.executemany(repository_items.SQL["put"], rows)
    return Changes()


def put(
    connection: Connection, source: UUID, project: str | None, event: Fold | ModelAnswer
) -> None:
    if isinstance(event, Fold):
        columns = {"thread": event.thread, "project": project, "mark": event.mark}
        state = storable_json(event)
        connection.execute(SQL["put_fold"], columns | {"source": source, "state": state})
    else:
        columns = {"question": event.question, "answer": storable(event.answer)}
        connection.execute(SQL["put_answer"], columns | {"source": source})


def _columns(source: UUID, project: str, result: Result, item: RepositoryItem) -> dict[str, object]:
    changed = (name for change in item.dependencies for name in change.added + change.removed)
    words = terms(" ".join([item.text, item.name, *changed, *item.schemas]))
    return {
        "source": source,
        "kind": item.kind,
        "name": storable(item.name),
        "record": UUID(bytes=result.id),
        "seq": result.row.seq,
        "line": result.record.line,
        "at": item.at,
        "tool": result.row.envelope.origin.tool,
        "machine": result.row.envelope.machine,
        "project": project,
        "terms": sorted({word for word in words if len(word) <= _LONGEST_TERM}),
        "body": storable_json(item),
    }
