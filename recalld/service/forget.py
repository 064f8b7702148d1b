"""Forgetting: the preview, the erasure, and what it leaves to do outside the log."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from recalld.auth import members
from recalld.auth.members import Limit
from recalld.consumers import erasure_plan, projector, repairs, tombstones
from recalld.consumers.erasure_plan import ErasurePlan
from recalld.consumers.projections import reset
from recalld.core import journal
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.journal import Entry, Journal, Subject
from recalld.core.state import locked
from recalld.core.text import counted, one_line
from recalld.distil import profile_files
from recalld.episodes import writer as episodes
from recalld.history import projects
from recalld.notes.callers import require_person
from recalld.search import index, vectors
from recalld.service import authors, recorder, vacuum
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection
from recalld.store.queries import named_everywhere, queries

SQL = queries("erasure")

_IDS_IN_AN_ENTRY = 20_000
_SAMPLE_CHARACTERS = 200


class Sample(msgspec.Struct, frozen=True):
    kind: str
    text: str


class Version(msgspec.Struct, frozen=True):
    id: str
    text: str


class OutOfReach(msgspec.Struct, frozen=True):
    """Where it may still be."""

    files: list[str]
    """The agents' own."""
    backups: list[str]
    """Those that the user made. recalld's own are replaced by a fresh one."""
    other: list[str]


class Forgotten(msgspec.Struct, frozen=True):
    erased: bool
    """False for a preview, and if nothing matched."""
    notes: list[str]
    messages: int
    records: int
    samples: list[Sample]
    """A few of the notes and messages, in a preview."""
    out_of_reach: OutOfReach
    sessions: int = 0
    """How many go whole."""
    projects: list[str] = []
    """The names of their projects."""
    versions_left: list[Version] = []
    """A note's earlier versions that say something else. They stay, without `versions`."""


class ForgetResult(NamedTuple):
    report: Forgotten
    matched: bool


@use_case(writes=True, slow=True, verbatim=("matching",))
def erase(
    context: Context,
    id: str | None = None,
    matching: str | None = None,
    project: str | None = None,
    before: datetime | None = None,
    *,
    everything: bool = False,
    yes: bool = False,
    replace_backups: bool = False,
    versions: bool = False,
) -> ForgetResult:
    """Without `yes`, only a preview. `replace_backups` renews them even if nothing is erased.

    With `before`, `project` and `everything` say whose old sessions go.
    `matching` is not redacted on its way: as a mark it would match every other redacted secret.
    """
    machine, instance, daemon = context.limited_machine(), context.instance, context.services.daemon
    require_person(authors.caller_author(context), "erase")
    check_target(id, matching, project, before, everything=everything)
    if replace_backups:
        context.require_command()
        context.access.require_everything()
    with context.connection() as connection:
        limit = members.limit_of(connection, machine) if machine else None
        if before:
            scope = context.scope(connection, project, everything=everything)
            found = plan_history(connection, before.astimezone(), scope, limit)
        else:
            project, folder = (
                project and context.project(connection, project),
                context.caller.folder,
            )
            found = plan(
                connection, id, matching, project, folder or Path("/"), limit, versions=versions
            )
        report = (forget if yes else preview)(instance, connection, found)
        left = report.out_of_reach
        if replace_backups:
            outdate_backups(instance)
        if yes or replace_backups:
            left.other.extend(daemon.replace_backups(instance, connection, always=replace_backups))
        if found.ids and context.caller.origin == "cli" and context.caller.token is None:
            left.backups.extend(daemon.manual_backups(instance, connection))
        elif found.ids:
            left.other.append("exports, and backups that were made by `recalld backup`")
    return ForgetResult(report, bool(found.ids))


def plan(
    connection: Connection,
    id: str | None,
    matching: str | None,
    project: str | None,
    folder: Path,
    limit: Limit | None = None,
    *,
    versions: bool = False,
) -> ErasurePlan:
    check_target(id, matching, project)
    _catch_up(connection)
    if matching is not None:
        found = erasure_plan.of_text(connection, matching, limit)
    elif project is not None:
        found = erasure_plan.of_project(connection, projects.known(connection, project, folder))
    else:
        found = erasure_plan.of_id(connection, id or "", limit, all_versions=versions)
    if limit:
        erasure_plan.confine(connection, found, limit)
    return found


def plan_history(
    connection: Connection,
    before: datetime,
    scope: frozenset[str] | None,
    limit: Limit | None = None,
) -> ErasurePlan:
    _catch_up(connection)
    found = erasure_plan.of_history(connection, before, scope)
    if limit:
        erasure_plan.confine(connection, found, limit)
    return found


def _catch_up(connection: Connection) -> None:
    projector.drain(connection)
    repairs.reproject(connection)  # A message is traced to its record by today's parser.


def check_target(
    id: str | None,
    matching: str | None,
    project: str | None,
    before: datetime | None = None,
    *,
    everything: bool = False,
) -> None:
    given = [
        choice
        for choice in (id, matching, None if before else project, before)
        if choice is not None
    ]
    if len(given) != 1 or (everything and not before):
        raise RecalldError(
            "Name one thing to forget: an id, some matching text, a project, or old sessions."
        )
    if any(text is not None and not text.strip() for text in (id, matching, project)):
        raise RecalldError("What to forget is empty. Give an id, some text or a project.")


def preview(instance: Instance, connection: Connection, plan: ErasurePlan) -> Forgotten:
    subjects = [subject for _, subject in plan.subjects]
    where: dict[str, object] = {"subjects": subjects, "ids": list(plan.messages)}
    samples = connection.execute(SQL["samples"], where).fetchall()
    elsewhere = list(_elsewhere(instance, connection, plan, where))
    return Forgotten(
        erased=False,
        notes=sorted(subject for topic, subject in plan.subjects if topic == "note"),
        messages=len(plan.messages),
        records=len(plan.records),
        samples=[Sample(kind, one_line(text, _SAMPLE_CHARACTERS)) for kind, text in samples],
        out_of_reach=OutOfReach(sorted(plan.paths), [], elsewhere),
        sessions=plan.sessions,
        projects=plan.projects,
        versions_left=[
            Version(old.id, one_line(old.written.text, _SAMPLE_CHARACTERS)) for old in plan.versions
        ],
    )


def _elsewhere(
    instance: Instance, connection: Connection, plan: ErasurePlan, where: dict[str, object]
) -> Iterator[str]:
    own = {"own": instance.identity.machine}
    for (machine,) in connection.execute(SQL["other_journals"], where | own).fetchall():
        yield f"the journal of the machine {machine}"
    if plan.labelled:
        yield (
            f"{counted(plan.labelled, 'record')} with the text only in a folder, branch or other"
            " label; forget their session or project"
        )
    [(repeats,)] = connection.execute(SQL["repeats"], where)
    if repeats and plan.text is None and not plan.limited:
        yield f"{counted(repeats, 'message')} with the same text; `forget --matching` erases those"
    for (id,) in () if plan.limited else connection.execute(SQL["repeating_notes"], where):
        yield f"the note {id[:12]}, which holds the same text"
    [(waiting,)] = connection.execute(SQL["waiting"])
    if waiting:
        yield (
            f"{counted(waiting, 'event')} from a newer version, unread until this hub is upgraded;"
            " `recalld machines discard NAME` drops them"
        )


def forget(instance: Instance, connection: Connection, plan: ErasurePlan) -> Forgotten:
    """The journal entries come first: after a crash or a restore, the rest follows from them."""
    report = preview(instance, connection, plan)
    if not plan.ids:
        return report
    with locked(_lock(instance)):
        leave_residue(instance)
        outdate_backups(instance)
        recorder.record(instance, connection, _entries(plan))
        if plan.text:
            Journal(instance).drop_damaged(plan.text)
        projector.drain(connection)
        report.out_of_reach.other.extend(_finish(instance, connection, _nats_url(instance)))
    return replace(report, erased=True, samples=[])


def forget_in_place(instance: Instance, connection: Connection, plan: ErasurePlan) -> list[str]:
    """With no journal entry, which would go to the hub: for a joined machine's old database."""
    with locked(_lock(instance)):
        leave_residue(instance)
        outdate_backups(instance)
        with connection.transaction():
            for entry in _entries(plan):
                for source in tombstones.add(connection, entry):
                    reset(connection, source)
        projector.drain(connection)
        return _finish(instance, connection, None)


def _entries(plan: ErasurePlan) -> list[Entry]:
    ids, sources = (sorted(name.int for name in names) for names in (plan.ids, plan.sources))
    subject, starts = secrets.token_hex(16), range(0, len(ids), _IDS_IN_AN_ENTRY)
    parts = (
        journal.Erasure(
            some, sources, [(n, list(plan.states[n])) for n in some if n in plan.states]
        )
        for some in (ids[start : start + _IDS_IN_AN_ENTRY] for start in starts)
    )
    return [Entry(journal.ERASURE, subject, "forgotten", asdict(part)) for part in parts]


def outdate_backups(instance: Instance) -> None:
    """Say that text is about to be erased, so that the backups are replaced even after a crash."""
    _backups_marker(instance).touch()


def backups_are_outdated(instance: Instance) -> bool:
    return _backups_marker(instance).exists()


def renew_backups(instance: Instance, connection: Connection, renew: Callable[[], None]) -> None:
    """Call `renew` if they are outdated, with every erasure finished and none beginning."""
    with locked(_lock(instance)):
        if backups_are_outdated(instance):
            recorder.catch_up(instance, connection, Journal(instance).files())
            projector.drain(connection)
            _finish(instance, connection, _nats_url(instance))
            renew()
            _backups_marker(instance).unlink()


def keep_erasures(instance: Instance, connection: Connection) -> None:
    """Before a restore: copy to the journal the erasures that only the database knows of."""
    own = Journal(instance)
    held = [entry.id for entry in own.entries() if entry.topic == journal.ERASURE]
    rows = connection.execute(SQL["other_erasures"], {"held": held}).fetchall()
    if rows:
        own.append(Entry(journal.ERASURE, *row) for row in rows)


def replay(instance: Instance, connection: Connection) -> None:
    """Bring a restored database up to the journal: its erasures, and the notes written since."""
    recorder.catch_up(instance, connection, Journal(instance).files())
    if tombstones.exist(connection):
        leave_residue(instance)
        projector.drain(connection)
        _finish(instance, connection, None)


def finish(instance: Instance, connection: Connection) -> list[str]:
    """What an erasure leaves to do, once it is projected. Returns what could not be cleared.

    It needs the daemon, which also calls it to finish an erasure that was cut short.
    """
    with locked(_lock(instance)):
        return _finish(instance, connection, _nats_url(instance))


def finish_residue(instance: Instance, connection: Connection) -> list[str]:
    """`finish`, if any text was removed since the last time."""
    with locked(_lock(instance)):
        if not _residue_marker(instance).exists():
            return []
        projector.drain(connection)
        return _finish(instance, connection, _nats_url(instance))


def _finish(instance: Instance, connection: Connection, nats_url: str | None) -> list[str]:
    own = Journal(instance)
    own.blank(forgotten(connection, own.subjects()))
    episodes.drain(connection)
    connection.execute(SQL["drop_empty_sessions"])
    known = [(tombstones.PROJECT, id) for (id,) in connection.execute(SQL["projects"])]
    gone = [id for _, id in forgotten(connection, known)]
    connection.execute(SQL["drop_empty_projects"], {"ids": gone})
    for sweep in named_everywhere("sweep"):
        connection.execute(sweep)
    index.purge(connection)
    vectors.drop_orphans(connection)
    for cache in instance.folder("state").glob("cached-*"):
        cache.unlink(missing_ok=True)
    if (instance.home / "profile").exists():
        profile_files.write(instance, connection)
    if not _residue_marker(instance).exists():
        return []
    left = vacuum.clear(instance, connection, nats_url)
    _residue_marker(instance).unlink()
    return left


def forgotten(connection: Connection, subjects: Iterable[Subject]) -> set[Subject]:
    names = {tombstones.of_subject(*subject): subject for subject in subjects}
    return {names[name] for name in tombstones.among(connection, names)}


def leave_residue(instance: Instance) -> None:
    """Say that text is about to be removed, so that the next `finish` clears the servers' files."""
    _residue_marker(instance).touch()


def _nats_url(instance: Instance) -> str | None:
    """None on a joined machine, whose old queue no longer runs."""
    endpoints = None if instance.membership_file.exists() else instance.endpoints_file.load()
    return endpoints.nats_url if endpoints else None


def _backups_marker(instance: Instance) -> Path:
    return instance.folder("state") / "outdated-backups"


def _residue_marker(instance: Instance) -> Path:
    return instance.folder("state") / "residue"


def _lock(instance: Instance) -> Path:
    return instance.folder("run") / "erasure.lock"
