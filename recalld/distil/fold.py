"""Going through a whole thread with a running state, so that the last word on a subject stands."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from recalld.core.events import digest
from recalld.distil import attribution, claims, sarcasm, sentences
from recalld.distil.shapes import (
    RULES,
    VERSION,
    Finding,
    FindingEvidence,
    Fold,
    Judge,
    Proposal,
    Stage,
    ThreadTurn,
    Window,
    WindowTooLongError,
)

_OVERLAP_TURNS = 2
_TURN_OVERHEAD = 100
_BETWEEN = r"\s+(?:(?:[-*]|\d+[.)]) +)?"
"""Two sentences, or two items of a list."""

Name = Callable[[str], str]
"""Gives a finding's text its id."""


def resumable(state: Fold, turns: Sequence[ThreadTurn], judge: str) -> Fold:
    """The state to go on from: a fresh one if its turns changed, or the judge can do better."""
    unchanged = state.seen == _digest(turns[: state.turns])
    if unchanged and (state.judge != RULES or (judge, state.version) == (RULES, VERSION)):
        return state
    return Fold(state.thread, version=VERSION)


def rewords(new: Finding, old: Finding) -> bool:
    """Whether other rules made `old` of the same words. A turn has one account of a change."""
    if new.turn != old.turn:  # A pick or an echo was once told in the person's words alone.
        assent = new.more[-1:] if new.form == "proposal" and old.kind == "decision" else ()
        return any(evidence.message_id == old.turn for evidence in assent)
    if new.place == "commit" or new.kind == old.kind == "root_cause":
        return True
    said = [evidence.quote for evidence in (new.evidence, *new.more)]
    overlap = any(old.evidence.quote in quote or quote in old.evidence.quote for quote in said)
    return overlap or (bool(new.gist) and new.gist == old.gist)


def fold(state: Fold, turns: Sequence[ThreadTurn], judge: Judge, name: Name) -> Fold:
    """Take in the turns that `state` has not seen."""
    held = {finding.id: finding for finding in state.held}
    dropped = Counter(state.dropped)
    for window, proposals in _judged(turns, state.turns, judge, held):
        by_id = {turn.id: turn for turn in (*window.overlap, *window.turns)}
        for proposal in proposals:
            turn = by_id.get(proposal.turn)
            quotes = quoted(proposal, turn) if turn else []
            stage = _fault(quotes, turn) if turn else None
            if stage or not turn:
                dropped[stage or "unquoted"] += bool(proposal.text)
                continue
            found = _finding(proposal, quotes, turn, judge, name)
            for old in set(proposal.reverses) & held.keys() - {found.id}:
                # Commits may come in any order, and one plan does not take itself back.
                if held[old].at <= turn.at and (held[old].turn, turn.form) != (turn.id, "plan"):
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
        dropped=dict(+dropped),
        cut=sum(turn.cut for turn in turns),
    )


def quoted(proposal: Proposal, turn: ThreadTurn) -> list[str]:
    """Its quotes as the turn has them. Empty unless all are there."""
    markdown = turn.form not in ("prompt", "writing")
    asked = (proposal.quote, *proposal.more)
    found = [q for quote in asked if (q := sentences.locate(quote, turn.text, markdown=markdown))]
    return found if len(found) == len(asked) else []


def _fault(quotes: Sequence[str], turn: ThreadTurn) -> Stage | None:
    typed = turn.form == "prompt"
    if not quotes or (typed and attribution.is_borrowed(quotes[0], turn.text)):
        return "unquoted"
    if turn.form in ("plan", "choice", "proposal"):  # The person's assent settles it.
        return None
    hedged = sentences.is_speculation(sentences.sentence_around(quotes[0], turn.text))
    unmeant = typed and (turn.jokes or sarcasm.is_sarcastic(quotes[0], turn.text))
    return "speculation" if hedged or unmeant else None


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


def _finding(
    proposal: Proposal, quotes: Sequence[str], turn: ThreadTurn, judge: Judge, name: Name
) -> Finding:
    if writing := turn.writing:
        path = writing.name if writing.kind == "document" else None
        source = FindingEvidence("", commit=writing.commit, path=path, url=writing.url)
    else:
        source = FindingEvidence("", turn.session_id, turn.id.partition(":")[0])
    evidence, *more = (replace(source, quote=quote) for quote in _joined(quotes, turn.text))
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
        more=(*more, turn.backing) if turn.backing else tuple(more),
        gist=proposal.gist,
        form=turn.form,
    )


def _joined(quotes: Sequence[str], text: str) -> list[str]:
    """Quotes that follow one another are one."""
    joined = [quotes[0]]
    for quote in quotes[1:]:
        if both := re.search(rf"{re.escape(joined[-1])}{_BETWEEN}{re.escape(quote)}", text):
            joined[-1] = both[0]
        else:
            joined.append(quote)
    return joined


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
        claim = claims.read(finding.statement)
        if not finding.screened:
            if any(claims.restates(claim, other) for other, _ in own.near(claim)):
                dropped["duplicate"] += 1
                continue
            if not is_known(finding):
                doubtful.append(finding)
        own.add(claim, finding)
        kept.append(finding)
    verdicts = judge.criticise(doubtful) if doubtful else []
    refused = {finding.id for finding, keep in zip(doubtful, verdicts, strict=True) if not keep}
    dropped["critic"] += len(refused)
    now = datetime.now(UTC)
    held = tuple(
        f if f.screened else replace(f, screened=True, anchors=bind(f), found_at=now)
        for f in kept
        if f.id not in refused
    )
    return replace(state, held=held, dropped=dict(+dropped))
