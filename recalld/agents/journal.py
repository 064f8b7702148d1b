"""recalld's own journal as a source, so that it is tailed and reconciled like a transcript."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from recalld.agents.base import Agent, Json, Parser, Place, Row, Source
from recalld.agents.gathered import NullParser
from recalld.core import journal
from recalld.core.events import Origin


class JournalSource(Agent):
    name = journal.TOOL
    rows_have_ids = True

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return []

    def patterns(self) -> tuple[str, ...]:
        return ("*.jsonl",)

    def sources(self, root: Path, path: Path) -> list[Source]:
        status = path.stat()
        stamp = f"{status.st_size}.{status.st_mtime_ns}"
        return [Source(Origin(self.name, path.stem, ""), root, path, stamp)]

    def rows(self, source: Source) -> Iterator[Row]:
        for line in journal.lines(source.path):
            entry = journal.parse(line)
            yield Row(entry.id if entry else hashlib.sha256(line).hexdigest(), line)

    def place(self, source: Source, value: Json) -> Place | None:
        return None

    def slim(self, value: Json) -> Json:
        return value

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return NullParser()


FACTS = AGENT = JournalSource()
