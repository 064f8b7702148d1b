"""What a sentence of written prose does: give a reason, tell a change, or lean on another."""

import re
from collections.abc import Sequence

from recalld.distil import claims
from recalld.distil.passages import told
from recalld.distil.sentences import REASON, plain, words
from recalld.episodes import prose

LONGEST = 560
"""A brief shows a note of this length whole."""
_LONGEST_SENTENCE = 360
_FEWEST_TERMS = 4

_PURPOSE = words(
    r"\b(?:this|which|that|it) (?:also |way |will |would )?(?:ensure|prevent|avoid|enable|allow"
    r"|keep|eliminate|let|guarantee|mean|remove|make|simplifie|protect)s?\b"
    r"|, (?:so|ensuring|preventing|avoiding|allowing|eliminating|making|keeping|since|as it) "
    r"|\bso (?:the|a|an|there|(?:\S+ ){1,2}(?:can|do|does|are|is|stay|never|always|no longer))"
    r"|, which \w+ed |(?:: |[-\u2014] )(?:avoid|prevent|keep|ensure)s "
    r"|\bto (?:ensure|keep|protect|eliminate)\b|\b(?:rationale|trade-?off)\W*:|\bwe risk\b"
)
CAUSE = words(
    r"\b(?:caus(?:ed|es|ing)|root cause|because|due to|le(?:d|ads?|ading) to|result(?:ed|ing) in"
    r"|(?:this|which) meant|meaning)\b"
)
INSTEAD = words(
    r"\b(?:instead|rather than|in place of|in favou?r of|as opposed to|unlike"
    r"|previously|no longer"
    r"|chosen over|the (?:old|previous) \w+|used to be|(?:switch|chang|mov"
    r"|migrat)\w* (?:\S+ ){0,5}?from"
    r"|switch(?:ed)? to|replac\w+ (?:\S+ ){1,7}?(?:with|by))\b|, not "
)
LIMIT = words(
    r"(?:^|[.,:;] |\b(?:but|because|since) )(?:(?!(?:when|if|that|whether) )[^\s,]+ ){1,8}?"
    r"(?:(?:does|do|is|are|can|has|have)(?:n't|'t| not| no|not)|lacks?|requires?|must|only \w+s)\b"
)
"""What holds whatever is done to this code, as a tool's limit does. A case that is met does not."""
HARM = words(
    r"\b(?:silently|corrupt\w*|data loss|los[et]s?|rac(?:e|es|ing)|deadlock\w*|leak\w*|crash\w*"
    r"|flaky|hangs?|secrets?|collisions?|pollut\w+|extremely slow|unusable|orphan\w*)\b"
)
_CHANGE = words(
    r"^\W*(?:(?:also|then|i|we|instead,|(?:this|the) (?:commit|change|pr|fix|patch|plan)) )*"
    r"(?:add|us|remov|replac|wrap|rout|strip|restor|guard|pin|mark|defer|clear|read|send|appl"
    r"|simplify"
    r"|updat|mov|mak|fix|chang|switch|renam|extract|introduc|implement|handl|skip|keep|set|pass"
    r"|stor|show|return|check|drop|delet|creat|enabl|allow|ensur|support|document|includ|writ|run"
    r"|call)(?:e|e?s|p?ed)? |^instead of |^we (?:need|want) "
    r"|^(?:the )?(?:fix|solution)\b"
    r"|^fixed (?:it |this )?by |^(?:(?!\b(?:was|were|since|when|because|but)\b).)*\bnow\b"
    r"|^(?!(?:when|if|on|in|for|with(?:out)?|after|before|since|because|but|and|as|while|once|so"
    r"|only|during|previously|otherwise|however)\b)[a-z]+ (?:an?|the|all) "
)
"""A sentence that tells what was done. The others tell how things are, or were."""
_TROUBLE = words(
    r"\b(?:fail(?:s|ed|ing)?|breaks?|broke|miss(?:es|ed)|\w+n't|cannot|(?:is|are|was|were|do|does"
    r"|did) (?:not|never)|would|unlike|too \w+|slow\w*|expensive|incorrect\w*|wrong|stale)\b"
)
_PAST = words(
    r"\b(?:(?:was|were|had|did|could)(?:n't)?|previously|used to|caused|meant|failed|led|the old)\b"
)
_FIX = words(r"^(?:\w+(?:\(.*\))?: )?(?:fix|bug|hotfix|prevent|avoid|guard)")
_ROUTINE = words(
    r"^(?:\S+$|tests?\b"
    r"|(?:\w+(?:\(.*\))?: )?(?:rename|inline|extract|more )"
    r"|merge|bump|typo|wip|docs?\b|style|lint|format|release|clean ?up|simplify|clarify"
    r"|update (?:readme|change)|(?:add|update|fix)\w* .*\b(?:tests?|assertions?|comments?)\b)"
    r"|\b(?:feedback|review|clarity|readability|lint\w*|after (?:rebase|merge)"
    r"|unused|redundant|duplicat\w+)\b"
)
_TRIED = words(
    r"\b(?:(?:we|i)(?:'ve| have| had)? (?:first |also |already |initially |originally )?"
    r"(?:tried|attempted|experimented with|prototyped|evaluated|started (?:out )?with)"
    r"|^(?:first |initially )?tried|(?:first|initial|earlier|previous) attempt)\b"
    r"(?! (?:(?:it|that|this)\b(?! for)|again|running|to (?:run|open|push|commit|reproduce)\b))"
)
_GIVEN_UP = words(
    r"\b(?:dropp(?:ed|ing)|abandon\w*|revert\w*|(?:gave|giving) up|back(?:ed|ing) (?:it |that )?out"
    r"|rolled (?:it |that )?back|scrapp\w+|ditch\w+|(?:went|go(?:ing)?) back|switch\w*|instead"
    r"|ruled (?:it )?out|(?:removed|ripped|took) (?:it|that)|rejected|stay(?:ing)? (?:with|on))\b"
)
_DISCUSSES = words(r"\b(?:decisions?|why|(?:bug|issue|problem)\W*(?::|was\b|is\b))")
_ENGLISH = words(r"\b(?:the|and|with|now)\b")
_OBSTACLE = words(r"\b(?:but|however),? (?:\S+ ){2}|\btoo \w+")
_REFERS_BACK = words(
    r"\W*(?:this(?! (?:pr|commit|patch|plan)\b)|that|these|those|it|they|both|but|so|however|if we"
    r"|without (?:this|it|that)|otherwise|also|additionally|the same|as a result|the result)\b"
)
_HOUSEKEEPING = words(
    r"^\W*(?:also )?(?:add|updat|includ)\w* (?:\S+ ){0,3}?(?:test|docs?\b|comment)"
    r"|\b(?:let me|i'll|want me|would you|tests? pass|(?:added|wrote) (?:\S+ ){0,2}tests?\b"
    r"|(?:i|we) (?:also )?(?:verified|tested|ran)"
    r"|pr (?:review|feedback)|review (?:feedback|comments?))"
    r"|^\W*(?:this reverts|addresses|fixes|closes|refs?|see|tracked)\b"
    r"|https?://|^[\w]+-[\w-]+: "
)


def gives_reason(text: str) -> bool:
    return bool(REASON.search(text) or _PURPOSE.search(text) or CAUSE.search(text))


def is_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence))


def is_past(sentence: str) -> bool:
    return bool(_PAST.search(sentence))


def is_background(sentence: str) -> bool:
    """It tells how things are or were. Beside a change, that is its reason."""
    return not _CHANGE.search(sentence) and len(claims.content(sentence)) >= _FEWEST_TERMS


def _tells_of_trouble(sentence: str) -> bool:
    return bool(_TROUBLE.search(sentence) or HARM.search(sentence)) and not _CHANGE.search(sentence)


def is_fix(title: str) -> bool:
    return bool(_FIX.match(title))


def is_routine(title: str) -> bool:
    return bool(_ROUTINE.search(title))


def may_explain(text: str) -> bool:
    """False only for English that has no word of a cause, a choice or an attempt."""
    cues = (REASON, CAUSE, INSTEAD, _TRIED, _DISCUSSES)
    return any(cue.search(text) for cue in cues) or not _ENGLISH.search(text)


def is_dropped_approach(text: str) -> bool:
    """It was tried, it was given up, and there is a word on why."""
    why = gives_reason(text) or _OBSTACLE.search(text)
    return bool(_TRIED.search(text) and _GIVEN_UP.search(text) and why)


def dropped_approach(sentences: Sequence[str]) -> list[str]:
    """The fewest sentences in a row that tell of one."""
    for start in (at for at, sentence in enumerate(sentences) if _TRIED.search(sentence)):
        for end in range(start + 1, start + 4):
            text = plain(" ".join(sentences[start:end]))
            if is_dropped_approach(text) and len(text) <= LONGEST:
                return list(sentences[start:end])
    return []


def is_usable(sentence: str) -> bool:
    text = plain(sentence)
    whole = not text.rstrip("*").endswith((":", "?")) and len(text) <= _LONGEST_SENTENCE
    return whole and not _HOUSEKEEPING.search(text)


def refers_back(sentence: str) -> bool:
    return bool(_REFERS_BACK.match(sentence))


def is_argued(text: str) -> bool:
    return gives_reason(text) or any(map(_tells_of_trouble, prose.sentences(text)))


def fitting(quotes: Sequence[str]) -> list[str]:
    """As many of the first as there is room for, and never ending in a colon."""
    for end in range(min(len(quotes), 4), 0, -1):
        text = told(*quotes[:end])
        if len(text) <= LONGEST and not quotes[end - 1].rstrip("*").endswith((":", "?")):
            return list(quotes[:end])
    return []


def names_code(text: str) -> int:
    return len(re.findall(r"\b\w*(?:[a-z][A-Z]|[a-z]_[a-z])\w*", text))
