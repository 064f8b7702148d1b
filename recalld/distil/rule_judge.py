"""The judge that needs no model. It proposes on hard signals, in the writer's own words."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from recalld.distil import (
    agent_rules,
    claims,
    commit_rules,
    prompt_rules,
    sentences,
    signals,
    worth,
)
from recalld.distil.sentences import plain, words
from recalld.distil.shapes import RULES, Finding, Proposal, ThreadTurn, Window

_LONGEST_SENTENCE = 500
_LEAST_WORTH = {commit_rules.EXPLAINED: 0.35, commit_rules.FIXED: -0.65}
"""A cause that is missed costs more than one too many."""

_STATUS = words(
    r"(?m)^[\s#*_:-]*status[\s*_:=\"'-]*(?:superseded|deprecated|rejected|proposed|draft|withdrawn)"
)
_DECISION_SECTION = words(
    r"(?m)^[#=* \t]*(?:the )?decision(?: outcome)?[*: \t]*\n(?:[=~-]{3,}\n)?\s*((?:[^#\n].*\n?)+)"
)


class RuleJudge:
    name = RULES
    window_characters = 0

    def propose(self, window: Window, held: Sequence[Finding]) -> list[Proposal]:
        return [_reversing(p, held) for turn in window.turns for p in _proposals(turn, held)]

    def criticise(self, findings: Sequence[Finding]) -> list[bool]:
        return list(map(_lasts, findings))


def _lasts(finding: Finding) -> bool:
    """Any change has a reason, so one that names no choice must show more than that."""
    if finding.form == "prompt":
        return prompt_rules.lasts(finding)
    least = _LEAST_WORTH.get(finding.signal) if finding.form == "commit" else None
    return least is None or worth.of_wording(finding) >= least


def _proposals(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    if turn.form == "prompt":
        return prompt_rules.proposals(turn, held)
    if turn.form == "commit":
        return commit_rules.proposals(turn, held)
    return _written(turn) if turn.form == "writing" else agent_rules.proposals(turn)


def _reversing(proposal: Proposal, held: Sequence[Finding]) -> Proposal:
    if proposal.kind == "root_cause":
        return proposal
    claim = claims.read(proposal.gist or proposal.text or proposal.quote)
    undone = (
        old.id
        for old in held
        if old.kind != "root_cause" and claims.contradicts(claim, claims.read(old.statement))
    )
    return replace(proposal, reverses=(*proposal.reverses, *undone))


def _written(turn: ThreadTurn) -> Iterator[Proposal]:
    if _STATUS.search(turn.text):
        return
    sections = [found[1].strip() for found in _DECISION_SECTION.finditer(turn.text)]
    for section in sections:
        if spans := list(sentences.sentences(section, wrapped=True)):
            ends = [end for _, end in spans[:3] if end <= _LONGEST_SENTENCE] or [spans[0][1]]
            quote = section[spans[0][0] : ends[-1]]
            yield Proposal(turn.id, quote, prompt_rules.tidy(quote), signal="a decision record")
    for quote in () if sections else prompt_rules.statements(turn.text, wrapped=True):
        if signal := signals.in_prose(plain(quote)):
            yield Proposal(turn.id, quote, prompt_rules.tidy(quote), *signal)
