"""A period's work in words: the same lines for the terminal, for Markdown and for an agent."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal, NamedTuple

import msgspec

from recalld.core.text import counted, one_line
from recalld.episodes import prose
from recalld.episodes.fate import Fate
from recalld.service.markdown import escaped, some_of
from recalld.service.standup import BranchWork, CommitLine, ProjectWork, Standup, State, Task

_LABELS: dict[State, str] = {
    "done": "Done",
    "decided": "Decided or found",
    "dropped": "Dropped",
    "open": "Left open",
}
_OUTCOME_CHARACTERS, _SUBJECT_CHARACTERS = 240, 90
_SHOWN, _SHOWN_BY_NAME = 3, 6
_REPEATS = 0.8
_TELLING_WORDS = 3
"""A commit's subject that is shorter, such as "review feedback", does not say what was done."""
_UPKEEP = re.compile(r"Merge |Revert |(?:style|chore|test|docs|ci)[(:]|fixup!")


class Digest(Standup, frozen=True):
    markdown: str


class Line(NamedTuple):
    kind: Literal["project", "branch", "state", "item", "remark"]
    lead: str
    text: str = ""
    ids: str = ""


def digest(standup: Standup) -> Digest:
    return Digest(**msgspec.structs.asdict(standup), markdown="\n".join(_markdown(standup)))


def days(standup: Standup) -> str:
    first = standup.since.astimezone().date()
    last = (standup.until - timedelta(microseconds=1)).astimezone().date()
    return str(first) if first == last else f"{first} to {last}"


def totals(standup: Standup) -> str:
    sessions = sum(len(project.sessions) for project in standup.projects)
    commits = sum(project.commits for project in standup.projects)
    return f"{counted(sessions, 'session')} and {counted(commits, 'commit')}"


def lines(standup: Standup) -> Iterator[Line]:
    for project in standup.projects:
        yield Line("project", project.project or "No project")
        for branch in project.branches:
            if told := list(_branch(branch)):
                yield Line("branch", *_heading(branch, standup))
                yield from told
        yield from (Line("remark", remark) for remark in _remarks(project))


def _heading(branch: BranchWork, standup: Standup) -> tuple[str, str]:
    name = branch.branch or "No branch"
    if not branch.pull_requests:
        return name, ""
    facts = [
        f"pull request {request.number}"
        + ", merged" * bool(request.merged_at and request.merged_at < standup.until)
        for request in branch.pull_requests
    ]
    title = branch.pull_requests[0].title
    return (title, "; ".join([*facts, name])) if title else (name, "; ".join(facts))


def _branch(branch: BranchWork) -> Iterator[Line]:
    for state, label in _LABELS.items():
        tasks = [task for task in branch.episodes if task.state == state and _tells(task)]
        if not tasks:
            continue
        yield Line("state", label)
        most = _SHOWN if state == "done" and len(tasks) > _SHOWN + 1 else len(tasks)
        largest = {task.id for task in sorted(tasks, key=_size, reverse=True)[:most]}
        yield from (_item(task) for task in tasks if task.id in largest)
        if rest := [_mention(task) for task in tasks if task.id not in largest]:
            yield Line("item", "Also:", prose.closed(some_of(rest, _SHOWN_BY_NAME, "; ")))


def _size(task: Task) -> int:
    return len(task.files) + 2 * len(task.committed)


def _tells(task: Task) -> bool:
    return task.state != "decided" or bool(task.outcome)


def _main_commit(task: Task) -> CommitLine | None:
    """It says what was done, where a title often says only what was wrong."""
    telling = [c for c in task.committed if prose.word_count(c.subject) >= _TELLING_WORDS]
    best = min(telling, key=lambda commit: bool(_UPKEEP.match(commit.subject)), default=None)
    return best if task.state == "done" else None


def _name(task: Task) -> str:
    commit = _main_commit(task)
    return one_line(commit.subject, _SUBJECT_CHARACTERS).rstrip(".") if commit else task.title


def _mention(task: Task) -> str:
    doubtful = task.fate == Fate.UNKNOWN and not task.committed
    return _name(task) + " (not known to be kept)" * doubtful


def _explanation(task: Task) -> str:
    """Whole sentences that add to the name. Under a commit, only those that are about it."""
    commit, name = _main_commit(task), prose.terms(_name(task))
    if commit and commit.reason:
        return commit.reason
    said = [
        s for s in prose.sentences(task.outcome) if prose.share(prose.terms(s), name) < _REPEATS
    ]
    if commit:
        said = [s for s in said if len(prose.terms(s) & name) >= min(2, len(name))]
    return prose.opening(said, _OUTCOME_CHARACTERS)


def _item(task: Task) -> Line:
    said = [_explanation(task)]
    if task.state == "open":
        steps = some_of(task.left, _SHOWN, "; ")
        said = [f"To do: {steps}."] if steps else [*said, "It stopped before a last reply."]
    elif task.reverted:
        said.append("It was committed, and then reverted.")
    elif task.state == "dropped":
        said.append("It was never committed.")
    elif task.fate == Fate.GONE:
        said.append("Since reverted or rewritten.")
    elif task.fate == Fate.UNKNOWN and not task.committed:
        said.append(f"Not known to be kept: {task.fate_reason}.")
    ids = some_of([line.commit for line in task.committed if line.commit], _SHOWN)
    return Line("item", _name(task), " ".join(said).strip(), ids or f"episode {task.id[:8]}")


def _remarks(project: ProjectWork) -> Iterator[str]:
    tasks = [task for branch in project.branches for task in branch.episodes]
    if unlinked := project.commits_without_session:
        subjects = [f'"{one_line(line.subject, 72)}"' for line in unlinked]
        yield (
            f"{len(unlinked):,} of {counted(project.commits, 'commit')} had no session:"
            f" {some_of(subjects, _SHOWN)}."
        )
    if untold := sum(not _tells(task) for task in tasks):
        yield f"Not listed: {counted(untold, 'episode')} with no edit and no conclusion."
    yield from project.notices


def _markdown(standup: Standup) -> Iterator[str]:
    yield f"# Digest, {days(standup)}\n"
    yield f"{totals(standup)}." if standup.projects else "No sessions in this period."
    for line in lines(standup):
        lead, text = escaped(line.lead), escaped(line.text)
        match line.kind:
            case "project":
                yield f"\n## {lead}"
            case "branch":
                yield f"\n### {lead}" + f" ({text})" * bool(text) + "\n"
            case "state":
                yield f"- {lead}"
            case "item":
                yield " ".join(
                    filter(None, [f"  - **{lead}**", line.ids and f"({escaped(line.ids)})", text])
                )
            case "remark":
                yield f"\n{lead}"
