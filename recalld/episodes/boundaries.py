"""Where one episode ends and the next begins.

No word is looked for. The evidence is how much the person wrote, how long they were away, and how
much of the turn's subject and files the turns before it share. A turn is judged only against the
episode that is open, so a session can be read again from the start of any episode.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from recalld.agents.actions import Plan
from recalld.episodes import commits
from recalld.episodes.prose import QUESTION_MARKS, code_names, document_heading, share, word_count
from recalld.episodes.turns import Turn

_RECENT_TURNS = 6
_MOST_TURNS = 100
"""Bounds what is read again each time that a session grows."""
_SHORT_PROMPT, _SELF_CONTAINED, _WHOLE_TASK = 3, 14, 24
_PAUSE, _ABSENCE = timedelta(minutes=30), timedelta(hours=4)


def grouped(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    episode: list[Turn] = []
    for turn in turns:
        if episode and (len(episode) == _MOST_TURNS or _novelty(turn, episode) > 0):
            yield episode
            episode = []
        episode.append(turn)
    if episode:
        yield episode


def _novelty(turn: Turn, episode: list[Turn]) -> float:
    """Roughly the log of the odds that a turn starts a task."""
    recent, last = episode[-_RECENT_TURNS:], episode[-1]
    if document_heading(turn.prompt):
        # A plan starts a task, unless the turn before it was spent on writing it.
        planned = any(isinstance(a, Plan) for step in last.steps for a in step.actions)
        return -1 if planned else 1
    words = word_count(turn.prompt)
    return (
        -2.9
        + min(words, 12) / 12
        - (3.5 if words <= _SHORT_PROMPT else 0)
        - (1.3 if words < _SELF_CONTAINED and not _names_its_subject(turn) else 0)
        + min(len(episode), 16) * 0.08
        # A task that is spelt out and then done, after one that was done too.
        + (0.75 if words >= _WHOLE_TASK and turn.edited and any(t.edited for t in recent) else 0)
        + _change_of_subject(turn, recent)
        + _change_of_work(turn, recent)
        + _circumstances(turn, last)
    )


def _names_its_subject(turn: Turn) -> bool:
    """A prompt that only points back does not, and the reply has none of its words."""
    return bool(code_names(turn.prompt)) or len(turn.asked & turn.answered.keys()) >= 2


def _change_of_subject(turn: Turn, recent: list[Turn]) -> float:
    said = _union(t.asked | t.answered.keys() for t in recent)
    names = _union(t.names | t.file_names for t in recent)
    return (
        2.3 * _unshared(turn.asked & turn.answered.keys(), said, usual=0.65, enough=3)
        + 3.0 * _unshared(set(turn.answered) or turn.asked, said, usual=0.45, enough=6)
        + 3.0 * _unshared(turn.subject, _union(t.subject for t in recent), usual=0.35, enough=4)
        + 2.0 * _unshared(turn.names, names, usual=0.3, enough=4)
    )


def _change_of_work(turn: Turn, recent: list[Turn]) -> float:
    if not turn.steps and any(t.steps for t in recent):
        return -0.8  # It was answered from what the turns before it had found.
    if turn.steps and not turn.file_names and any(t.edited for t in recent):
        # It checks the work before it, or hands it in.
        return -3.0 if commits.made_by(turn.steps) or commits.opened_by(turn.steps) else -1.5
    if turn.only_tests and recent[-1].edited and not recent[-1].only_tests:
        return -1.5  # It tests the work before it.
    files = _union(t.file_names for t in recent)
    return (
        1.7 * _unshared(turn.file_names, files, usual=0.5, enough=2)
        + 0.8 * _unshared(turn.edited, _union(t.edited for t in recent), usual=0.5, enough=1)
        + 0.7 * min(len(turn.steps), 8) / 8
    )


def _unshared(new: set[str], known: set[str], usual: float, enough: int) -> float:
    """How much less than is usual for a follow-up is known. A few items count for less."""
    return (usual - share(new, known)) * min(len(new), enough) / enough if known else 0


def _union(sets: Iterable[set[str]]) -> set[str]:
    return set[str]().union(*sets)


def _circumstances(turn: Turn, last: Turn) -> float:
    before, after = last.entries[-1], turn.entries[0]
    away = after.at - before.at
    novelty = 2.0 if away >= _ABSENCE else 1.0 if away >= _PAUSE else 0.0
    if before.branch and after.branch and before.branch != after.branch:
        novelty += 1.0
    if commits.made_by(last.steps):
        novelty += 1.0
    if last.reply is None:
        novelty -= 1.5  # The person broke in, most often to steer.
    elif last.conclusion.rstrip("* \n").endswith(QUESTION_MARKS):
        novelty -= 0.7
    return novelty
