"""Choosing the sentences of written prose that say why, and in place of what."""

import re
from collections.abc import Iterable, Sequence

from recalld.distil import claims
from recalld.distil.passages import Paragraph, told
from recalld.distil.sentences import REASON, plain, words
from recalld.episodes import prose

LONGEST = 480
_LONGEST_SENTENCE = 360
_FEWEST_TERMS, _TERMS_OF_AN_ACCOUNT = 4, 9
FEW_NAMES = 2
"""What names more functions tells of one place in the code, which can be read there."""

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
    r"|call)(?:e|e?s|p?ed)? |\bnow\b|^instead of "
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
SLIP = words(
    r"\b(?:(?:was|were) (?:missing|passing|still|only|never)|(?:was|were)(?: not|n't) (?:being )?"
    r"\w+(?:ed|ing)|forgot|omitted|typo|nil|null pointer|off.by.one|unnecessary|inconsistent)\b"
)
"""An oversight, which teaches nothing once it is mended."""
_CHOICE = words(
    r"^(?:[\w.-]+: )?(?:pin|disable|stop|don'?t|do not|never|only|always|keep|require)\b"
)
_CLAUSE = words(r"\b(?:because|since)\b")
_FIX = words(r"^(?:\w+(?:\(.*\))?: )?(?:fix|bug|hotfix|prevent|avoid|guard)")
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


def is_background(sentence: str) -> bool:
    """It tells how things are or were. Beside a change, that is its reason."""
    return not _CHANGE.search(sentence) and len(claims.content(sentence)) >= _FEWEST_TERMS


def tells_of_trouble(sentence: str) -> bool:
    return bool(_TROUBLE.search(sentence) or HARM.search(sentence)) and not _CHANGE.search(sentence)


def facts(why: str) -> list[str]:
    """The reasons that are in the present tense, and so hold after the change that they explain."""
    found = []
    for sentence in prose.sentences(why):
        first, *reasons = _CLAUSE.split(sentence)
        stated = reasons or filter(is_background, [first])
        if any(not (_PAST.search(clause) or _CHANGE.search(clause)) for clause in stated):
            found.append(sentence)
    return found


def states_a_constraint(why: str) -> bool:
    return any(_CLAUSE.search(s) or LIMIT.search(s) or tells_of_trouble(s) for s in facts(why))


def teaches(title: str, why: str) -> bool:
    """Whether the account of a change tells what its code does not."""
    text, claim = f"{title}. {why}", claims.read(title)
    if len(claims.content(text)) < _TERMS_OF_AN_ACCOUNT:
        return bool(REASON.search(why))
    settles = is_fix(title) or claim.taken or claim.given_up or _CHOICE.match(title)
    general = names_code(text) <= FEW_NAMES and not SLIP.search(text)
    cued = any(cue.search(why) for cue in (LIMIT, HARM, INSTEAD, _CLAUSE)) or states_a_constraint(
        why
    )
    return bool((cued and is_argued(why)) or (settles and general))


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


def explanation(found: Iterable[Paragraph], room: int = LONGEST) -> list[str]:
    """In their order: the best reason, what it refers to, and what was there before."""
    said = [sentence for passage in found for sentence in passage.sentences]
    weights = [weight(plain(s)) if is_usable(s) else 0 for s in said]
    usable = [(at, plain(sentence)) for at, sentence in enumerate(said) if weights[at]]
    reasons = [at for at, s in usable if is_argued(s)] or [
        at for at, s in usable if is_background(s)
    ]
    for best in sorted(reasons, key=lambda at: -weights[at]):
        if chosen := _with_antecedents(said, best, room):
            break
    else:
        return []
    for at in sorted(range(len(said)), key=lambda at: -weights[at] - (at == 0)):
        beside = {at - 1, at + 1} & chosen and is_background(said[at])
        if weights[at] > 1 or (weights[at] and (at == 0 or beside)):
            more = _with_antecedents(said, at, room)
            if len(told(*(said[n] for n in chosen | more))) <= room:
                chosen |= more
    return [said[at] for at in sorted(chosen)]


def is_argued(text: str) -> bool:
    return gives_reason(text) or any(map(tells_of_trouble, prose.sentences(text)))


def weight(sentence: str) -> int:
    cues = (REASON, 2), (CAUSE, 1), (_PURPOSE, 1), (LIMIT, 2), (INSTEAD, 1), (HARM, 1)
    return (
        1 + tells_of_trouble(sentence) + sum(worth for cue, worth in cues if cue.search(sentence))
    )


def fitting(quotes: Sequence[str]) -> list[str]:
    """As many of the first as there is room for, and never ending in a colon."""
    for end in range(min(len(quotes), 4), 0, -1):
        text = told(*quotes[:end])
        if len(text) <= LONGEST and not quotes[end - 1].rstrip("*").endswith((":", "?")):
            return list(quotes[:end])
    return []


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
