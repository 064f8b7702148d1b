"""What a sentence chooses and gives up, to tell a restatement from a change of mind."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from recalld.distil.sentences import REASON, plain, words
from recalld.search.index.terms import terms
from recalld.search.query_text import STOP_TERMS

T = TypeVar("T")
Terms = frozenset[str]

_LONGEST = 600
_TERMS_OF_AN_ACCOUNT = 16
_FILLER = STOP_TERMS | frozenset(
    terms(
        "actually already always anymore away back change choose decide decision ditch drop ever "
        "everywhere final forget forward go going good great idea instead keep let like longer "
        "make mind move must need never no not now ok okay pick plan please prefer project rather "
        "really remember remove replace repo repository right rule said scrap second settle stay "
        "stick still stop sure swap switch tell thing think thought told use using ve want way "
        "wrong yeah yes approach dependency library usage"
    )
)
_EDGE = (
    r"(?:for|as|in|on|to|with|by|from|at|over|instead|rather|and|or|but|not|so|when|if|here|now"
    r"|after|because|since|which|that|is|it|anymore|any|again|entirely|everywhere|then|between"
    r"|across)\b"
)
_NAME = rf"((?:(?!{_EDGE})[\w@`'\"./+#-]*[\w`'\"+#] ?){{1,4}})"
_NOT = r"(?:never|not|don'?t|won'?t|shouldn'?t|no longer|stop)(?: ever| going to| to)? "
_TAKE = (
    r"(?:us(?:e|es|ing)|go(?:ing)? with|went with|adopt(?:ed)?|cho(?:o?se)|pick(?:ed)?|prefer"
    r"|(?:stick|stay)(?:ing)? (?:with|to|on)|(?:settled?|decided|standardi[sz]ed?) on"
    r"|(?:switch|mov|migrat|chang|revert|go)(?:e|ed|ing)?(?: over| back)? to) "
)
_GIVE_UP_THEN_TAKE = [
    words(rf"\b(?:switch|mov|migrat|chang)\w* (?:[\w-]+ ){{0,5}}?from {_NAME}to {_NAME}"),
    words(rf"\b(?:replac|swap)\w*(?: out)? {_NAME}(?:with|by|for) {_NAME}"),
]
_GIVE_UP = words(
    rf"(?:\b{_NOT}{_TAKE}|\b(?:instead of|rather than)(?: using)? |(?:,|\band|-) not (?:in |on )?"
    rf"|\b(?:prefer|cho(?:o?se)|picked) (?:[\w.-]+ ){{1,3}}over |\b(?:no more|away from|rid of) "
    r"|\b(?:mov(?:e|ed|ing) off(?: of)?|decided against|take back what (?:i|we) said about) "
    rf"|(?<!not )(?<!never )(?<!n't )"
    r"\b(?:drop|ditch|scrap|abandon|forget|avoid|rever[st]|remov)(?:e|p?ed|p?ing)?(?: about)? )"
    + _NAME
)
_REGRETTED = words(
    r"([\w@./+#-]+)`? (?:(?:was|is) (?:a mistake|the wrong (?:call|choice))\b|is out(?=[.,;!]|$)"
    r"|(?:did|is|has)(?: not|n'?t) work(?:ed|ing)? out\b|(?:won'?t|will not|doesn'?t) scale\b)"
)
_TAKEN = [
    words(rf"\b{_TAKE}{_NAME}"),
    words(
        r"\b(?:(?:stor|sav|mov|migrat)(?:e|ed|ing)|keep|put|host|runs?|deploy|switch(?:ed)?|lives?)"
        rf" (?:[\w-]+ ){{0,4}}?(?:in|on|to|as) {_NAME}"
    ),
    words(r"([\w@./+#-]+)`?,? (?:instead of|rather than)\b"),
    words(r"([\w@./+#-]+)`?, not\b"),
]
_PURPOSE = words(rf"\b(?:for|as) (the |our )?{_NAME}")
_NEGATED = words(r"\b(?:never|not|don'?t|doesn'?t|won'?t|shouldn'?t|mustn'?t|no longer|stop)\b")
_CONTRAST = words(r"(?:,|\band|-) not\b")
_NUMBER = re.compile(r"(?<![\w.#])\d+(?:\.\d+)*")
_SETTING = words(r"\b(?:at|to|is|of|be) \d")
_DECIDED = words(r"\bdeci(?:ded|sion)\b")
_RECONSIDERED = words(
    r"\b(?:actually|instead|after all|change of (?:plans?|heart|mind)|changed? (?:my|our) minds?"
    r"|(?:scrap|scratch|forget) (?:that|what)|second thoughts?|revers\w+|go(?:ing)? back"
    r"|switch\w*|no longer|any ?more|from now on|i was wrong|never ?mind)\b"
)
_POINTS_ELSEWHERE = words(
    r"^\W*(?:\w+\W+){0,4}?(?:it|them|th(?:is|at|ose|ese)(?=\W*$|\s*[,.!-]|'s| (?:is|are|was"
    r"|should|too|again|one|functions?|changes?)\b))\b|\b(?:above|below|lines? \d+)\b"
)


class Claim(NamedTuple):
    """Of the main clause. The reason is left out: one decision is given many."""

    terms: Terms
    taken: tuple[Terms, ...]
    given_up: tuple[Terms, ...]
    topic: Terms
    """The terms that are left."""
    purpose: Terms
    """What it says that the choice is for."""
    one_place: bool
    """`for the cache` has room for one choice, where `for tests` has room for many."""
    mentions: Terms
    """All of its terms, with those of the reason."""
    negated: bool
    reconsidered: bool
    decided: bool
    """It calls itself a decision."""
    numbers: Terms
    sets_a_value: bool
    """`a limit of 3` has room for one number, where `Python 3.12` has room for many."""


def content(text: str) -> Terms:
    return frozenset(terms(text)) - _FILLER


@lru_cache(maxsize=8192)
def read(text: str) -> Claim:
    """A correction's text, as notes have it, gives up what was wrong and takes what is right."""
    wrong, corrected, right = text.removeprefix("Wrong: ").partition("\nRight: ")
    if corrected:
        claim, old = read(right), read(wrong)
        given_up = (name for name in old.taken if not _names(claim.taken, [name]))
        return claim._replace(given_up=(*claim.given_up, *given_up))
    whole = plain(text[:_LONGEST]).replace("()", "")
    first, *_ = REASON.split(whole)
    main = first if content(first) else whole
    taken: list[str] = []
    given_up_names: list[str] = []
    rest = main
    for pattern in _GIVE_UP_THEN_TAKE:
        for found in pattern.finditer(rest):
            given_up_names.append(found[1])
            taken.append(found[2])
        rest = pattern.sub(";", rest)
    given_up_names += _GIVE_UP.findall(rest) + _REGRETTED.findall(rest)
    positive = re.sub(rf"(?i)\b{_NOT}{_TAKE}", ";", _REGRETTED.sub(";", rest))
    for pattern in _TAKEN:
        taken = taken or pattern.findall(positive)
    lost = tuple(filter(None, map(content, given_up_names)))
    won = tuple(name for name in map(content, taken) if name and name not in lost)
    negated = bool(_NEGATED.search(_CONTRAST.sub(";", positive)))
    every, purpose = content(main), _PURPOSE.search(rest)
    return Claim(
        terms=every,
        taken=() if negated else won,
        given_up=lost,
        topic=every.difference(*won, *lost),
        purpose=content(purpose[2] if purpose else "").difference(*won, *lost),
        one_place=bool(purpose and purpose[1]),
        mentions=content(whole),
        negated=negated,
        reconsidered=bool(_RECONSIDERED.search(whole)),
        decided=bool(_DECIDED.search(main)),
        numbers=frozenset(_NUMBER.findall(main)),
        sets_a_value=bool(_SETTING.search(main)),
    )


def points_elsewhere(text: str) -> bool:
    return bool(_POINTS_ELSEWHERE.search(REASON.split(plain(text))[0]))


def stands_alone(text: str) -> bool:
    """Whether it names what it is about. One that begins with `it` must go on to say much more."""
    claim = read(text)
    # A reason with nothing that it is for, or a clause with no sentence.
    if (REASON.match(text) and "," not in text) or text.lower().startswith("which "):
        return False
    if points_elsewhere(text):
        return len(claim.mentions) > 4 or bool(claim.taken and len(claim.mentions) > 2)
    return bool(len(claim.mentions) > 1 or claim.taken or claim.given_up)


def _names(these: Sequence[Terms], those: Sequence[Terms]) -> bool:
    """Whether both name one thing, as `redis` and `the Redis cache` do."""
    return any(this <= that or that <= this for this in these for that in those)


def _overlap(this: Terms, that: Terms) -> float:
    return 2 * len(this & that) / (len(this) + len(that) or 1)


def _undoes(lost: Sequence[Terms], claim: Claim) -> bool:
    """`the Redis cache` names the choice of Redis for the cache. `the Redis logs` does not."""
    return any(name & won and name <= claim.terms for name in lost for won in claim.taken)


def _is_elsewhere(later: Claim, earlier: Claim) -> bool:
    """Whether it says what it is for, and that is something else."""
    return bool(later.purpose and earlier.topic and later.purpose.isdisjoint(earlier.terms))


def _gives_up_a_word_of(later: Claim, earlier: Claim) -> bool:
    """For a choice that has no verb of choosing, as in `the queue is Redis`."""
    if earlier.taken or earlier.given_up or earlier.negated:
        return False
    return any(name < earlier.terms for name in later.given_up) and bool(
        later.topic & earlier.terms
    )


def contradicts(later: Claim, earlier: Claim) -> bool:
    if _names(later.taken, earlier.taken):
        return _renumbers(later, earlier)
    if _undoes(later.given_up, earlier) or _names(later.taken, earlier.given_up):
        return not _is_elsewhere(later, earlier)
    if later.taken and earlier.taken:
        close = _overlap(later.purpose or later.topic, earlier.purpose or earlier.topic)
        names_it = any(name <= later.mentions for name in earlier.taken)
        if later.reconsidered or names_it:
            return close >= 0.5 or (later.reconsidered and names_it and not later.topic)
        exclusive = later.one_place or (later.decided and earlier.decided)
        return close >= 0.8 and (exclusive or len(later.topic & earlier.topic) > 1)
    if later.reconsidered and _gives_up_a_word_of(later, earlier):
        return True
    if later.negated != earlier.negated:
        return _overlap(later.terms, earlier.terms) >= 0.75
    return _renumbers(later, earlier)


def swaps_out(later: Claim, earlier: Claim) -> bool:
    """Whether it replaces just what was chosen, by a name of several words."""
    chosen = [name for name in earlier.taken if len(name) > 1]
    return bool(later.taken) and any(won <= lost for won in chosen for lost in later.given_up)


def _renumbers(later: Claim, earlier: Claim) -> bool:
    differ = later.numbers and earlier.numbers and later.numbers != earlier.numbers
    rest = later.terms - later.numbers, earlier.terms - earlier.numbers
    same_setting = later.sets_a_value and earlier.sets_a_value and _overlap(*rest) == 1
    return bool(differ) and (same_setting or (later.reconsidered and _overlap(*rest) >= 0.6))


def restates(this: Claim, that: Claim) -> bool:
    if this.negated != that.negated or contradicts(this, that) or contradicts(that, this):
        return False
    if this.numbers and that.numbers and this.numbers != that.numbers:
        return False
    if this.taken and that.taken and not _names(this.taken, that.taken):
        return False
    if _names(this.taken, that.taken) or _names(this.given_up, that.given_up):
        one_choice = _names(this.given_up, that.given_up) or not (this.topic or that.topic)
        if _overlap(this.topic, that.topic) >= 0.5 or (
            one_choice and not (this.topic and that.topic)
        ):
            return True
    return len(this.terms & that.terms) > 1 and _overlap(this.terms, that.terms) >= 0.75


def retells(this: Terms, that: Terms) -> bool:
    """For two long accounts of one thing, as in a reply and in its commit."""
    return min(len(this), len(that)) >= _TERMS_OF_AN_ACCOUNT and _overlap(this, that) >= 0.55


def insists(said: Claim, noted: Claim) -> bool:
    """Whether a correction asks for what a note says. It is often much shorter than the note."""
    if contradicts(said, noted) or contradicts(noted, said):
        return False
    shared = len(said.terms & noted.terms)
    within = shared > 1 and shared >= 0.7 * min(len(said.terms), len(noted.terms))
    same_choice = _names(said.taken, noted.taken) or _names(said.given_up, noted.given_up)
    one_subject = bool(said.topic & noted.topic) or not (said.topic and noted.topic)
    return (within and said.negated == noted.negated) or (same_choice and one_subject)


class Register(Generic[T]):
    """Things by their claims. Only claims that share a term can agree or differ."""

    def __init__(self) -> None:
        self._items: list[tuple[Claim, T]] = []
        self._having: dict[str, list[int]] = defaultdict(list)

    def add(self, claim: Claim, item: T) -> None:
        for term in claim.terms.union(*claim.given_up):
            self._having[term].append(len(self._items))
        self._items.append((claim, item))

    def near(self, claim: Claim) -> Iterator[tuple[Claim, T]]:
        """Those that share two terms with it or something that it names, the latest first."""
        shared: Counter[int] = Counter()
        named = frozenset().union(*claim.taken, *claim.given_up)
        for term in claim.terms | named:
            shared.update(self._having.get(term, []) * (2 if term in named else 1))
        least = 1 if claim.reconsidered or claim.one_place else 2
        for place in sorted((at for at, count in shared.items() if count >= least), reverse=True):
            yield self._items[place]
