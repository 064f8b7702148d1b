"""What was worked on in a period: its sessions, episodes and commits, by project and branch."""

import re
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import asdict, force_setattr, replace

from recalld.core.errors import RecalldError
from recalld.core.periods import Period, parse_period
from recalld.core.text import one_line
from recalld.episodes import commit_links, outcomes, stored, views
from recalld.episodes.commits import TRAILER
from recalld.episodes.fate import Fate
from recalld.episodes.paths import is_document
from recalld.episodes.stored import StoredEpisode
from recalld.history import repository_items
from recalld.history.repository_items import RepositoryItem
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("overview")
_TITLE_LIMIT, _REPLY_LIMIT = 100, 240
_SECONDS, _QUICK_SECONDS = 10, 1
"""For the fates that tell done from dropped. The others are judged only within the second."""
_MERGE = re.compile(r"Merge pull request #(\d{1,9}) from [^/\s]+/(\S+)")
_REVERT = re.compile(r'Revert "(.*)"')
_NEXT_DAY = timedelta(days=1)
_FAR = datetime(9999, 1, 1, tzinfo=UTC)

State = Literal["done", "decided", "dropped", "open"]


class Work(msgspec.Struct, frozen=True):
    """The part of one session that lies in a period."""

    project: str | None
    session_id: str
    tool: str
    machine: str
    branch: str | None
    folder: str | None
    title: str
    first_at: datetime
    last_at: datetime
    prompts: int
    tool_calls: int
    edited: list[str]
    """The files named by the agent's editing tools, the most edited first."""
    resumed_with: str | None
    """The period's first prompt, if the session began earlier."""
    last_reply: str | None


class CommitLine(msgspec.Struct, frozen=True):
    commit: str | None
    subject: str
    reason: str = ""
    """What its body says, in short."""


class Task(views.Episode, frozen=True):
    """An episode, with what it comes to in a report."""

    committed: tuple[CommitLine, ...] = ()
    """The period's commits that came from it, or else the next day's. The largest first."""
    left: tuple[str, ...] = ()
    """The open steps of the agent's checklist."""
    reverted: bool = False
    """The period saw each of those commits reverted."""
    is_open: bool = False
    """It stopped short, and its branch saw no later work in the period."""
    state: State = "done"

    def __post_init__(self) -> None:
        # Worked out here, as a joined machine replaces the fate after the hub has answered.
        force_setattr(self, "state", self._state())

    def _state(self) -> State:
        lost = self.fate == Fate.NEVER_COMMITTED and not self.committed
        if lost and self.outcome and all(map(is_document, self.files)):
            return "decided"  # A plan is written to be thrown away.
        if self.reverted or lost:
            return "dropped"
        if self.is_open:
            return "open"
        return "done" if self.files or self.committed or self.pull_requests else "decided"


class PullRequestLine(msgspec.Struct, frozen=True):
    number: int
    title: str = ""
    url: str | None = None
    merged_at: datetime | None = None


class BranchWork(msgspec.Struct, frozen=True):
    branch: str | None
    pull_requests: list[PullRequestLine]
    episodes: list[Task]
    """Oldest first."""


class ProjectWork(msgspec.Struct, frozen=True):
    project: str | None
    sessions: list[Work]
    branches: list[BranchWork] = []
    commits: int = 0
    """Those written in the period, by anyone, without merges."""
    commits_without_session: list[CommitLine] = []
    notices: list[str] = []
    """Why the commits may be incomplete."""


class Standup(msgspec.Struct, frozen=True):
    since: datetime
    until: datetime
    """Exclusive."""
    projects: list[ProjectWork]
    """The one with the most prompts first."""


@use_case(slow=True)
def read_standup(
    context: Context,
    period: str,
    project: str | None,
    since: str | None = None,
    until: str | None = None,
    *,
    everything: bool = False,
    widen: bool = True,
) -> Standup:
    span = read_period(period, datetime.now(UTC), since, until)
    started = time.monotonic()
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=widen)
        bounds = {"since": span.start, "until": span.end}
        within = None if scope is None else list(scope)
        works = _by_project(fetch(connection, Work, SQL["work"], projects=within, **bounds))
        active = {i for (i,) in connection.execute(SQL["active"], {"projects": within} | bounds)}
        overlapping = stored.latest(connection, scope, since=span.start, until=span.end)
        episodes = _by_project(e for e in reversed(overlapping) if e.id in active)
        # The merge that names a branch's pull request may come after the period.
        commits = _by_project(repository_items.commits(connection, scope, span.start, _FAR))
        found = []
        for name in dict.fromkeys([*works, *commits]):
            items = [captured.item for captured in commits[name]]
            own = [item for item in items if item.at < span.end and not _is_merge(item)]
            # What was edited in the evening is often committed the next morning.
            soon = [i for i in items if i.at < span.end + _NEXT_DAY and not _is_merge(i)]
            links = (
                commit_links.of_commits(connection, commits[name][0].project_id, soon)
                if soon
                else {}
            )
            linked, unlinked = _linked(own, links)
            makers = [links[item.name].episodes[0] for item in own if item.name in links]
            told = list({e.id: e for e in (*makers, *episodes[name])}.values())
            ended = {e.id for e in told if e.ended_at < span.end}
            later, _ = _linked([item for item in soon if item.at >= span.end], links)
            linked = {key: lines for key, lines in later.items() if key in ended} | linked
            shipped = {link.episodes[0].id for link in links.values()}
            shipped |= {episode.id for episode in told if episode.detail.commits}
            judged = _judged(context, connection, told, shipped, started)
            tasks = _tasks(told, judged, linked, own, span)
            branches = [_closed(branch, span) for branch in _branches(tasks, told, items)]
            if works[name] or own:
                sessions, notices = list(map(_shortened, works[name])), _notices(connection, name)
                found.append(ProjectWork(name, sessions, branches, len(own), unlinked, notices))
    found.sort(key=lambda group: -sum(work.prompts for work in group.sessions))
    return Standup(span.start, span.end, found)


def read_period(
    text: str, now: datetime, since: str | None = None, until: str | None = None
) -> Period:
    """One time, or `FIRST..LAST`. `since` and `until` give the two ends in its place."""
    first, dots, last = text.partition("..")
    if since or until:
        first, last = since or until or "", until or "today"
    elif dots:
        last = last.strip() or "today"
    else:
        last = first
    span = Period(_period(first, now).start, _period(last, now).end)
    if span.start >= span.end:
        raise RecalldError(f"The period ends before it starts: {first!r} is after {last!r}.")
    return span


def _period(text: str, now: datetime) -> Period:
    """`week` is today and the six days before it, so it is not empty on a Monday morning."""
    if text.strip().lower() == "week":
        return Period(parse_period("6 days ago", now).start, parse_period("today", now).end)
    return parse_period(text, now)


T = TypeVar("T", Work, StoredEpisode, repository_items.Captured)


def _by_project(rows: Iterable[T]) -> dict[str | None, list[T]]:
    groups: dict[str | None, list[T]] = defaultdict(list)
    for row in rows:
        groups[row.project].append(row)
    return groups


def _linked(
    commits: list[RepositoryItem], links: dict[str, commit_links.CommitLink]
) -> tuple[dict[str, list[CommitLine]], list[CommitLine]]:
    """Each commit under the episode that it likeliest came from, and those that have none."""
    linked: dict[str, list[CommitLine]] = defaultdict(list)
    unlinked: list[CommitLine] = []
    for commit in sorted(commits, key=lambda commit: -len(commit.files)):
        link, body = links.get(commit.name), TRAILER.sub("", commit.text.partition("\n")[2])
        line = CommitLine(commit.name[:7], commit_links.subject(commit), _reason(body))
        (linked[link.episodes[0].id] if link else unlinked).append(line)
    return dict(linked), unlinked


def _judged(
    context: Context,
    connection: Connection,
    episodes: list[StoredEpisode],
    committed: Container[str],
    started: float,
) -> dict[str, views.Episode]:
    """Work without a commit goes first, as only its fate tells whether it was done or dropped."""
    judged: dict[str, views.Episode] = {}
    for has_commit, seconds in (False, _SECONDS), (True, _QUICK_SECONDS):
        some = [episode for episode in episodes if (episode.id in committed) == has_commit]
        left = started + seconds - time.monotonic()
        judged |= {e.id: e for e in views.shown(connection, some, context.caller.place, left)}
    return judged


def _tasks(
    episodes: list[StoredEpisode],
    judged: dict[str, views.Episode],
    linked: dict[str, list[CommitLine]],
    commits: list[RepositoryItem],
    span: Period,
) -> list[Task]:
    reverted = {found[1] for commit in commits if (found := _REVERT.match(commit.text))}
    last = {e.branch: e.id for e in sorted(episodes, key=lambda e: e.ended_at)}
    tasks = []
    for e in episodes:
        lines = linked.get(e.id, [])
        if span.start <= e.started_at and e.ended_at < span.end:  # With those this clone lacks.
            known = {line.subject for line in lines}
            own = (c for c in e.detail.commits if c.subject not in known)
            lines = [
                *lines,
                *(CommitLine(c.hash and c.hash[:7], c.subject, _reason(c.body)) for c in own),
            ]
        stopped = bool(e.detail.left) or (e.unfinished and not lines)
        own_lines = [line for line in lines if not _REVERT.match(line.subject)]
        task = Task(
            **asdict(judged[e.id]),
            committed=tuple(lines),
            left=e.detail.left,
            reverted=bool(own_lines) and all(line.subject in reverted for line in own_lines),
            is_open=stopped and last[e.branch] == e.id,
        )
        tasks.append(task)
    return tasks


def _branches(
    tasks: list[Task], episodes: list[StoredEpisode], commits: Sequence[RepositoryItem]
) -> list[BranchWork]:
    groups: dict[str | None, list[Task]] = defaultdict(list)
    # Work is often begun before its branch is. A pull request that its commit names tells which.
    names = {task.branch for task in tasks}
    merges = ((_MERGE.match(commit.text), _merged_title(commit)) for commit in commits)
    named = {title.lower(): merge[2] for merge, title in merges if merge and merge[2] in names}
    for task in sorted(tasks, key=lambda task: task.started_at):
        moved = filter(None, (named.get(line.subject.lower()) for line in task.committed))
        groups[next(moved, task.branch)].append(task)
    requests: dict[str | None, dict[int, PullRequestLine]] = defaultdict(dict)
    for episode in episodes:
        for opened in episode.detail.pull_requests:
            number = _number(opened.url)
            requests[episode.branch][number] = PullRequestLine(number, opened.title, opened.url)
    for commit in commits:
        if (merge := _MERGE.match(commit.text)) and merge[2] in groups:
            number, known = int(merge[1]), requests[merge[2]]
            if commit.at > groups[merge[2]][0].started_at and (number in known or not known):
                line = known.get(number, PullRequestLine(number, _merged_title(commit)))
                known[number] = replace(line, merged_at=commit.at)
        elif squashed := commit_links.squashed_request(commit):
            for known in requests.values():
                if squashed in known:
                    known[squashed] = replace(known[squashed], merged_at=commit.at)
    return [BranchWork(name, list(requests[name].values()), own) for name, own in groups.items()]


def _merged_title(merge: RepositoryItem) -> str:
    return merge.text.partition("\n")[2].strip().partition("\n")[0]


def _closed(branch: BranchWork, span: Period) -> BranchWork:
    """What stopped short is no longer open once its branch is merged."""
    merges = [r.merged_at for r in branch.pull_requests if r.merged_at and r.merged_at < span.end]
    tasks = [
        replace(task, is_open=False) if any(task.ended_at < at for at in merges) else task
        for task in branch.episodes
    ]
    return replace(branch, episodes=tasks)


def _is_merge(commit: RepositoryItem) -> bool:
    """Parents are not captured. A merge has no files, but neither has a first commit."""
    return not commit.files and commit.text.startswith("Merge")


def _reason(body: str) -> str:
    return outcomes.summary(body, _REPLY_LIMIT) if body.strip() else ""


def _number(url: str) -> int:
    return int(url.rpartition("/")[2])


def _notices(connection: Connection, project: str | None) -> list[str]:
    behind, failing = connection.execute(SQL["clones"], {"project": project}).fetchone() or (0, 0)
    return [
        *["Some commits have not been read yet, and may be missing here."] * bool(behind),
        *["A clone cannot be read, so commits may be missing. `recalld health` says why."]
        * bool(failing),
    ]


def _shortened(work: Work) -> Work:
    inside = f"{work.folder}/" if work.folder else ""
    return replace(
        work,
        title=one_line(work.title, _TITLE_LIMIT),
        edited=list(dict.fromkeys(file.removeprefix(inside) for file in work.edited)),
        resumed_with=work.resumed_with and one_line(work.resumed_with, _TITLE_LIMIT),
        last_reply=work.last_reply and one_line(work.last_reply, _REPLY_LIMIT),
    )
