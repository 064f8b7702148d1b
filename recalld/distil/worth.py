"""How much a candidate deserves a person's attention, as the log of the odds that they keep it.

The weights of the cues are those of a logistic regression on labelled commits, rounded. The others
are set by judgement, as sessions gave too few candidates of each kind to fit them.
"""

from collections.abc import Sequence

from recalld.distil import claims, explanations, pick_rules, signals
from recalld.distil.explanations import CAUSE, HARM, INSTEAD, LIMIT
from recalld.distil.sentences import words
from recalld.distil.shapes import Finding
from recalld.episodes import prose
from recalld.episodes.fate import Fate

_SETTLES = words(
    r"^(?:\S+: )?(?:use|pin|disable|stop|don'?t|do not|never|only|always|keep|require|skip|prevent"
    r"|avoid|switch|restrict|replace|move|isolate)\b"
)
_ADDS = words(r"^(?:\S+: )?(?:add|implement|introduce|support|update|improve|show)")
_VAGUE = words(r"^(?:\S+ ){0,3}\S+$|, | and ")
"""A title of few words, or of several changes, does not say what the reason is for."""
_CONSEQUENCE = words(r", (?:\w+ing|so) |\bthis (?:mean|prevent|break)")
_OUTSIDE = words(
    r"\b(?:windows|macos|linux|ci|docker|api|sdk|library|upstream|version|v\d|environments?|npm"
    r"|node|git|browser|spec|database|driver|proxy|kernel|compiler)\b"
)
"""What the project runs on or calls, whose ways cannot be read in its code."""
_MEASURED = words(r"(?<![\w.-])\d[\d.,]*(?: ?(?:[km]?s|[kmg]i?b|x|k|seconds|minutes)\b|%)")
_OVERSIGHT = words(
    r"\b(?:(?:was|were) (?:missing|passing|still|only|never)|(?:was|were)(?: not|n't) (?:being )?"
    r"\w+(?:ed|ing)|forgot|omitted|typo|nil|null pointer|off.by.one|unnecessary|inconsistent)\b"
)
_SURFACE = words(
    r"\b(?:ui|ux|button|render\w*|display\w*|visual\w*|show\w*|padding|font|colou?r|hint|help"
    r"|logs?|logging|telemetry)\b"
)
_MOST_NAMES = 6
_WHOLE_CHARACTERS = 450
"""By this length an account has mostly told the problem, its cause and the way out."""

WEIGHTS = {
    "settles": 1.0,
    "adds": -0.7,
    "vague": -0.6,
    "cause": 0.9,
    "consequence": 0.5,
    "limit": 0.5,
    "fact": 0.7,
    "outside": 0.7,
    "harm": 0.4,
    "measured": 0.7,
    "oversight": -0.9,
    "surface": -0.6,
    "names": -1.0,
}
_BASE, _WHOLE = -2.9, 2.0
_REASON, _ALTERNATIVE, _RULE, _DROPPED, _UNTITLED = 1.5, 0.5, 2.0, 1.5, -0.5

_RULE_FIRST = words(
    r"(?:no, |please |we )*(?:always|never|don'?t|do not|keep|from now on|in this)\b"
)
_ASKS_FOR_A_CHOICE = words(r"[^?]*\b(?:should|which|want|prefer|like|do we)\b[^?]*\? ")
_FATES = {Fate.STANDING: 0.4, Fate.NEVER_COMMITTED: -1.0}
_SAID_AGAIN, _MOST_REPEATS = 0.6, 2


def cues(title: str, why: str) -> dict[str, float]:
    """Each from 0 to 1."""
    text, first = f"{title} {why}", next(iter(prose.sentences(why)), "")
    found = {
        "settles": _SETTLES.search(title),
        "adds": _ADDS.search(title),
        "vague": _VAGUE.search(title),
        "cause": CAUSE.search(why),
        "consequence": _CONSEQUENCE.search(why),
        "limit": LIMIT.search(why),
        # In the present tense, it holds after the change that it explains.
        "fact": explanations.is_background(first) and not explanations.is_past(first),
        "outside": _OUTSIDE.search(why),
        "harm": HARM.search(text),
        "measured": _MEASURED.search(text),
        "oversight": _OVERSIGHT.search(text),
        "surface": _SURFACE.search(text),
    }
    names = min(explanations.names_code(text) / _MOST_NAMES, 1)
    return {name: float(bool(cue)) for name, cue in found.items()} | {"names": names}


def of_wording(finding: Finding) -> float:
    """Whatever its length and its source. Below 0, more speaks against it than for it."""
    return sum(WEIGHTS[name] * cue for name, cue in cues(*_parts(finding)).items())


def of_finding(finding: Finding) -> float:
    title, why = _parts(finding)
    worth = _BASE + _DROPPED * (finding.kind == "dropped_approach")
    whole = _WHOLE * min(len(finding.text) / _WHOLE_CHARACTERS, 1)
    if finding.form == "commit" or (title and why):
        return worth + whole + of_wording(finding)
    if finding.kind == "root_cause":
        return worth + whole + of_wording(finding) + _UNTITLED
    return worth + _of_a_choice(finding, why, whole) + of_wording(finding) / 2


def _parts(finding: Finding) -> tuple[str, str]:
    """Its title, and the rest. The context that a prompt is given is not the person's reason."""
    text, gist = finding.text, finding.gist
    if finding.form == "prompt":
        said = " ".join(evidence.quote for evidence in (finding.evidence, *finding.more))
        return "", said if gist else text
    has_title = text.casefold().startswith(gist.casefold())
    return (gist, text[len(gist) :].lstrip(". ")) if has_title else ("", text)


def _of_a_choice(finding: Finding, why: str, whole: float) -> float:
    """Unlike an account of a change, it is proposed without a reason too, so one counts most."""
    explained = explanations.gives_reason(why) or finding.signal == signals.PROHIBITION
    explained |= finding.form == "plan" and bool(LIMIT.search(why) or HARM.search(why))
    explained |= finding.form == "choice"  # A dialog describes each option by what speaks for it.
    worth = _REASON * explained + _ALTERNATIVE * bool(INSTEAD.search(why))
    if finding.form == "prompt":
        if finding.kind == "rule":
            return worth + _RULE * bool(_RULE_FIRST.match(finding.text))
        # One that needed no context, and names what it takes, is as whole as a prompt gets.
        return worth + _WHOLE / 2 * bool(not finding.gist and claims.read(finding.text).taken)
    if finding.signal == pick_rules.SIGNAL and not _ASKS_FOR_A_CHOICE.match(finding.text):
        return worth + whole + 3 * _UNTITLED
    return worth + whole + _UNTITLED * (finding.form == "conclusion")


def of_group(findings: Sequence[Finding], fate: Fate | None) -> float:
    """It is said again in each further session. A commit mostly repeats its own session."""
    sessions = {finding.evidence.session_id for finding in findings}
    again = max(len(sessions - {None}) - 1, 0) + 0.5 * (None in sessions and len(sessions) > 1)
    standing = _FATES.get(fate, 0) if fate else 0
    return max(map(of_finding, findings)) + _SAID_AGAIN * min(again, _MOST_REPEATS) + standing
