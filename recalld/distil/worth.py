"""How much a candidate deserves a person's attention. It ranks the inbox, and decides nothing."""

from collections.abc import Sequence

from recalld.distil import explanations
from recalld.distil.explanations import HARM, INSTEAD, LIMIT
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
_RULE_FIRST = words(r"(?:please |we )?(?:always|never|don'?t|do not|keep|from now on|in this)\b")
_MEASURED = words(r"(?<![\w.-])\d[\d.,]*(?: ?(?:[km]?s|[kmg]i?b|x|k|seconds|minutes)\b|%)")
_SLIP = words(
    r"\b(?:(?:was|were) (?:missing|passing|still|only|never)|(?:was|were)(?: not|n't) (?:being )?"
    r"\w+(?:ed|ing)|forgot|omitted|typo|nil|null pointer|off.by.one|unnecessary|inconsistent)\b"
)
"""An oversight teaches nothing once it is mended."""
_UPKEEP = words(r"\b(?:tests?|lint\w*|staticcheck|comments?|wording|messages?|help text|todo)\b")
_FATES = {Fate.STANDING: 0.75, Fate.NEVER_COMMITTED: -2.0}
_MOST_REPEATS = 2
_FEW_WORDS = 12
_FEW_NAMES = 2


def of_finding(finding: Finding) -> float:
    # The context that a prompt is given is not the person's reason.
    typed = " ".join(evidence.quote for evidence in (finding.evidence, *finding.more))
    text = typed if finding.form == "prompt" and finding.gist else finding.text
    explained = finding.form == "commit" and finding.gist
    reason = bool(explained or explanations.gives_reason(text) or finding.signal in _WITH_A_REASON)
    lasting = 1.5 * explanations.states_a_fact(text)
    cues = (INSTEAD, 1.0), (LIMIT, 1.0), (HARM, 0.5), (_MEASURED, 0.75)
    told = sum(weight for cue, weight in cues if cue.search(text)) + lasting
    rule = 2.5 if finding.kind == "rule" and _RULE_FIRST.match(text) else 0.0
    answers = finding.signal == "an option picked" and "? " in text  # It has its subject.
    source = (
        _KINDS.get(finding.kind, 0)
        + _FORMS.get(finding.form, 0)
        + answers * (0.5 if reason else 1.5)
    )
    return 2.0 * reason + told * (1.0 if reason else 0.5) + rule + source - _narrowness(finding)


def _narrowness(finding: Finding) -> float:
    """What names many functions tells of one place in the code, which can be read there."""
    if finding.kind == "rule":
        return 0.0
    text = finding.text
    local = 0.4 * max(explanations.names_code(text) - _FEW_NAMES, 0)
    local += 0.5 * bool(explanations.names_code(finding.gist))
    passing = bool(_SLIP.search(text)) + 0.75 * bool(_UPKEEP.search(finding.statement))
    return local + passing + (len(text.split()) < _FEW_WORDS)


def of_group(findings: Sequence[Finding], fate: Fate | None) -> float:
    """It is said again in each further session. A commit mostly repeats its own session."""
    sessions = {finding.evidence.session_id for finding in findings}
    again = max(len(sessions - {None}) - 1, 0) + 0.5 * (None in sessions and len(sessions) > 1)
    standing = _FATES.get(fate, 0) if fate else 0
    return max(map(of_finding, findings)) + min(again, _MOST_REPEATS) + standing
