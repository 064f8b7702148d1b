"""Why a line is there. The checkout is read where it is, and only the edits come from the hub."""

import shlex
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec.structs import asdict

from recalld.core.errors import RecalldError
from recalld.core.git.checkout import Checkout, find_checkout, is_folder, real
from recalld.core.text import counted, storable
from recalld.episodes import authorship, commit_traces, explanations, lines, stored, targets, views
from recalld.episodes.authorship import Contribution, EditLines
from recalld.episodes.commit_traces import MadeCommit, Trace
from recalld.episodes.fate import EpisodeEdits, Fate
from recalld.episodes.stored import StoredEpisode
from recalld.episodes.targets import File, Target
from recalld.service.context import Context
from recalld.service.use_case import use_case

Limit = Annotated[int, msgspec.Meta(ge=1, le=100)]

_MOST_MARKS, _RANGES_SHOWN = 200, 6
_FURTHER_FATES_SECONDS = 0.5
Marks = Annotated[list[lines.Mark], msgspec.Meta(max_length=_MOST_MARKS)]


class BlamedEpisode(views.Episode, frozen=True):
    """An episode that wrote the target, or that tried something there which was dropped."""

    evidence: tuple[str, ...]
    request: str
    """The prompt that the edit answered, which may be a follow-up to `ask`."""
    conclusion: str
    """The agent's words about these lines. Empty if it said nothing of them."""
    message: str
    """The tool call that made the edit."""
    show: str
    """The shell command that opens the conversation there."""
    dropped: bool


class Blame(msgspec.Struct, frozen=True):
    episodes: list[BlamedEpisode]
    """The likeliest first, and dropped attempts last."""
    left_out: int
    """How many more there may be, past the limit."""
    notices: list[str]


class Edits(msgspec.Struct, frozen=True):
    edits: list[EditLines]
    committers: dict[str, str]
    """The episodes that ran `git commit` for the target, each with the message that did."""


class Account(msgspec.Struct, frozen=True):
    episode: StoredEpisode
    work: EpisodeEdits
    said: explanations.Surroundings


@dataclass
class _Finding:
    episode: str
    message: str
    evidence: list[str]
    file: File | None = None
    places: list[int] = field(default_factory=list)
    dropped: bool = False
    undone: bool = False
    """The episode itself took the lines back, whatever became of its other work."""


@use_case(reads_checkout=True)
def blame(context: Context, target: str, project: str | None = None, limit: Limit = 5) -> Blame:
    """`limit` holds for the episodes that wrote the target, and again for dropped attempts."""
    checkout, folder = checkout_for(context, project)
    asked = targets.read(checkout, folder, target)
    paths, marks, commit, until = lookup_keys(context, asked)
    found = context.ask(edits_for_blame, project, paths, marks, commit, until)
    groups = [list(_writers(asked, found)), list(_attempts(asked, found.edits))]
    if asked.missing and not groups[1]:
        raise asked.missing
    if commit and asked.commit and not (groups[0] or asked.commit.by_a_bot):
        trace = context.ask(trace_for_blame, project, commit, marks)
        groups[0] = [_Finding(trace.episode, trace.message, [trace.evidence])] if trace else []
    findings = [finding for group in groups for finding in group[:limit]]
    places = [(UUID(finding.episode), UUID(finding.message)) for finding in findings]
    accounts = context.ask(accounts_for_blame, project, places) if places else []
    told = [(f, account) for f, account in zip(findings, accounts, strict=True) if account]
    began = time.monotonic()
    with ThreadPoolExecutor(3) as pool:  # Each mostly waits for git.
        pending = [
            pool.submit(_shown, finding, account, checkout, began, first=not place)
            for place, (finding, account) in enumerate(told)
        ]
    shown = [future.result() for future in pending]
    if len(found.edits) == authorship.MOST_EDITS:
        asked.notices.append(f"Only the latest {authorship.MOST_EDITS:,} edits were compared.")
    return Blame(list(filter(None, shown)), sum(map(len, groups)) - len(findings), asked.notices)


@use_case(verbatim=("marks",))
def edits_for_blame(
    context: Context,
    project: str | None,
    paths: Annotated[list[str], msgspec.Meta(max_length=1000)],
    marks: Marks,
    commit: MadeCommit | None,
    until: datetime | None,
) -> Edits:
    with context.connection() as connection:
        if (found := context.project(connection, project)) is None:
            return Edits([], {})
        made = stored.by_commit(connection, [found], *asdict(commit).values()) if commit else []
        committers = {
            episode.id: own.message
            for episode in made
            for own in episode.detail.commits
            if commit and (own.subject == commit.subject or commit.hash.startswith(own.hash or "-"))
        }
        return Edits(authorship.edits(connection, found, paths, marks, until), committers)


@use_case(verbatim=("marks",))
def trace_for_blame(
    context: Context, project: str | None, commit: MadeCommit, marks: Marks
) -> Trace | None:
    with context.connection() as connection:
        found = context.project(connection, project)
        return commit_traces.find(connection, found, commit, marks) if found else None


@use_case(verbatim=("places",))
def accounts_for_blame(
    context: Context,
    project: str | None,
    places: Annotated[list[tuple[UUID, UUID]], msgspec.Meta(max_length=200)],
) -> list[Account | None]:
    """For each episode and message in it. None if it has been forgotten since."""
    with context.connection() as connection:
        scope = context.scope(connection, project, widen=False)
        found = stored.by_ids(connection, scope, [episode.hex for episode, _ in places])
        known = {e.id: (e, w) for e, w in zip(found, views.work_of(connection, found), strict=True)}
        return [
            Account(*pair, explanations.surroundings(connection, pair[0], message.hex))
            if (pair := known.get(episode.hex))
            else None
            for episode, message in places
        ]


def checkout_for(context: Context, project: str | None) -> tuple[Checkout, Path]:
    """With the folder at which paths start. A token only gets to a checkout that is on record."""
    caller, joined = context.caller, context.instance.membership
    folder = caller.folder if caller.token is None else None
    if folder and project:
        folder = folder / project if is_folder(folder / project) else None
    if folder and (checkout := find_checkout(real(folder))):
        return checkout, real(folder)
    if not joined:
        with context.connection() as connection:
            found = context.project(connection, project)
            if found and (checkout := views.checkout_of(connection, found, folder)):
                return checkout, checkout.top
    if project or caller.project:
        raise RecalldError("This machine has no checkout of that project. Ask where there is one.")
    raise RecalldError("Blame needs a git checkout. Run it in one, or name a project.")


def lookup_keys(
    context: Context, target: Target
) -> tuple[list[str], list[int], MadeCommit | None, datetime | None]:
    text = b"\n".join(authorship.rare_lines(target, _MOST_MARKS))
    marks = lines.marks(text)
    if context.instance.membership:  # The checksum of a line would let the hub guess at a secret.
        from recalld.core.redaction.current import redactor  # It is slow to import.

        marks &= lines.marks(redactor(context.instance).text(text.decode(errors="replace")))
    paths = {storable(path) for file in target.files for path in (file.path, *file.former_paths)}
    if (commit := target.commit) is None:
        return sorted(paths), list(marks), None, None
    made = MadeCommit(commit.hash, commit.subject, commit.authored)
    return sorted(paths), list(marks), made, commit.committed + authorship.CLOCKS_DIFFER


def _writers(target: Target, found: Edits) -> Iterator[_Finding]:
    """A session that ran the commit and wrote some of it goes before one that only did either."""
    claims, ran = authorship.claims(target, found.edits), ["it made the commit"]
    committing = {edit.session_id for edit in found.edits if edit.episode in found.committers}
    for episode, claim in sorted(claims.items(), key=lambda c: c[1].session_id not in committing):
        edit = claim.main_edit
        wrote = claim.wrote.get(edit, [])
        file = wrote[0][0] if wrote else next(f for f in target.files if f.removed & edit.removed)
        evidence = [*_evidence(target, claim), *ran * (episode in found.committers)]
        yield _Finding(episode, edit.message, evidence, file, [p for f, p in wrote if f is file])
    for episode, message in found.committers.items():
        if episode not in claims:
            yield _Finding(episode, message, ran)


def _evidence(target: Target, claim: Contribution) -> Iterator[str]:
    wrote = [pair for each in claim.wrote.values() for pair in each]
    if target.commit:
        total = counted(sum(len(file.asked) for file in target.files), "new line")
        if wrote:
            yield f"its edits wrote {len(wrote):,} of the commit's {total}"
        if claim.removed:
            yield f"its edits removed {claim.removed.total():,} of the commit's removed lines"
        return
    file, places = wrote[0][0], sorted(place for _, place in wrote)
    yield f"its edits wrote {'lines' if len(places) > 1 else 'line'} {_ranges(places)}"
    if (path := claim.main_edit.path) != file.path:
        yield f"it wrote to {path}"
    commits = list(dict.fromkeys(c.hash[:7] for p in places if (c := file.origins.get(p))))
    yield f"committed in {', '.join(commits[:3])}" if commits else "not committed yet"


def _ranges(places: Sequence[int]) -> str:
    runs = [[p + 1 for _, p in run] for _, run in groupby(enumerate(places), lambda e: e[1] - e[0])]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = sum(map(len, runs[_RANGES_SHOWN:]))
    return ", ".join(shown[:_RANGES_SHOWN]) + (f" and {more:,} more" if more else "")


def _attempts(target: Target, edits: Sequence[EditLines]) -> Iterator[_Finding]:
    for file in target.files if target.whole_file else ():
        there = lines.marks(b"\n".join(file.text))
        for episode, made in authorship.attempts(file, edits).items():
            taken_back = frozenset[int]().union(*(edit.taken_back for edit in made)) - there
            lost = frozenset[int]().union(*(edit.added for edit in made)) - there
            undone = len(taken_back) > len(lost)
            main = max(made, key=lambda edit: len(edit.taken_back if undone else edit.added))
            evidence = f"it wrote {counted(len(taken_back if undone else lost), 'line')} here"
            evidence += ", and took that back" if undone else " that the file does not have"
            yield _Finding(episode, main.message, [evidence], file, dropped=True, undone=undone)


def _shown(
    finding: _Finding, account: Account, checkout: Checkout, began: float, *, first: bool
) -> BlamedEpisode | None:
    """None for an attempt that turns out to stand in another file.

    Fates take most of the time. It waits only for the first, and for work on a single file.
    """
    episode, work, file = account.episode, account.work, finding.file
    patient = began + views.SECONDS
    if file and finding.dropped and not finding.undone:
        [here] = views.verdicts([work.within({file.path, *file.former_paths})], checkout, patient)
        if here.fate in (Fate.STANDING, Fate.CHANGED):
            return None
        finding.evidence.append(here.reason)
    deadline = patient if first or len(work.files) == 1 else began + _FURTHER_FATES_SECONDS
    [verdict] = views.verdicts([work], checkout, deadline)
    if file is None:
        conclusion = episode.outcome
    elif finding.dropped:
        conclusion = explanations.why_dropped(account.said, episode)
    else:
        about = file.path, file.text, finding.places, len(episode.files)
        conclusion = explanations.conclusion(account.said, *about)
    words = ["recalld", "show", "--around", finding.message[:12], "--", episode.session_id]
    if not episode.session_id.startswith("-"):
        words = [*words[:2], episode.session_id, *words[2:4]]
    return BlamedEpisode(
        **asdict(views.public(episode, verdict)),
        evidence=tuple(finding.evidence),
        request=account.said.request,
        conclusion=conclusion,
        message=finding.message,
        show=shlex.join(words),
        dropped=finding.dropped,
    )
