"""Following a source's chain through its agent's parser."""

from datetime import datetime
from uuid import UUID

import msgspec
import structlog

from recalld.agents import exported, registry
from recalld.agents.base import Message, Parsed, Parser, TokenUsage, UnreadableError
from recalld.agents.parts import NOTHING
from recalld.agents.tags import TAG, without_injections
from recalld.consumers import log, tombstones
from recalld.consumers.log import LogRow
from recalld.core.events import ID_BYTES, Fault, Origin, Reason, Record, Stage, digest, raw_digest
from recalld.core.text import TEXT_LIMIT, head_and_tail
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")
RETRACTED = "retracted"
"""In an erased record, the ids of the earlier messages that its remaining ones stand in for."""
_MESSAGES_PER_RECORD = 1 << 16

logger = structlog.get_logger()


class Placed(msgspec.Struct, frozen=True, gc=False):
    """A message with its id, its time and its position in the session."""

    raw_id: bytes
    message: Message
    encoded: bytes
    """The text in UTF-8, made once for the id, the row and the index."""
    at: datetime
    position: int
    owner: str
    tool: str

    @property
    def id(self) -> UUID:
        return UUID(bytes=self.raw_id)

    @property
    def identity(self) -> UUID:
        """Stays the same when the message is revised, so tombstones name this."""
        if isinstance(self.message, exported.ExportedMessage):
            return self.id
        return digest(self.owner, self.tool, self.message.key)

    @property
    def former(self) -> UUID | None:
        """The identity that it had under its former key."""
        key = self.message.former_key
        return digest(self.owner, self.tool, key) if key else None

    @property
    def names(self) -> tuple[UUID, ...]:
        """Each id by which it can have been forgotten. A copy from an export knows only `id`."""
        return tuple(filter(None, (self.identity, self.id, self.former)))


class Result(msgspec.Struct):
    """What one record became."""

    id: bytes
    record: Record
    source: UUID
    row: LogRow
    messages: list[Placed] = []
    retracts: list[UUID] = []
    usage: list[TokenUsage] = []
    """Every `at` is filled in."""
    title: str | None = None
    moved_to: str | None = None
    unrecognised: bool = False
    trimmed: bool = False
    failure: tuple[Stage, Fault] | None = None
    state: bytes = b""
    """The parser's state after this record, with `keep_states`."""

    def fail(self, reason: Reason, detail: str) -> None:
        payload = "\n".join(msgspec.json.encode(value).decode() for value in self.record.values)
        self.failure = self.failure or (Stage.PROJECT, Fault(reason, detail, payload))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


class _UnknownTool:
    def feed(self, value: object) -> Parsed:
        raise UnreadableError(Reason.UNKNOWN_TYPE, "this build has no module for the tool")

    def save(self) -> bytes:
        return b""


def _parser(origin: Origin, state: bytes | None) -> Parser:
    return registry.parser(origin, state) or _UnknownTool()


class Follower:
    """Parses the rows of one source, going on from the state that was saved."""

    def __init__(
        self, connection: Connection, source: UUID, origin: Origin, *, keep_states: bool = False
    ) -> None:
        self._connection, self._source, self._origin = connection, source, origin
        self._keep_states = keep_states
        self._names = b"", b""
        """The owner and the tool, which start every id."""
        saved = connection.execute(SQL["progress"], {"source": source}, binary=True).fetchone()
        self.head: bytes | None
        self.last_at: datetime | None
        self.head, state, self.last_at = saved or (None, None, None)
        self.parser = _parser(origin, None)
        if state and not self._resume(state):
            self.head = None

    def _resume(self, state: bytes) -> bool:
        try:
            self.parser = _parser(self._origin, state)
        except (msgspec.DecodeError, ValueError) as error:
            logger.info("parser_state_outdated", source=self._source.hex, error=str(error))
            return False
        return True

    def read(self, row: LogRow) -> list[Result]:
        if row.parent is None or row.parent != self.head:
            self._go_back_to(row)
        state = self.parser.save() if row.torn else None
        results = self._read_row(row)
        if row.torn:  # The finished line will take its place.
            self.parser, self.head = _parser(self._origin, state), row.parent
        else:
            self.head = row.ids[-ID_BYTES:]
        return results

    def _go_back_to(self, row: LogRow) -> None:
        """The chain forked, or has a gap: parse the ancestors that the log has, for their state."""
        self.parser, self.last_at = _parser(self._origin, None), None
        for seq, count in self._ancestors(row) if row.depth else ():
            for ancestor in log.read(self._connection, [seq]):
                self._read_row(ancestor, count)

    def _ancestors(self, row: LogRow) -> list[tuple[int, int]]:
        """Oldest first: each log row on the way here, and how many of its records are."""
        where = {"source": self._source, "depth": row.depth}
        links = self._connection.execute(SQL["links"], where, binary=True).fetchall()
        wanted, depth, found = row.parent, row.depth, []
        for seq, start, parent, ids in sorted(links, key=lambda link: link[1], reverse=True):
            count = depth - start
            if count > 0 and ids[(count - 1) * ID_BYTES : count * ID_BYTES] == wanted:
                found.append((seq, count))
                wanted, depth = parent, start
        return found[::-1]

    def _read_row(self, row: LogRow, count: int | None = None) -> list[Result]:
        records = tombstones.with_states(self._connection, row.records()[:count])
        self._names = _encoded(row.envelope.owner), _encoded(self._origin.tool)
        return [
            self._read(row, row.depth + place if row.parent else record.line, record_id, record)
            for place, (record_id, record) in enumerate(records)
        ]

    def _read(self, row: LogRow, order: int, record_id: bytes, record: Record) -> Result:
        result = Result(record_id, record, self._source, row, trimmed=record.trimmed)
        if record.state:
            self._resume(record.state)
        if record.fault:
            result.failure = Stage.READ, record.fault
        # The messages that an erasure left in a record are stored in the export format.
        parser = exported.ExportParser() if record.erased else self.parser
        for value in record.values:
            if record.erased and RETRACTED in value:
                result.retracts += map(UUID, value[RETRACTED])
                continue
            try:
                parsed = parser.feed(value)
            except UnreadableError as error:
                result.fail(error.reason, str(error))
                continue
            except Exception as error:  # noqa: BLE001 - a parser's bug costs one record
                result.fail(Reason.UNEXPECTED_SHAPE, f"{type(error).__name__}: {error}")
                continue
            if parsed is NOTHING:
                continue
            result.title = parsed.title or result.title
            result.moved_to = parsed.moved_to or result.moved_to
            result.unrecognised |= parsed.unrecognised
            for key in parsed.retracts:
                result.retracts.append(digest(row.envelope.owner, self._origin.tool, key))
            for whole in parsed.messages:
                for message in without_injections([whole]) if TAG in whole.text else (whole,):
                    self._place(result, order, message)
            for usage in parsed.usage:
                at = row.dated(usage.at or self.last_at or row.envelope.modified_at)
                dated = usage if at is usage.at else msgspec.structs.replace(usage, at=at)
                result.usage.append(dated)
        if self._keep_states:
            result.state = self.parser.save()
        return result

    def _place(self, result: Result, order: int, message: Message) -> None:
        # The producers bound each string, but a message may join any number of them.
        if (text := head_and_tail(message.text, TEXT_LIMIT)) is not message.text:
            message, result.trimmed = msgspec.structs.replace(message, text=text), True
        encoded, (owner, tool) = _encoded(text), self._names
        if type(message) is exported.ExportedMessage:  # It keeps the id that it had.
            name = bytes.fromhex(message.key)
        elif message.revision is None:
            name = raw_digest(owner, tool, _encoded(message.key), encoded)
        else:
            name = raw_digest(owner, tool, _encoded(message.key))
        if (position := message.position) is None:
            position = order * _MESSAGES_PER_RECORD + len(result.messages)
        self.last_at, envelope = message.at or self.last_at, result.row.envelope
        at = result.row.dated(self.last_at or envelope.modified_at)
        placed = Placed(name, message, encoded, at, position, envelope.owner, self._origin.tool)
        result.messages.append(placed)
