"""What kind of prompt this is: a chore, a question about the past, or neither.

The kinds are given by examples. With a model, nearness to them decides, in whichever languages
the model knows. Their words are a second sign, which is all that there is without a model.
"""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from recalld.briefs.relevance import Topic
from recalld.episodes.prose import word_count
from recalld.search.embedders import ModelError
from recalld.search.index.segments import Array
from recalld.search.index.terms import terms
from recalld.search.searcher import Searcher

_CHORES = (
    "yes, go ahead and do it",
    "please continue",
    "commit these changes",
    "commit, push and open a draft pull request",
    "create a new branch and a PR",
    "rebase on main and resolve the merge conflicts",
    "run the linter and fix the lint errors",
    "format the code",
    "run all the tests again",
    "fix the failing tests",
    "add tests for this",
    "the CI build is failing",
    "check the review comments on the PR",
    "review the changes in this branch",
    "update the docs",
    "undo that change",
    "implement the plan",
)
_QUESTIONS = (
    "Remind me why we did this",
    "Why did we do it this way?",
    "What was the reason for that decision?",
    "What is the story behind this?",
    "What did we decide last time?",
    "Have we tried this before?",
    "How did we fix this before?",
    "Do you remember what we did earlier?",
)
_CHORE_TERMS = frozenset(terms(" ".join(_CHORES)))
_PAST_TERMS = frozenset(
    terms("remind remember recall reason rationale story behind decide decision earlier previously")
)
_PAST = re.compile(
    r"\b(?:remind me|do you (?:remember|recall)|last time"
    r"|(?:why|when|how|what|where|who) did (?:we|i)\b|what (?:led|made us)\b"
    r"|didn't [^?]{1,40} use to\b"
    r"|was there (?:a|any|some) (?:\w+ )?reason|why (?:do|don't) we (?:use|have|need|keep)\b"
    r"|what was the (?:original )?(?:reason|rationale|thinking|idea|plan|purpose)"
    r"|(?:story|history|background|reasoning|thinking|rationale) behind"
    r"|what(?:'s| is) the (?:story|history|background|rationale)\b"
    r"|why we (?:\w+(?<!e)ed|chose|did|went|made|took)\b"
    r"|why (?:was|were) [^?]{1,80}ed\b"
    r"|(?:have|had|did|didn't|haven't) we (?:ever|already|tr))",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"([^\n:\uff1a`]{1,120})(?::\s|\uff1a)\s*(\S.*)", re.DOTALL)
_REPLY = re.compile(r"\s*(?:\w{1,4}[,\u3001\uff0c]|\w[.)]\s|(?i:and|but|so|or) )")
_PLACE_IN_CODE = re.compile(
    r"\b(?![A-Z][a-z]+\.js)\w++\."  # Node.js is no file.
    r"(?:[ch](?:pp)?|cc|cs|s?css|dart|exs?|go|html|java|m?[jt]sx?|kt|lua|php|proto|py|rb|rs|scala|sh"
    r"|sql|svelte|swift|tf|vue|zig)(?![\w(/]|\.\w)|\blines? \d"
)
_LEAD_IN_WORDS, _QUESTION_WORDS = 10, 40
_NEAR_A_QUESTION = 0.58


class Intent(NamedTuple):
    subject: str
    """The prompt, without any words before a colon that only say what to do with the rest."""
    terms: list[str]
    """The subject's, but for those of a question about the past."""
    quoted_terms: list[str]
    """Those after such a colon, whatever stands before it."""
    about_the_past: bool
    is_reply: bool
    """It opens as an answer to the agent does: "No, ...", "B) ..."."""

    @classmethod
    def of(cls, prompt: str, searcher: Searcher) -> "Intent":
        lead_in, rest = "", prompt
        if (parts := _LEAD_IN.match(prompt)) and word_count(parts[1]) <= _LEAD_IN_WORDS:
            lead_in, rest = parts[1], parts[2]
        is_short = word_count(prompt) <= _QUESTION_WORDS
        leads_with_question = _asks_about_the_past(lead_in, searcher)
        past = leads_with_question or (is_short and _asks_about_the_past(prompt, searcher))
        says_more = not leads_with_question and not _CHORE_TERMS.issuperset(Topic.of(lead_in).terms)
        subject = prompt if says_more else rest
        own = [term for term in Topic.of(subject).terms if not past or term not in _PAST_TERMS]
        quoted = [term for term in Topic.of(rest).terms if term in own]
        return cls(subject, own, quoted, past, bool(_REPLY.match(prompt)))

    @property
    def particular_terms(self) -> list[str]:
        """Those that a chore does not have."""
        return [term for term in self.terms if term not in _CHORE_TERMS]


def points_at_code(prompt: str) -> bool:
    """Whether it names a source file or a line."""
    return bool(_PLACE_IN_CODE.search(prompt))


def _asks_about_the_past(text: str, searcher: Searcher) -> bool:
    if _PAST.search(text):
        return True
    vectors = searcher.embed([text]) if text else None
    return vectors is not None and _nearest(searcher, _QUESTIONS, vectors[0]) >= _NEAR_A_QUESTION


def nearest_chore(searcher: Searcher, vector: Array) -> float:
    return _nearest(searcher, _CHORES, vector)


def warm(searcher: Searcher) -> None:
    for examples in (_CHORES, _QUESTIONS):
        with suppress(ModelError):  # The searcher has noted it.
            embedded(searcher, examples)


def _nearest(searcher: Searcher, examples: tuple[str, ...], vector: Array) -> float:
    try:
        vectors = embedded(searcher, examples)
    except ModelError:  # The searcher has noted it, and the examples' words still count.
        return 0
    return float((vectors @ vector).max()) if vectors.shape[1] == len(vector) else 0


@lru_cache(maxsize=512)
def embedded(searcher: Searcher, texts: tuple[str, ...]) -> Array:
    """The vectors of texts that many prompts are compared with."""
    if (vectors := searcher.embed(texts)) is None:
        raise ModelError("there is no model")  # Raised, so that it is not cached.
    return vectors
