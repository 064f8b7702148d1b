"""Going through a whole thread with a running state, so that the last word on a subject stands."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from recalld.core.events import digest
from recalld.distil import claims, sentences
from recalld.distil.shapes import (
    RULES,
    Finding,
    FindingEvidence,
    Fold,
    Judge,
    Proposal,
    ThreadTurn,
    Window,
    WindowTooLongError,
)

_OVERLAP_TURNS = 2
_TURN_OVERHEAD = 100

Name = Callable[[str], str]
"""Gives a finding's text its id."""


def resumable(state: Fold, turns: Sequence[ThreadTurn], judge: Judge) -> Fold:
    """The state to go on from: a fresh one if its turns changed, or a model can now do better."""
    unchanged = state.seen == _digest(turns[: state.turns])
    if unchanged and (state.judge != RULES or judge.name == RULES):
        return state
    return Fold(state.thread)


def fold(state: Fold, turns: Sequence[ThreadTurn], judge: Judge, name: Name) -> Fold:
    """Take in the turns that `state` has not seen."""
    held = {finding.id: finding for finding in state.held}
    dropped, proposed = Counter(state.dropped), state.proposed
    for window, proposals in _judged(turns, state.turns, judge, held):
        by_id = {turn.id: turn for turn in (*window.overlap, *window.turns)}
        for proposal in proposals:
            proposed += bool(proposal.text)
            turn = by_id.get(proposal.turn)
            quote = turn and sentences.locate(proposal.quote, turn.text)
            if not (turn and quote):
                dropped["unquoted"] += bool(proposal.text)
            elif sentences.is_speculation(sentences.sentence_around(quote, turn.text)):
                dropped["speculation"] += bool(proposal.text)
            else:
                found = _finding(replace(proposal, quote=quote), turn, judge, name)
                for old in set(proposal.reverses) & held.keys() - {found.id}:
                    if held[old].at <= turn.at:  # Commits may come in any order.
                        dropped["reversed"] += 1
                        del held[old]
                if proposal.text and held.setdefault(found.id, found) is not found:
                    dropped["duplicate"] += 1
    return replace(
        state,
        judge=judge.name if state.judge == RULES else state.judge,
        turns=len(turns),
        seen=_digest(turns),
        held=tuple(held.values()),
        proposed=proposed,
        dropped=dict(+dropped),
        cut=sum(turn.cut for turn in turns),
    )


def _judged(
    turns: Sequence[ThreadTurn], start: int, judge: Judge, held: dict[str, Finding]
) -> Iterator[tuple[Window, list[Proposal]]]:
    """Each window is judged against `held` as the caller has left it."""
    characters = judge.window_characters
    while start < len(turns):
        window = next(windows(turns, start, characters))
        try:
            proposals = judge.propose(window, list(held.values()))
        except WindowTooLongError:
            characters //= 2
        else:
            yield window, proposals
            start += len(window.turns)


def windows(turns: Sequence[ThreadTurn], start: int, characters: int) -> Iterator[Window]:
    while start < len(turns):
        end, size = start + 1, _size(turns[start])
        while end < len(turns) and (size := size + _size(turns[end])) <= characters:
            end += 1
        before = turns[max(start - _OVERLAP_TURNS, 0) : start]
        overlap = [turn for turn in before if _size(turn) <= characters // 4]
        yield Window(overlap, turns[start:end], start + 1)
        start = end


def _size(turn: ThreadTurn) -> int:
    return len(turn.text) + len(turn.context) + _TURN_OVERHEAD


def _digest(turns: Sequence[ThreadTurn]) -> str:
    return digest(*(turn.id for turn in turns)).hex


def _finding(proposal: Proposal, turn: ThreadTurn, judge: Judge, name: Name) -> Finding:
    if writing := turn.writing:
        path = writing.name if writing.kind == "document" else None
        evidence = FindingEvidence(
            proposal.quote, commit=writing.commit, path=path, url=writing.url
        )
    else:
        evidence = FindingEvidence(proposal.quote, turn.session_id, turn.id)
    return Finding(
        id=name(proposal.text),
        kind=proposal.kind,
        text=proposal.text,
        at=turn.at,
        place=turn.place,
        turn=turn.id,
        evidence=evidence,
        signal=proposal.signal,
        judge=judge.name,
    )


def screen(
    state: Fold,
    judge: Judge,
    is_known: Callable[[Finding], bool],
    bind: Callable[[Finding], tuple[str, ...]],
) -> Fold:
    """Screen what the fold has newly come to hold.

    What another thread or a note says already is not put to the critic. It is kept as more
    evidence for the first, and the inbox shows the two as one.
    """
    dropped, own = Counter(state.dropped), claims.Register[Finding]()
    kept: list[Finding] = []
    doubtful: list[Finding] = []
    for finding in state.held:
        claim = claims.read(finding.text)
        if not finding.screened:
            if any(claims.restates(claim, other) for other, _ in own.near(claim)):
                dropped["duplicate"] += 1
                continue
            if is_known(finding):
                dropped["duplicate"] += 1
            else:
                doubtful.append(finding)
        own.add(claim, finding)
        kept.append(finding)
    verdicts = judge.criticise(doubtful) if doubtful else []
    refused = {finding.id for finding, keep in zip(doubtful, verdicts, strict=True) if not keep}
    dropped["critic"] += len(refused)
    held = tuple(
        finding if finding.screened else replace(finding, screened=True, anchors=bind(finding))
        for finding in kept
        if finding.id not in refused
    )
    return replace(state, held=held, dropped=dict(+dropped))
