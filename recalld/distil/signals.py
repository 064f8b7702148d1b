"""The turns of phrase that mark a rule, a correction or a decision in English."""

import re

from recalld.distil import claims
from recalld.distil.sentences import REASON, words
from recalld.distil.shapes import Kind

Signal = tuple[Kind, str]

EXPLICIT = ("an explicit rule", "a stated decision")
PROHIBITION = "a prohibition with its reason"

_OPENING = (
    r"(?:^\W*|[,;:] +| - )(?:(?:ok(?:ay)?|oh|yes|yeah|no|so|and|but|also|please|just|now|then)\W+)*"
)
_PAST = r"(?!\w+(?:ed|[^s]s)\b|mind|been|seen|saw|had|got|did|was|said|heard|thought)"
_RULE = words(
    rf"{_OPENING}(?:always|never) {_PAST}\w"
    rf"|\b(?:we|you)(?: should| must| need to|'ll| will)? (?:always|never) {_PAST}\w"
    r"|\b(?:should|must|shall|sure to|remember to|have to|has to) (?:always|never)\b"
    r"|\b(?:don'?t|do not) ever\b|\bunder no circumstances\b"
    r"|\b(?:from now on|from here on|going forward|in (?:the )?future,|as a (?:general )?rule)"
    r"|\b(?:rule|convention|policy|principle|directive|guideline|invariant)s?(?: here)?(?: is\b|:)"
    r"|\b(?:in|for) this (?:repo|repository|project|codebase|team),? we\b"
    r"|\bwe (?:don'?t|do not|no longer) (?:use|allow|support|commit|ship|do)\b"
    rf"|{_OPENING}(?:remember(?: that|:|,)|keep (?:all )?our\b)"
)
_CORRECTION = words(
    r"^\W*(?:no|nope|wrong)\s*[,.!:;—-]+\s*\w+(?:\W+\w+){2}"
    r"|^\W*no (?:remove|use|keep|put|don'?t|we|it|that|the)\b"
    r"|(?:'s|\bis|\bare)(?: not|n'?t)"
    r" (?:right|correct|true|how|the (?:right|case)|supposed|meant)\b"
    r"|\b(?:does|wo|would|ca)n'?t work,? (?:because|since)\b"
    r"|\b(?:that|this|it)(?:'s| is) (?:wrong|incorrect|not what)\b|\byou(?:'re| are) wrong\b"
    r"|(?<!if )\b(?:we (?:don'?t|do not)|there(?:'s| is| are) no)\b.{0,60}\bany ?more\b"
    r"|\b(?:i|we)(?:'ve| have)?(?: already| just)? (?:told you|asked you not)\b|\bas i said\b"
    rf"|{_OPENING}stop \w+ing\b|\bhow many times\b"
)
_FORBIDDING = words(rf"{_OPENING}(?:don'?t|do not|never|again)\b")
_HALTING = words(r"(?:stop|no|wait)\W+(?:that|this|it) (?:would |will )?\w+s?\b")
_PROHIBITION = words(
    rf"{_OPENING}(?:don'?t|do not|avoid) (?!(?:worry|forget|know|think|bother|\w+ (?:it|that|this"
    r"|any\w+|yet))\b)[\w-]+ [^,;]{3,80}?(?:(?:[,;:]| [-\u2013\u2014]) (?:it|that|they"
    r"|we|this)\b| because\b)"
)
_SETTLED = words(
    r"\b(?:we|i)(?:'ve| have)? (?:decided|settled on|agreed (?:on|to|that)|chosen?)\b"
    r"|^\W*(?:\w+\W+){0,2}(?:decision|decided)(?: is\b|(?: reversed| changed)?\W*:)"
    r"|\bchange of plans?\b|\bchanged (?:my|our) minds?\b"
    r"|\bwe(?:'re| are|'ll| will) (?:go(?:ing)? with|switch(?:ing)?|stick(?:ing)?|standardi|use\b)"
)
_INTENDED = words(
    r"\b(?:on purpose|by design|deliberate(?:ly)?|intentional(?:ly)?)\b"
    r"|\b(?:it|that|this)(?:'s| is) (?:not )?(?:expected|intended)\b"
    r"|\b(?:that|which)(?:'s| is) why we\b|\bwe (?:don'?t|do not|never) want\b"
)
_CHOOSING = words(
    r"\blet'?s (?:just |actually )?(?:use|go with|switch|stick|adopt|standardi|move to|migrate)"
)
_WILLING = words(
    r"\b(?:let'?s|(?:i|we)(?: really| just| only| also)? (?:don'?t |do not )?(?:want|prefer)"
    r"|i(?:'d| would)(?: really| rather)? (?:like|prefer|rather|replace|keep)|ideally"
    r"|we(?:'ll| will))\b"
)
_DIRECTING = words(
    r"\b(?:(?:should|must)(?:n'?t)?|we(?:'re| are))\b"
    rf"|{_OPENING}(?:use|keep|store|switch|replace|drop|make|move|stick|don'?t|do not|go with)\b"
)
_GENERAL = words(
    r"\b(?:default|regardless|everywhere|no matter|any ?more|no longer|always|never|entirely"
    r"|consistently|whenever|every time)\b"
)
_SECOND_CLAUSE = re.compile(r"\w(?:[,;:]| -) (?:\S+ ){2}")
_WISHING = words(
    r"\b(?:i|we)(?:(?:'d| would)(?: really)? (?:like|prefer|rather)|(?: don'?t)? (?:want|prefer))\b"
    r"|\b(?:should|must)(?:n'?t)?\b|\bideally\b"
)
_CONTRASTING = words(r"\b(?:instead|rather than|replace)\b|, not\b")


def in_speech(sentence: str) -> Signal | None:
    """For what is said to an agent, most of which is a passing instruction."""
    claim = claims.read(sentence)
    swap = bool(claim.taken and claim.given_up)
    if _RULE.search(sentence):
        return "rule", "an explicit rule"
    if _CORRECTION.search(sentence) or (swap and _FORBIDDING.search(sentence)):
        return "correction", "a correction"
    if _PROHIBITION.search(sentence):
        return "rule", PROHIBITION
    if _SETTLED.search(sentence):
        return "decision", "a stated decision"
    if _INTENDED.search(sentence):
        return "decision", "a stated intent"
    if not (_WILLING.search(sentence) or _DIRECTING.search(sentence)):
        return None
    if REASON.search(sentence):
        return "decision", "a stated reason"
    if swap or (claim.taken and claim.topic and _CHOOSING.search(sentence)):
        return "decision", "a choice"
    return None


def in_prose(sentence: str) -> Signal | None:
    """For what is written to other people, most of which describes."""
    claim = claims.read(sentence)
    if _SETTLED.search(sentence):
        return "decision", "a stated decision"
    if _RULE.search(sentence) and re.search(r"(?i)\b(?:we|must|from now on)\b", sentence):
        return "rule", "an explicit rule"
    if (claim.taken or claim.given_up) and REASON.search(sentence):
        return "decision", "a stated reason"
    return None


def wishes(sentence: str) -> bool:
    """Whether it says how something is to be: as a wish, or as an order that holds widely."""
    orders = _WILLING.search(sentence) or _DIRECTING.search(sentence)
    holds_widely = _GENERAL.search(sentence) or _CONTRASTING.search(sentence)
    return bool(_WISHING.search(sentence) or (orders and holds_widely))


def denies(sentence: str) -> bool:
    return bool(_CORRECTION.search(sentence))


def halts(sentence: str) -> bool:
    """As `Stop, that deletes the data` does, without naming what."""
    return bool(_HALTING.match(sentence))


def redirects(sentence: str) -> bool:
    """For the words of a refusal, which need only say what to do in its place, or why not."""
    forbids = (_FORBIDDING.search(sentence) or halts(sentence)) and _SECOND_CLAUSE.search(sentence)
    return bool(forbids or _CONTRASTING.search(sentence) or REASON.search(sentence))


def corrects(sentence: str) -> bool:
    """Wider than a correction that is worth a note, as a note must also match it."""
    cues = _CORRECTION, _FORBIDDING, _RULE, _CONTRASTING
    return any(cue.search(sentence) for cue in cues)
