"""How much a candidate deserves a person's attention. It ranks the inbox, and decides nothing."""

from collections.abc import Sequence

from recalld.distil import explanations
from recalld.distil.explanations import HARM, INSTEAD, LIMIT
from recalld.distil.sentences import words
from recalld.distil.shapes import Finding
from recalld.episodes.fate import Fate

_KINDS = {"root_cause": -0.5, "dropped_approach": 1.5}
_FORMS = {"plan": 0.5, "choice": 0.5, "proposal": 0.5, "writing": 1.0, "prompt": -1.25}
"""A prompt is typed for one who knows what is going on, and so stands alone least often."""
_WITH_A_REASON = ("a prohibition with its reason", "an option picked", "a cause, and its fix")
_RULE_FIRST = words(r"(?:please |we )?(?:always|never|don'?t|do not|keep|from now on|in this)\b")
_BECAUSE = words(r"\bbecause\b")
_FATES = {Fate.STANDING: 0.5, Fate.NEVER_COMMITTED: -2.0}
_MOST_REPEATS = 2
_FEW_WORDS = 12
_FEW_NAMES = 2


def of_finding(finding: Finding) -> float:
    text = finding.text
    reason = 2.0 * (explanations.gives_reason(text) or finding.signal in _WITH_A_REASON)
    cues = (INSTEAD, 1.0), (LIMIT, 1.25), (HARM, 0.75), (_BECAUSE, 0.5)
    # What names many functions tells of one place in the code, which can be read there.
    local = 0.4 * max(explanations.names_code(text) - _FEW_NAMES, 0)
    brief = 1.0 if finding.kind != "rule" and len(text.split()) < _FEW_WORDS else 0.0
    said = sum(weight for cue, weight in cues if cue.search(text)) * (1.0 if reason else 0.5)
    rule = 2.5 if finding.kind == "rule" and _RULE_FIRST.match(text) else 0.0
    source = _KINDS.get(finding.kind, 0) + _FORMS.get(finding.form, 0)
    return reason + said + rule + source - local - brief


def of_group(findings: Sequence[Finding], fate: Fate | None) -> float:
    """A rebased commit, or a prompt that was sent twice in one session, is not said again."""
    places = {finding.evidence.session_id or finding.text for finding in findings}
    standing = _FATES.get(fate, 0) if fate else 0
    return max(map(of_finding, findings)) + min(len(places) - 1, _MOST_REPEATS) + standing
