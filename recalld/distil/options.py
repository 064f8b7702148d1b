"""The options that a reply offers, and the question that it ends with."""

import re
from typing import NamedTuple

from recalld.distil import claims
from recalld.distil.passages import passages
from recalld.distil.sentences import words
from recalld.episodes import prose

_LEAD_CHARACTERS = 200
_LONGEST_QUESTION = 200

_OPTION = re.compile(
    r"^(?:#+ |[-*|] )?\**(?:(?:Option|Approach) (?P<named>[1-9A-E])\b|(?P<listed>[1-9A-E])[.)])"
    r"[*:.) \u2013\u2014-]*(?:Or(?: better)?[:,]? )?(?P<text>[\w`].*?)[ |]*$",
    re.M,
)
_NAMED = words(r"\b(?:option|approach) ([1-9]|(?-i:[A-E]))\b")
_OFFERS = words(r"\b(?:options?|approach(?:es)?|alternatives?|ways|choices?|which)\b|\?\W*\n")
_END_OF_LABEL = re.compile(r"\*\*|:? [-|\u2013\u2014] |: |, (?=which|so|because)|\. ")
_LEANS = words(r"or |(?:does|would) (?:this|that) ")
_QUESTION_LABEL = words(r"^[\w ]{0,25}question[\w ]{0,10}: ")
_OF_ANY_QUESTION = claims.content(
    "option approach prefer sound look good match work thought think proceed implement continue"
    " sense anything else one direction best feel question expect change update fix add ahead"
    " desired behavior"
)
RECOMMENDS = words(
    r"\b(?:(?:i|we)(?:'d| would)? (?:strongly )?(?:recommend|suggest|propose|lean towards?)"
    r"|i(?:'d| would) (?:go with|use|keep|switch|store|move|drop|remove|replace)"
    r"|we should|let'?s (?:use|switch)"
    r"|my (?:recommendation|suggestion|proposal)|(?:best"
    r"|cleanest|simplest|safest|right) (?:solution|approach|fix|option|way) (?:is|would)"
    r"|(?:is|are) the be(?:tter|st) (?:fit|choice|option))\b"
    r"|^\W*(?:recommendation|proposal|decision)\W*:"
    r"|\boption \w (?:is|seems) (?:the )?\w+(?:er|est)\b|^(?:shall|should) (?:i|we) (?:use"
    r"|switch|replace|store|move|keep)\b"
)
PROCEDURE = words(
    r"\b(?:next|proceed|continue|commit (?:th|it|now)\w*|push (?:th|it|now)\w*|pull request|pr"
    r"|this session|subagents?|plan|execut\w+|address|today|would you like me|want me"
    r"|which (?:\w+ ){0,2}first)\b"
)
"""How to go on with the task, which nobody needs to know afterwards."""


class Option(NamedTuple):
    line: str
    start: int

    @property
    def label(self) -> str:
        return prose.plain(_END_OF_LABEL.split(self.line)[0]).rstrip(".:?")


def offered(reply: str) -> dict[str, Option]:
    """Its last list, by numbers or letters, if that is a list of options."""
    listed = list(_OPTION.finditer(reply))
    named = [option for option in listed if option["named"]]
    listed = named if named[1:] else [option for option in listed if option["listed"]]
    starts = [at for at, o in enumerate(listed) if (o["named"] or o["listed"]) in "1A"]
    last = listed[starts[-1] :] if starts else []
    if not (last[1:] and _OFFERS.search(reply, max(last[0].start() - _LEAD_CHARACTERS, 0))):
        return {}
    return {(o["named"] or o["listed"]): Option(o["text"], o.start()) for o in last}


def named(text: str) -> str:
    """The number or letter of the option that it speaks of."""
    found = _NAMED.search(text)
    return found[1] if found else ""


def questions(reply: str) -> list[str]:
    """Those that name a subject, unlike `Which do you prefer?`, in their order."""
    said: list[str] = []
    for passage in passages(f"{reply}\n\n."):  # The stop gives a last heading its passage.
        listed = passage.depth or _OPTION.match(passage.quote)
        said += [*passage.headings, *(() if listed else passage.sentences)]
    asked = (_QUESTION_LABEL.sub("", prose.plain(s)) for s in said if not _OPTION.match(s))
    return [
        prose.capitalised(question)
        for question in dict.fromkeys(asked)
        if question.endswith("?")
        and not _LEANS.match(question)
        and len(question) <= _LONGEST_QUESTION
        if len(claims.content(question) - _OF_ANY_QUESTION) > 1
    ]
