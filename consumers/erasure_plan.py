"""Working out all that one `forget` has to reach. Nothing is changed here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any
from uuid import UUID

import msgspec

from recalld.agents import MODULES
from recalld.auth.access import ForbiddenError
from recalld.auth.members import Limit
from recalld.consumers import erasure, log, text_match, tombstones
from recalld.consumers.chain import Follower, Placed, Result
from recalld.consumers.log import LogRow
from recalld.core import journal
from recalld.core.errors import NotFoundError
from recalld.core.events import Envelope, split_ids
from recalld.core.text import storable
from recalld.distil.threads import derived
from recalld.history import receipts, repository_items, sessions
from recalld.notes import versions
from recalld.notes.states import NoteState, load
from recalld.store.connection import Connection
from recalld.store.ids import prefix_range, the_one
from recalld.store.queries import queries

SQL = queries("erasure")


class ErasurePlan(msgspec.Struct):
    ids: set[UUID] = set()
    """The tombstones to add."""
    sources: set[UUID] = set()
    records: set[bytes] = set()
    states: dict[int, bytes] = {}
    """The parser's state after each run of `records`, by the id of the run's last."""
    messages: set[UUID] = set()
    subjects: set[tuple[str, str]] = set()
    paths: set[str] = set()
    """The agents' own files that hold any of it."""
    items: set[str] = set()
    """What a brief would call it."""
    quotes: list[str] = []
    """The text of a message that is forgotten alone. Titles and summaries may quote it."""
    text: str | None = None
    labelled: int = 0
    """Records that stay, as the text is only in their labels."""
    limited: bool = False
    """It is for a caller who may learn nothing of other projects."""
    sessions: int = 0
    """How many are erased whole."""
    projects: list[str] = []
    """The names of their projects."""
    keeps_notes: bool = False
    """Also those that quote what is erased."""
    versions: list[NoteState] = []
    """The earlier versions of a note that is forgotten, which stay as they say something else."""


def of_id(
    connection: Connection, prefix: str, limit: Limit | None = None, *, all_versions: bool = False
) -> ErasurePlan:
    """A note, a message or a session."""
    low, high = prefix_range(prefix)
    notes = connection.execute(SQL["subjects_by_id"], {"prefix": storable(prefix).lower()})
    candidates = [ErasurePlan(subjects={note}) for note in notes]
    candidates += [
        ErasurePlan(
            messages={id}, quotes=[text.strip()] if len(text) >= erasure.QUOTE_LENGTH else []
        )
        for id, text in connection.execute(SQL["messages_by_id"], {"low": low, "high": high})
    ]
    candidates += [
        ErasurePlan(records={record.bytes}, sources={source})
        for record, source in repository_items.records(connection, low, high)
    ]
    if limit:
        candidates = [plan for plan in candidates if _is_within(connection, plan, limit)]
    try:
        session = sessions.find(connection, prefix, limit.projects if limit else None)
    except NotFoundError:
        session = None
    if session and (session.session_id == prefix or not candidates):
        return _of_sessions(connection, ErasurePlan(), [session.number])
    noun = "note, message or session"
    plan = the_one(candidates * (2 if session else 1), noun, prefix, "recalld search")
    plan.sources.update(_column(connection, "sources_titled", quotes=plan.quotes))
    for note in load(connection, "by_ids", ids=[id for _, id in plan.subjects]):
        for old in versions.earlier(connection, note.id):
            if limit and not all(limit.notes(connection, [old.id]).values()):
                continue
            if all_versions or versions.say_the_same(old, note):
                plan.subjects.add(("note", old.id))
            else:
                plan.versions.append(old)
    return _completed(connection, plan, set())


def of_project(connection: Connection, project: str) -> ErasurePlan:
    subjects = connection.execute(SQL["project_subjects"], {"project": project}).fetchall()
    plan = ErasurePlan(
        ids={tombstones.of_subject(tombstones.PROJECT, project)}, subjects=set(subjects)
    )
    numbers = _column(connection, "project_sessions", project=project)
    return _of_sessions(connection, plan, numbers, project)


def of_history(
    connection: Connection, before: datetime, projects: Collection[str] | None
) -> ErasurePlan:
    """The sessions that ended before then. What a later fork repeats of them becomes its own."""
    within = None if projects is None else list(projects)
    numbers = _column(connection, "sessions_before", before=before, projects=within)
    names = _column(connection, "session_projects", sessions=numbers)
    plan = ErasurePlan(sessions=len(numbers), projects=names, keeps_notes=True)
    if not numbers:
        return plan
    plan.messages.update(_column(connection, "session_messages", sessions=numbers))
    for message, source in connection.execute(SQL["inherited_by_others"], {"sessions": numbers}):
        plan.messages.discard(message)
        plan.sources.add(source)
    plan.items.update(_column(connection, "session_items", sessions=numbers))
    whole = _column(connection, "session_sources", sessions=numbers, project=None)
    return _completed(connection, plan, set(whole))


def _of_sessions(
    connection: Connection, plan: ErasurePlan, numbers: list[int], project: str | None = None
) -> ErasurePlan:
    plan.sessions = len(numbers)
    plan.projects = _column(connection, "session_projects", sessions=numbers)
    plan.messages.update(_column(connection, "session_messages", sessions=numbers))
    plan.subjects.update(connection.execute(SQL["session_subjects"], {"sessions": numbers}))
    plan.items.update(_column(connection, "session_items", sessions=numbers))
    whole = _column(connection, "session_sources", sessions=numbers, project=project)
    return _completed(connection, plan, set(whole))


def of_text(connection: Connection, text: str, limit: Limit | None = None) -> ErasurePlan:
    """Whatever holds the text, in any case: also records that never became a message."""
    text = storable(text)
    needle, labelled = text.casefold(), set()
    plan = ErasurePlan(messages=set(_column(connection, "messages_matching", text=text)), text=text)
    sources = {source for (source,) in connection.execute(log.SQL["sources"])}
    if limit:
        plan.messages = limit.messages(connection, plan.messages)
        sources -= limit.foreign_sources(connection, sources) - _journals(connection)
    for source in sources:
        for row in _rows(connection, source):
            envelope = row.envelope
            if text_match.is_in_place(envelope, needle):
                labelled.update(split_ids(row.ids))
            for record_id, record in row.records() if text_match.may_hold(row.body, needle) else ():
                if limit and envelope.origin.tool == journal.TOOL:
                    ids = (str(entry.get("subject_id")) for entry in record.values)
                    if not any(limit.notes(connection, ids).values()):
                        continue
                if text_match.holds(envelope, record, needle):
                    plan.records.add(record_id)
                    plan.sources.add(source)
                    for entry in record.values if envelope.origin.tool == journal.TOOL else ():
                        plan.subjects.add((str(entry.get("topic")), str(entry.get("subject_id"))))
                elif text_match.is_anywhere(record, needle):
                    labelled.add(record_id)
            if needle in (envelope.title or "").casefold():
                plan.ids.add(tombstones.of_title(envelope))
                plan.sources.add(source)
    for letter, *texts in connection.execute(queries("dead")["outside_the_log"]):
        if needle in " ".join(texts).casefold() and not limit:
            plan.ids.add(letter)
    _completed(connection, plan, set())
    plan.labelled = len(labelled - plan.records)
    return plan


def of_tombstones(
    connection: Connection,
    touched: Callable[[Collection[UUID]], set[UUID]],
    standing: Callable[[Collection[UUID]], set[UUID]],
) -> ErasurePlan:
    """What another log has forgotten, though it knows the records by other ids.

    That log says in which of some sources it has erased, and which of some ids are tombstones.
    """
    tools: dict[UUID, str] = dict(connection.execute(SQL["source_tools"]).fetchall())
    sources = touched(tools) | {s for s, tool in tools.items() if tool not in MODULES}
    plan, titles = ErasurePlan(), defaultdict(set)
    for source, text in connection.execute(SQL["titled"]):
        titles[tombstones.of_title(msgspec.json.decode(text, type=Envelope))].add(source)
    for title in standing(titles):
        plan.ids.add(title)
        plan.sources |= titles[title]
    for source in sources:
        names: set[UUID] = set()
        placed: list[Placed] = []
        follower: Follower | None = None
        for row in _rows(connection, source):
            follower = follower or Follower(connection, source, row.envelope.origin)
            for result in follower.read(row):
                names.update(erasure.names_of(result))
                placed += result.messages
        if gone := standing(names):
            plan.ids |= gone
            plan.sources.add(source)
            plan.messages.update(p.id for p in placed if p.identity in gone)
    return _completed(connection, plan, set()) if plan.ids else plan


def confine(connection: Connection, plan: ErasurePlan, limit: Limit) -> None:
    """An erasure goes by identity and so takes every copy. It cannot spare another project's."""
    if not _is_within(connection, plan, limit):
        raise ForbiddenError(
            "A project beyond this machine's limit holds a copy of this, so nothing was erased."
            " Run `recalld forget` on the hub."
        )
    plan.limited = True


def _is_within(connection: Connection, plan: ErasurePlan, limit: Limit) -> bool:
    notes = limit.notes(connection, (id for topic, id in plan.subjects if topic == "note"))
    return (
        all(notes.values())
        and limit.messages(connection, plan.messages)
        >= set(_column(connection, "held_messages", ids=list(plan.messages)))
        and limit.foreign_sources(connection, plan.sources) <= _journals(connection)
    )


def _journals(connection: Connection) -> set[UUID]:
    """A journal holds the notes of every project, so its entries are checked one by one."""
    return {s for s, tool in connection.execute(SQL["source_tools"]) if tool == journal.TOOL}


def _completed(connection: Connection, plan: ErasurePlan, whole: set[UUID]) -> ErasurePlan:
    """Follow messages and notes to every record that holds them, in forks as well."""
    if not plan.keeps_notes:
        quoting = connection.execute(SQL["quoting_subjects"], {"ids": list(plan.messages)})
        plan.subjects.update(quoting)
    plan.ids.update(tombstones.of_subject(*subject) for subject in plan.subjects)
    plan.items.update(f"note:{subject}" for topic, subject in plan.subjects if topic == "note")
    plan.items.update(f"message:{message.hex}" for message in plan.messages)
    cited = connection.execute(receipts.SQL["episodes_of"], {"ids": list(plan.messages)})
    plan.items.update(item for (item,) in cited)
    if plan.text is None:  # A copy that held the text has been found by it.
        receipts.settle(connection)
        plan.messages.update(receipts.copies(connection, plan.items))
    plan.sources |= whole
    plan.sources.update(
        _column(connection, "subject_sources", subjects=[s for _, s in plan.subjects])
    )
    read: set[UUID] = set()
    while True:  # A record may hold further messages, which go with it.
        plan.sources.update(_column(connection, "sources_holding", ids=list(plan.messages)))
        if read == plan.sources:
            break
        for source in plan.sources - read:
            _follow(connection, plan, source, source in whole)
            read.add(source)
    distilled = derived(connection, plan.sources)
    plan.ids |= distilled.letters
    plan.sources |= distilled.sources
    for source in distilled.sources:
        _follow(connection, plan, source, whole=True)
    return plan


def _follow(connection: Connection, plan: ErasurePlan, source: UUID, whole: bool) -> None:
    follower: Follower | None = None
    before: list[Result] = []
    for row in _rows(connection, source):
        envelope = row.envelope
        follower = follower or Follower(connection, source, envelope.origin, keep_states=True)
        results = follower.read(row)
        for placed in (placed for result in results for placed in _meant(plan, result)):
            plan.ids.add(placed.identity)
            plan.messages.add(placed.id)
        to_erase = erasure.records_to_erase(before + results, plan.ids)
        to_erase.update(
            result.id
            for result in results
            if (whole and not result.record.erased)
            or result.id in plan.records
            or (plan.quotes and not result.messages and erasure.echoes(result, plan.quotes))
        )
        plan.records |= to_erase
        _keep_states(plan, before + results)
        plan.ids.update(UUID(bytes=record_id) for record_id in to_erase)
        plan.ids.update(
            mark for r in before + results if r.id in to_erase for mark in erasure.marks_of(r)
        )
        if envelope.title and (whole or erasure.repeats(envelope.title, plan.quotes)):
            plan.ids.add(tombstones.of_title(envelope))
        if to_erase and envelope.origin.tool in MODULES:
            plan.paths.add(envelope.path)
        before = (before + results)[-erasure.ECHO_DISTANCE :]


def _keep_states(plan: ErasurePlan, results: list[Result]) -> None:
    for result in results:
        if result.id in plan.records and result.row.parent and result.state:
            plan.states.setdefault(int.from_bytes(result.id), result.state)
    for result, after in pairwise(results):
        if after.id in plan.records and (after.row is result.row or after.row.parent == result.id):
            plan.states.pop(int.from_bytes(result.id), None)


def _meant(plan: ErasurePlan, result: Result) -> list[Placed]:
    """If the text is in a record but in none of its messages, they all go with the record."""
    meant = [placed for placed in result.messages if placed.id in plan.messages]
    if plan.text and result.id in plan.records:
        needle = plan.text.casefold()
        holding = [placed for placed in result.messages if _says(placed, needle)]
        meant += holding or result.messages
    return meant


def _says(placed: Placed, needle: str) -> bool:
    return any(needle in text.casefold() for text in (placed.message.text, *placed.message.files))


def _rows(connection: Connection, source: UUID) -> Iterator[LogRow]:
    for (seq,) in connection.execute(log.SQL["seqs"], {"source": source}).fetchall():
        yield from log.read(connection, [seq])


def _column(connection: Connection, query: str, **parameters: object) -> list[Any]:
    return [value for (value,) in connection.execute(SQL[query], parameters)]
