"""A period's work in words: the same lines for the terminal, for Markdown and for an agent."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Literal, NamedTuple

import msgspec

from recalld.core.text import counted, one_line
from recalld.episodes import outcomes, prose, titles
from recalld.episodes.fate import Fate
from recalld.service.markdown import escaped, some_of
from recalld.service.standup import BranchWork, CommitLine, ProjectWork, Standup, State, Task

_LABELS: dict[State, str] = {
    "done": "Done",
    "decided": "Decided or found",
    "dropped": "Dropped",
    "open": "Left open",
}
_OUTCOME_CHARACTERS, _LONGEST_NAME = 240, 130
_SHOWN, _SHOWN_BY_NAME = 3, 5
_SHOWN_APART = 8
"""On a branch with no pull request, such as the main one, each piece of work is a subject."""
_MANY_BRANCHES = 12
_REPEATS = 0.7
_TELLING_WORDS = 3
"""A commit's subject that is shorter, such as "review feedback", does not say what was done."""
_UPKEEP = re.compile(
    r"Merge |Revert |(?:style|chore|test|docs|ci)[(:]|fixup!|[Ff]ix.{0,20}\b(?:rebase|lint)\b"
    r"|(?:\S+: )?[Aa]ddress.{0,30}\b(?:review|feedback)"
)
_ONE_EDIT = re.compile(r"(?:I )?(?:[Aa]dd|[Uu]pdat|[Mm]odifi|[Cc]hang|[Cc]reat)(?:ed|e)? ")
_COMMIT_TYPE = re.compile(r"^(?:feat|fix|refactor|perf|chore|docs)(?:\([^()]*\))?!?: +")
_NUMBERED = re.compile(r"^(?:\w+ )?\d+[:.)] +")


class Digest(Standup, frozen=True):
    markdown: str


class Line(NamedTuple):
    kind: Literal["project", "branch", "state", "item", "more", "remark"]
    lead: str
    text: str = ""
    ids: str = ""
    """Its commits. An agent is also given the id of an episode that has none, to read on."""


def digest(standup: Standup, *, for_agent: bool = False) -> Digest:
    markdown = "\n".join(_markdown(standup, for_agent))
    return Digest(**msgspec.structs.asdict(standup), markdown=markdown)


def days(standup: Standup) -> str:
    first = standup.since.astimezone().date()
    last = (standup.until - timedelta(microseconds=1)).astimezone().date()
    return str(first) if first == last else f"{first} to {last}"


def totals(standup: Standup) -> str:
    sessions = sum(len(project.sessions) for project in standup.projects)
    commits = sum(project.commits for project in standup.projects)
    return f"{counted(sessions, 'session')} and {counted(commits, 'commit')}"


def lines(standup: Standup, *, for_agent: bool = False) -> Iterator[Line]:
    for project in standup.projects:
        yield Line("project", project.project or "No project")
        brief = len(project.branches) > _MANY_BRANCHES
        for branch in project.branches:
            if told := list(_branch(branch, brief, for_agent)):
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
    title = _title(branch)
    return (title, "; ".join([*facts, name])) if title else (name, "; ".join(facts))


def _title(branch: BranchWork) -> str:
    return _plain(branch.pull_requests[0].title) if branch.pull_requests else ""


def _plain(subject: str) -> str:
    return prose.capitalised(_COMMIT_TYPE.sub("", subject).rstrip("."))


def _branch(branch: BranchWork, brief: bool, for_agent: bool) -> Iterator[Line]:
    told, heading = _told(branch), prose.terms(_title(branch))
    for state, label in _LABELS.items():
        tasks = sorted((task for task in told if task.state == state), key=_size, reverse=True)
        if not tasks:
            continue
        shown = _SHOWN_APART if state == "done" and not branch.pull_requests else _SHOWN
        most = shown if len(tasks) > shown + 1 and state != "open" else len(tasks)
        listed = sorted(tasks[:most], key=lambda task: task.started_at)
        items = [_item(task, brief, for_agent) for task in listed]
        if len(items) == 1 and prose.share(prose.terms(items[0].lead), heading) >= _REPEATS:
            yield items[0]._replace(kind="state", lead=label)  # The heading has named it.
            continue
        yield Line("state", label)
        yield from items
        if rest := list(dict.fromkeys(map(_mention, tasks[most:]))):
            yield Line("more", "Also:", prose.closed(some_of(rest, _SHOWN_BY_NAME, "; ")))


def _size(task: Task) -> int:
    return len(task.files) + 2 * len(task.committed)


def _told(branch: BranchWork) -> list[Task]:
    """The largest piece of work on a branch is always told, and what is minor beside it is not."""
    told: list[Task] = []
    for task in sorted(branch.episodes, key=lambda t: (not _main_commit(t), -_size(t))):
        if not _is_minor(task, told):
            told.append(task)
    return told


def _is_minor(task: Task, larger: list[Task]) -> bool:
    if task.state == "open" or task.reverted or task.pull_requests:
        return False
    if task.state == "decided":
        # A question that came up in the course of other work is told if it found a cause.
        in_passing = any(other.files and other.session_id == task.session_id for other in larger)
        trivial = not _statements(task) or (in_passing and not outcomes.gives_reason(task.outcome))
        chat = not titles.is_clear(task.title.rstrip("".join(prose.QUESTION_MARKS)))
        return not (task.ask and task.outcome) or ((trivial or chat) and bool(larger))
    alike = [other for other in larger if other.state == task.state]
    if task.committed:
        commit = _main_commit(task)
        handed_in = not task.files and len(task.committed) == 1 and not task.committed[0].reason
        return bool(alike) and (not commit or handed_in or bool(_UPKEEP.match(commit.subject)))
    if alike and not titles.is_clear(task.title):
        return True
    # Nothing names it but its title, and larger work has been over the same files.
    related = (other for other in alike if other.committed or other.session_id == task.session_id)
    return not {path for other in related for path in other.files}.isdisjoint(task.files)


def _main_commit(task: Task) -> CommitLine | None:
    """It says what was done, where a title often says only what was wrong."""
    telling = [c for c in task.committed if prose.word_count(c.subject) >= _TELLING_WORDS]
    about = prose.terms(f"{task.title} {task.branch or ''}")

    def rank(commit: CommitLine) -> tuple[bool, int]:
        return bool(_UPKEEP.match(commit.subject)), -len(prose.terms(commit.subject) & about)

    best = min(telling, key=rank, default=None)
    return best if task.state == "done" else None


def _name(task: Task) -> str:
    """Its commit's subject, unless that says only that something was mended."""
    name = task.title
    if commit := _main_commit(task):
        vague = prose.terms(commit.subject) <= outcomes.ANY_WORK
        if not (task.files and (vague or _UPKEEP.match(commit.subject)) and titles.is_clear(name)):
            name = one_line(commit.subject, _OUTCOME_CHARACTERS)
    elif not titles.is_clear(name) and task.state != "decided":
        short = (s for s in _statements(task) if len(s) <= _LONGEST_NAME)
        name = next(filter(outcomes.tells_change, short), name)
    return _plain(name)


def _mention(task: Task) -> str:
    doubtful = task.fate == Fate.UNKNOWN and not task.committed
    return _name(task) + " (not known to be kept)" * doubtful


def _statements(task: Task) -> list[str]:
    """The outcome's sentences that can be read on their own."""
    return list(filter(outcomes.stands_alone, prose.sentences(task.outcome)))


def _explanation(task: Task, name: str, brief: bool) -> str:
    """Whole sentences that add to the name. Under a commit, only those that are about it."""
    commit, named = _main_commit(task), prose.terms(name)
    said = prose.sentences(commit.reason) if commit else []
    if not (said := list(filter(outcomes.stands_alone, said))):
        least = min(2, len(named)) if commit else 0
        said = [s for s in _statements(task) if len(prose.terms(s) & named) >= least]
    known = named | outcomes.ANY_WORK
    said = [s for s in said if prose.share(prose.terms(s), known) < _REPEATS and name not in s]
    if task.state == "dropped":
        # What it said of its change is no longer so.
        said = [s for s in said if outcomes.gives_reason(s) and not outcomes.tells_change(s)]
    elif task.state == "done":
        first = [s for s in said[:1] if not _is_detail(s)]
        said = [s for s in said if s in first or _is_telling(s)]
    said = [s for s in said if len(s) <= _OUTCOME_CHARACTERS * 1.5]
    return prose.opening(said[: 1 if brief else 2], _OUTCOME_CHARACTERS)


def _is_telling(sentence: str) -> bool:
    changes = outcomes.tells_change(sentence) and not _is_detail(sentence)
    return changes or outcomes.gives_reason(sentence)


def _is_detail(sentence: str) -> bool:
    """One edit among many, such as a field that was added. The diff tells those better."""
    return bool(_ONE_EDIT.match(sentence) and prose.code_names(sentence))


def _item(task: Task, brief: bool, for_agent: bool) -> Line:
    name = _name(task)
    said = [_explanation(task, name, brief)]
    if task.state == "open":
        steps = some_of([_NUMBERED.sub("", step) for step in task.left], _SHOWN, "; ")
        said = [f"To do: {steps}."] if steps else [*said, "It stopped before a last reply."]
    elif task.reverted:
        said.append("It was committed, and then reverted.")
    elif task.fate == Fate.GONE:
        said.append("Since reverted or rewritten.")
    elif task.fate == Fate.UNKNOWN and not task.committed:
        said.append(f"Not known to be kept: {task.fate_reason}.")
    ids = some_of([line.commit for line in task.committed if line.commit], _SHOWN)
    return Line("item", name, " ".join(said).strip(), ids or f"episode {task.id[:8]}" * for_agent)


def _remarks(project: ProjectWork) -> Iterator[str]:
    if unlinked := project.commits_without_session:
        subjects = [f'"{one_line(line.subject, _OUTCOME_CHARACTERS)}"' for line in unlinked]
        yield (
            f"{len(unlinked):,} of {counted(project.commits, 'commit')} had no session:"
            f" {some_of(subjects, _SHOWN)}."
        )
    if untold := sum(len(branch.episodes) - len(_told(branch)) for branch in project.branches):
        yield f"Not listed: {counted(untold, 'minor episode')}. The JSON has them all."
    tasks = (task for branch in project.branches for task in branch.episodes)
    if any(task.state == "dropped" and not task.reverted for task in tasks):
        yield "Dropped work is in no commit of this clone. Some may be on a branch that it lacks."
    yield from project.notices


def _markdown(standup: Standup, for_agent: bool) -> Iterator[str]:
    yield f"# Digest, {days(standup)}\n"
    yield f"{totals(standup)}." if standup.projects else "No sessions in this period."
    for line in lines(standup, for_agent=for_agent):
        lead, text = escaped(line.lead), escaped(line.text)
        ids = f" ({escaped(line.ids)})" * bool(line.ids)
        match line.kind:
            case "project":
                yield f"\n## {lead}"
            case "branch":
                yield f"\n### {lead}" + f" ({text})" * bool(text) + "\n"
            case "state":
                yield f"- {lead}{ids}" + f": {text}" * bool(text)
            case "item" | "more":
                yield f"  - **{lead}**{ids} {text}".rstrip()
            case "remark":
                yield f"\n{lead}"
