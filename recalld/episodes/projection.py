"""From a session's messages to its episodes. Pure, and linear in the messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from recalld.agents.actions import Checklist, Command, Discard, Edit
from recalld.agents.base import Agent
from recalld.core.text import head_and_tail
from recalld.episodes import boundaries, commits, lines, outcomes
from recalld.episodes.failures import failures
from recalld.episodes.paths import Paths
from recalld.episodes.records import AgentCommit, Projected, PullRequest, StoredMessage
from recalld.episodes.titles import title
from recalld.episodes.turns import ToolUse, Turn, turns, work_of

VERSION = 8
"""Raise it when the same messages would give other episodes: stored ones are then made again."""
ASK_LIMIT = 2000
OPEN_EPISODES = 2
"""How many of a session's last episodes may change when it grows.

What the agent does next can show that the latest prompt was a follow-up after all. Projecting
again from the first message of the earlier of them gives what a full run would.
"""

Outputs = Callable[[Iterable[str]], Iterable[tuple[str, str]]]
"""From the ids of some tool results to each id with its text."""


def episodes(
    entries: Iterable[StoredMessage],
    agent: Agent,
    folder: str | None,
    roots: Sequence[str] = (),
    outputs: Outputs | None = None,
) -> list[Projected]:
    """`entries` are in the session's order, with its subagents' among them by time.

    `folder` is where the agent worked, and `roots` are the tops of the repository's checkouts.
    With `outputs`, tool results need no text. They are most of it, and only commands' are read.
    """
    made = list(turns(entries, agent, Paths(folder, roots, ())))
    if outputs:
        _add_outputs((step for turn in made for step in turn.steps), outputs)
    return [_episode(group, folder, roots) for group in boundaries.grouped(made)]


def _add_outputs(steps: Iterable[ToolUse], outputs: Outputs) -> None:
    commands = {s.result.id: s for s in steps if s.result and Command in map(type, s.actions)}
    for name, text in outputs(commands):
        if result := commands[name].result:
            commands[name].result = replace(result, text=text)


def _episode(group: list[Turn], folder: str | None, roots: Sequence[str]) -> Projected:
    entries = [entry for turn in group for entry in turn.entries]
    steps = [step for turn in group for step in turn.steps]
    paths = Paths(folder, roots, (path for turn in group for path in turn.touched))
    edits = {step.call.id: _edits(step, paths) for step in steps if step.edits}
    made, opened = commits.made_by(steps), commits.opened_by(steps)
    written = lines.written(_changes(steps, edits, paths, {commit.message for commit in made}))
    work = work_of(group, written)
    records: list[AgentCommit | PullRequest] = [*made, *opened]
    scores = outcomes.turn_scores(group, work, written)
    concluded = outcomes.outcome(group, scores, records)
    left, times = _left(steps), [entry.at for entry in entries]
    return Projected(
        first_message=entries[0].id,
        last_message=entries[-1].id,
        started_at=min(times),
        ended_at=max(times),
        branch=next((entry.branch for entry in reversed(entries) if entry.branch), None),
        title=title(group, work, scores, concluded, records),
        ask=head_and_tail(group[0].prompt.strip(), ASK_LIMIT),
        outcome=outcomes.joined(concluded),
        unfinished=group[-1].reply is None or bool(left),
        left=left,
        files=tuple(dict.fromkeys(e.moved_to or e.path for each in edits.values() for e in each)),
        written=written,
        commits=tuple(made),
        pull_requests=tuple(opened),
        failures=failures(steps, lambda step: [e.path for e in edits.get(step.call.id, ())]),
        conclusions=tuple(turn.reply.id for turn in group if turn.reply),
    )


def _edits(step: ToolUse, paths: Paths) -> list[Edit]:
    """Those inside the repository."""
    branch = step.call.branch
    return [
        replace(edit, path=path, moved_to=edit.moved_to and paths.relative(edit.moved_to, branch))
        for edit in step.edits
        if (path := paths.relative(edit.path, branch))
    ]


def _changes(
    steps: list[ToolUse], edits: dict[str, list[Edit]], paths: Paths, committing: set[str]
) -> Iterator[tuple[str, Edit]]:
    """Each edit with its message. Discarding a file takes back its lines, unless committed."""
    committed = False
    for step in steps:
        if not step.actions:
            continue
        for edit in edits.get(step.call.id, ()):
            yield step.call.id, edit
        committed |= step.call.id in committing
        for action in () if committed or step.failed else step.actions:
            if isinstance(action, Discard) and (
                path := paths.relative(action.path, step.call.branch)
            ):
                yield step.call.id, Edit(path, whole=True)


def _left(steps: list[ToolUse]) -> tuple[str, ...]:
    own = (action for step in reversed(steps) if not step.call.subagent for action in step.actions)
    return next((action.left for action in own if isinstance(action, Checklist)), ())
