"""How much a candidate deserves a person's attention. It ranks the inbox, and decides nothing."""

from collections.abc import Sequence

from recalld.distil import explanations, pick_rules
from recalld.distil.explanations import FEW_NAMES, HARM, INSTEAD, LIMIT, SLIP
from recalld.distil.sentences import words
from recalld.distil.shapes import Finding
from recalld.episodes.fate import Fate

_KINDS = {"dropped_approach": 1.5}
_FORMS = {
    **dict.fromkeys(("plan", "choice", "proposal"), 0.5),
    **dict.fromkeys(("conclusion", "diagnosis"), -0.5),
    "writing": 1.0,
    "prompt": -1.0,
}
"""A prompt or a reply is written for one who knows what is going on, and a commit for anyone."""
_WITH_A_REASON = ("a prohibition with its reason", "a cause, and its fix")
_RULE_FIRST = words(
    r"(?:no, |please |we )*(?:always|never|don'?t|do not|keep|from now on|in this)\b"
)
_ASKS_FOR_A_CHOICE = words(r"[^?]*\b(?:should|which|want|prefer|like|do we)\b[^?]*\? ")
_MEASURED = words(r"(?<![\w.-])\d[\d.,]*(?: ?(?:[km]?s|[kmg]i?b|x|k|seconds|minutes)\b|%)")
_NO_LIMIT = words(
    r"\b(?:when|if|that) (?:\S+ ){0,3}?(?:do(?:es)?n't|cannot|can't) \w+|\bis not (?:correct|right)"
)
"""A case that is handled, or a contradiction, has the words of a limit and states none."""
_CUES = (INSTEAD, 1.0), (LIMIT, 1.0), (HARM, 0.5), (_MEASURED, 0.75)
_UPKEEP = words(r"\b(?:tests?|lint\w*|comments?|wording|messages?|help|show|todo)\b")
_FATES = {Fate.STANDING: 0.75, Fate.NEVER_COMMITTED: -2.0}
_MOST_REPEATS = 2
_FEW_WORDS = 12


def of_finding(finding: Finding) -> float:
    title, why = (_NO_LIMIT.sub("", part) for part in _parts(finding))
    written = finding.form in ("plan", "commit") and bool(finding.gist)
    argued = explanations.is_argued(why) if written else explanations.gives_reason(why)
    reason = argued or finding.signal in _WITH_A_REASON
    told = sum(weight for cue, weight in _CUES if cue.search(f"{title} {why}"))
    if explanations.states_a_constraint(why):
        told += 1.5
    elif written and explanations.facts(why):
        told += 0.5
    said = 2.0 + told if reason else written + told / 2
    return said + _of_source(finding, has_reason=reason) - _narrowness(finding)


def _parts(finding: Finding) -> tuple[str, str]:
    """Its title, and the rest. The context that a prompt is given is not the person's reason."""
    text, gist = finding.text, finding.gist
    if gist and finding.form == "prompt":
        return "", " ".join(evidence.quote for evidence in (finding.evidence, *finding.more))
    has_title = text.casefold().startswith(gist.casefold())
    return (gist, text[len(gist) :]) if has_title else ("", text)


def _of_source(finding: Finding, *, has_reason: bool) -> float:
    weight = _KINDS.get(finding.kind, 0) + _FORMS.get(finding.form, 0)
    if finding.signal == pick_rules.SIGNAL:  # Without its question it has no subject.
        asked = _ASKS_FOR_A_CHOICE.match(finding.text)
        return weight + ((0.5 if has_reason else 1.5) if asked else -1.0)
    return weight + 2.5 * bool(finding.kind == "rule" and _RULE_FIRST.match(finding.text))


def _narrowness(finding: Finding) -> float:
    if finding.kind == "rule":
        return 0.0
    text = finding.text
    local = 0.4 * max(explanations.names_code(text) - FEW_NAMES, 0)
    local += 0.5 * bool(explanations.names_code(finding.gist))
    passing = bool(SLIP.search(text)) + 0.75 * bool(_UPKEEP.search(finding.statement))
    several = finding.form == "commit" and "," in finding.gist  # Its reason is for one of them.
    return local + passing + several + (len(text.split()) < _FEW_WORDS)


def of_group(findings: Sequence[Finding], fate: Fate | None) -> float:
    """It is said again in each further session. A commit mostly repeats its own session."""
    sessions = {finding.evidence.session_id for finding in findings}
    again = max(len(sessions - {None}) - 1, 0) + 0.5 * (None in sessions and len(sessions) > 1)
    standing = _FATES.get(fate, 0) if fate else 0
    return max(map(of_finding, findings)) + min(again, _MOST_REPEATS) + standing
