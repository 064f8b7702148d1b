"""Reading the store whole: in the form that `import` reads again, or by SQL."""

import re
from collections.abc import Iterator

import msgspec

from recalld.core.events import Repository
from recalld.history import projects, sessions
from recalld.notes import lookup
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store import user_sql
from recalld.store.connection import Connection

_CONTROL_OR_SEPARATOR = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
_CHUNK_BYTES = 1 << 16


@use_case(all_projects=True, slow=True)
def export(context: Context) -> Iterator[bytes]:
    """One JSON object a line, in pieces that need not end with a line."""
    chunk = bytearray()
    with context.connection() as connection:
        for line in lines(connection):
            chunk += line
            if len(chunk) >= _CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    yield bytes(chunk)


@use_case(hub_only=True)
def run_sql(context: Context, query: str) -> user_sql.SqlResult:
    with context.connection() as connection:
        return user_sql.query(connection, query)


def lines(connection: Connection) -> Iterator[bytes]:
    """JSON allows U+0085, U+2028 and U+2029 raw, but many readers would end a line at them."""
    for item in _everything(connection):
        yield _CONTROL_OR_SEPARATOR.sub(_escaped, msgspec.json.encode(item)) + b"\n"


def _escaped(character: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(character[0].decode())


def _everything(connection: Connection) -> Iterator[dict[str, object]]:
    """A session names its repository, as a project's name means nothing to another instance."""
    repositories: dict[object, Repository] = {
        project.name: Repository(project.id, project.name, project.folder)
        for project in projects.projects(connection)
    }
    for item in sessions.export(connection):
        is_session = item["type"] == "session"
        yield item | {"repository": repositories.get(item["project"])} if is_session else item
    yield from lookup.export(connection)
