"""Choosing the sentences of written prose that say why, and in place of what."""

import re
from collections.abc import Iterable, Sequence

from recalld.distil import claims
from recalld.distil.passages import Paragraph, told
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import ThreadTurn
from recalld.episodes import prose

LONGEST = 480
_LONGEST_SENTENCE = 360

_PURPOSE = words(
    r"\b(?:this|which|that|it) (?:also |way |will |would )?(?:ensure|prevent|avoid|enable|allow"
    r"|keep|eliminate|let|guarantee|mean|remove|make|simplifie|protect)s?\b"
    r"|, (?:so|ensuring|preventing|avoiding|allowing|eliminating|making|keeping|since|as it) "
    r"|\bso (?:the|a|an|there|[\w`]+ (?:can|do|does|are|is|stay|never|always|no longer))"
    r"|\bto (?:ensure|keep|protect|eliminate)\b|\b(?:rationale|trade-?off)\W*:|\bwe risk\b"
)
CAUSE = words(
    r"\b(?:caus(?:ed|es|ing)|root cause|because|due to|le(?:d|ads?|ading) to|result(?:ed|ing) in"
    r"|(?:this|which) meant|meaning)\b"
)
INSTEAD = words(
    r"\b(?:instead|rather than|in place of|in favou?r of|as opposed to|previously|no longer"
    r"|chosen over|the (?:old|previous) \w+|used to be|(?:switch|chang|mov"
    r"|migrat)\w* (?:\S+ ){0,5}?from"
    r"|switch(?:ed)? to|replac\w+ (?:\S+ ){1,7}?(?:with|by))\b|, not "
)
LIMIT = words(
    r"\b(?:(?:does|do)(?: not|n'?t) (?:\w+ly )?(?:support|work|respect|handle|allow"
    r"|preserve|honou?r"
    r"|read|recogni[sz]e|guarantee|expose|provide|accept|run|fire|follow)|can(?:not"
    r"|'t)|has no way|is not (?:safe"
    r"|supported|atomic|thread)|only (?:supports|works|accepts|allows)|known (?:issue|bug)s?"
    r"|limitation|is (?:\w+-)?global|by design|deliberately|intentionally|must(?: not)?)\b"
)
"""What holds whatever is done to this code, as a tool's limit does."""
HARM = words(
    r"\b(?:silently|corrupt\w*|data loss|los[et]s?|rac(?:e|es|ing)|deadlock\w*|leak\w*|crash\w*"
    r"|flaky|hangs?|secrets?|collisions?|pollut\w+|extremely slow|unusable|orphan\w*)\b"
)
_CHANGE = words(
    r"^\W*(?:also |then |i |we |this (?:commit |change |pr |fix )?)?(?:add|us|remov|replac"
    r"|updat|mov|mak|fix|chang|switch|renam|extract|introduc|implement|handl|skip|keep|set|pass"
    r"|stor|show|return|check|drop|delet|creat|enabl|allow|ensur|support|document|includ|writ|run"
    r"|call)(?:e|e?s|p?ed)? |\bnow\b"
)
"""A sentence that tells what was done. The others tell how things are, or were."""
_TROUBLE = words(
    r"\b(?:fail(?:s|ed|ing)?|breaks?|broke|miss(?:es|ed)|\w+n't|cannot|(?:is|are|was|were|do|does"
    r"|did) (?:not|never)|would|unlike|too \w+|slow\w*|expensive|incorrect\w*|wrong|stale)\b"
)
_PAST = words(
    r"\b(?:(?:was|were|had|did|could)(?:n't)?|previously|used to|caused|meant|failed|led|the old)\b"
)
_CLAUSE = words(r"\b(?:because|since)\b")
_FIX = words(r"^(?:\w+(?:\(.*\))?: )?(?:fix|bug|hotfix|prevent|avoid|stop|guard)")
_ROUTINE = words(
    r"^(?:tests?\b|(?:\w+(?:\(.*\))?: )?(?:rename|inline|extract|more )"
    r"|merge|bump|typo|wip|docs?\b|style|lint|format|release|clean ?up|simplify|clarify"
    r"|update (?:readme|change)|(?:add|update|fix)\w* .*\b(?:tests?|assertions?|comments?)\b)"
    r"|\b(?:feedback|review|clarity|readability|lint\w*|after (?:rebase|merge)"
    r"|unused|redundant|duplicat\w+)\b"
)
_TRIED = words(
    r"\b(?:(?:we|i)(?:'ve| have| had)? (?:first |also |already |initially |originally )?"
    r"(?:tried|attempted|experimented with|prototyped|evaluated|started (?:out )?with)"
    r"|^(?:first |initially )?tried|(?:first|initial|earlier|previous) attempt)\b"
    r"(?! (?:it|that|this|again|running|to (?:run|open|push|commit|reproduce))\b)"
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
    r"\W*(?:this|that|these|those|it|they|but|so|however|if we|without|otherwise)\b"
)
_HOUSEKEEPING = words(
    r"^\W*(?:also )?(?:add|updat|includ)\w* (?:\S+ ){0,3}?(?:tests?|docs?|comments?)\b"
    r"|\b(?:let me|i'll|want me|would you|tests? pass|pr (?:review|feedback)|review (?:feedback"
    r"|comments?))|^\W*(?:this reverts|addresses|fixes|closes|refs?|see|tracked)\b"
    r"|https?://|^[\w]+-[\w-]+: "
)


def gives_reason(text: str) -> bool:
    return bool(REASON.search(text) or _PURPOSE.search(text) or CAUSE.search(text))


def tells_of_trouble(sentence: str) -> bool:
    """It gives a reason with no word for one: `The scanner fails on long lines.`"""
    return bool(_TROUBLE.search(sentence) or HARM.search(sentence)) and not _CHANGE.search(sentence)


def states_a_fact(text: str) -> bool:
    """Whether a reason is in the present tense, and so holds after the change that it explains."""
    for sentence in prose.sentences(text)[1:]:
        first, *reasons = _CLAUSE.split(sentence)
        stated = reasons or [first] * (tells_of_trouble(first) or bool(LIMIT.search(first)))
        if any(not (_PAST.search(clause) or _CHANGE.search(clause)) for clause in stated):
            return True
    return False


def is_lasting(text: str) -> bool:
    """It tells more than the code does: of a limit, a harm, a cause or what was there before."""
    return any(cue.search(text) for cue in (LIMIT, HARM, INSTEAD, _CLAUSE)) or states_a_fact(
        f". {text}"
    )


def is_fix(title: str) -> bool:
    return bool(_FIX.match(title))


def is_routine(title: str) -> bool:
    return bool(_ROUTINE.search(title))


def subject(turn: ThreadTurn, text: str) -> str:
    """The title of the turn's episode, if that is about the same thing and adds to it."""
    title = turn.episode.title if turn.episode else ""
    named, said = claims.content(title), claims.content(text)
    adds = len(named & said) > 1 and len(named - said) > 1
    return title if adds and not title.endswith(("?", "…")) else ""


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


def explanation(found: Iterable[Paragraph], room: int = LONGEST) -> list[str]:
    """In their order: the best reason, what it refers to, and what was there before."""
    said = [sentence for passage in found for sentence in passage.sentences]
    weights = [weight(plain(s)) if is_usable(s) else 0 for s in said]
    reasons = [at for at, s in enumerate(said) if weights[at] and _explains(plain(s))]
    for best in sorted(reasons, key=lambda at: -weights[at]):
        if chosen := _with_antecedents(said, best, room):
            break
    else:
        return []
    for at in sorted(range(len(said)), key=lambda at: -weights[at] - (at == 0)):
        if weights[at] > 1 or (weights[at] and at == 0):
            more = _with_antecedents(said, at, room)
            if len(told(*(said[n] for n in chosen | more))) <= room:
                chosen |= more
    return [said[at] for at in sorted(chosen)]


def _explains(sentence: str) -> bool:
    return gives_reason(sentence) or tells_of_trouble(sentence)


def weight(sentence: str) -> int:
    cues = (REASON, 2), (CAUSE, 1), (_PURPOSE, 1), (LIMIT, 2), (INSTEAD, 1), (HARM, 1)
    return (
        1 + tells_of_trouble(sentence) + sum(worth for cue, worth in cues if cue.search(sentence))
    )


def _with_antecedents(said: Sequence[str], at: int, room: int) -> set[int]:
    """Empty if the sentence cannot be understood with those that there is room for."""
    start = at
    while start and refers_back(said[start]):
        start -= 1
    run = said[start : at + 1]
    fits = all(map(is_usable, run)) and len(told(*run)) <= room
    return set(range(start, at + 1)) if fits else set()


def names_code(text: str) -> int:
    return len(re.findall(r"\b\w*(?:[a-z][A-Z]|[a-z]_[a-z])\w*", text))
