"""Words in a prompt that the person passes on from someone else."""

import re
from collections.abc import Iterator
from itertools import groupby

from recalld.distil.sentences import words

_REVIEW = words(
    r"(?m)^\W*(?:(?:low|medium|high|critical) severity|severity\W*:|suggested (?:change|fix)"
    r"|potential issue|nitpick|refactor suggestion|actionable comments|p[0-3]\b\W|prompt for ai"
    r"|comment on lines? |additional locations|pull request overview|code review\W*$|walkthrough$"
    r"|(?:nit|suggestion|issue|bug)(?: \([\w -]+\)|\*\*)\W*:|suggestion:|nit:)"
)
_BOT = r"(?:\w\[bot\]|\b(?:bot|bugbot|copilot|coderabbit\w*|sonar\w+|greptile|sourcery|codex))"
_BOTS_FOOTER = words(rf"(?:generated|reviewed|posted|written) (?:by|with) [^\n]{{0,20}}{_BOT}")
_SOURCE = (
    rf"(?:{_BOT}|\b(?:reviewer|review|comments?|feedback|slack|discord|e-?mail|message|ticket"
    r"|thread|post|article|quote|reply|response))"
)
_REPORTING = (
    r"(?:says?|said|saying|wrote|writes|commented|replied|suggest(?:s|ed)|thinks|believes|feels"
    r"|claim(?:s|ed)|insist(?:s|ed)|argue[sd]|reckons|recommend(?:s|ed)|propose[sd]|mentioned"
    r"|flagged|(?:wants|asked|told|tells|telling) (?:me|us)|posted|(?:left|sent) (?:me )?this)"
)
_OTHERS = (
    r"(?<![\w'])(?!(?:i|we|you|as|have|just|already|let'?s|to|would|and|that|it|the|your?|is|was"
    r"|be|what)\b)[\w@\]-]+"
)
_REPORTED = words(
    rf"{_OTHERS} {_REPORTING}\b|\b(?:according to|quoting|to quote|i(?: was|'ve been) told"
    r"|i (?:heard|read) (?:that|some))\b|\b(?:per|(?:from|by)(?= \w+:)) (?-i:[A-Z][a-z]+)[,:]"
    r"|(?:(?<!let)(?<!it)(?<!that)'s|\b(?:his|her|their)) (?:\w+ )?(?:view|opinion|take|position"
    r"|advice|words|suggestion|idea|proposal)\b|\b(?:he|she) wants to\b"
)
_INTRODUCED = words(
    rf"(?m)^(?:[^\n]{{0,160}}(?:{_OTHERS} {_REPORTING}\b[^\n:]{{0,40}}:\**[ \t]*$"
    rf"|(?:\bfrom|here(?:'s| is| are)|this is|pasted?|got|saw|found|these|following) "
    rf"[^\n:.]{{0,40}}{_SOURCE}[^\n:.]{{0,40}}:|\[bot\][^\n]*)"
    rf"|\W*(?:\w+ ){{0,2}}\w?{_SOURCE}(?: (?:from|by|on) [^\n:]{{1,40}}| \w+)?\**:"
    rf"|\W*(?:\w+ )?{_BOT}\W+(?:found|reviewed|flagged|left)\b|from:? [\w .<>@-]{{2,60}}:?$"
    r"|\W*(?:@[\w-]+\**:|<\w+> |\[[\d:/, apm-]{4,24}\] ?[\w .-]{2,30}:)"
    r"|\W*[\w .-]{2,30}\W{1,3}(?:today at )?(?<![\w:])\d\d?:\d\d(?: ?[ap]m)?\W*(?:$|: ))"
)
_SPEAKER = re.compile(
    r"(?m)(?:^[-* ]*|(?<=[.!?] ))(?P<name>[^\W\d_]{2,}(?: [A-Z][a-z]*\.?)?)"
    r"(?: \([^)\n]{1,30}\)| (?:on|in|from) [\w#-]+)?\**:\**(?: |\n+)[^\n]*"
)
_LABEL = words(
    r"(?:\w+ )?(?:note|rule|why|goal|plan|problem|reason|cause|fix|bug|issue|update|policy|decided"
    r"|constraint|important|context|background|summary|reminder|remember|forward|also|again|btw"
    r"|fyi|ps|first|second|then|so|ok|okay|no|yes|now|next|task|todo|idea|answer|style|scope|design"
    r"|database|cache|api|auth|frontend|backend|storage|test|doc|error|log|commit|please|wrong"
    r"|agreed|stop|\w+(?:ing|[st]ion|ment|ity|[ae]nce|ture|lly)|(?-i:[A-Z]+))s?$"
)
_SIGNED = re.compile(r"(?m)^[^\n]+[.!\"\u201d]\s+(?:--?|[\u2013\u2014]) ?[A-Z][a-z]+[^\n.]{0,30}$")
_QUOTATION = re.compile(
    r'"[^"\n]{12,}"|(?m:^"[^"]{12,}"$)|\u201c[^\u201d]{12,}\u201d|\u00ab[^\u00bb]{12,}\u00bb'
    r"|(?<!\w)['\u2018][^\n]{12,300}?['\u2019](?!\w)"
)
_REST_OF_LINE = re.compile(r"\s*[^\n]*")
_STOP = re.compile(r"[.!?](?=\s)|\n|\Z")
_REVIEWERS_VOICE = words(r"\blines? \d+(?:-\d+)?\b|\.\w{1,4}:\d+|(?:^|\. |\n)consider \w+ing\b")
_OWN_VOICE = words(r"\b(?:i|we|let'?s|please|our|my|you)\b|^(?-i:[a-z]+)\b[ :,]")
_REVIEW_CHARACTERS = 160
_PARAGRAPH = re.compile(r"(?:[^\n]+\n?)+")
_FROM_A_SCREEN = re.compile(r"(?m)^ {3,}(?![-*] \w|\d+[.)] |\s)[^\n]+")
"""People indent only the items of a list."""


def is_borrowed(quote: str, prompt: str) -> bool:
    """Whether the quote lies in a pasted review, or in what someone else is said to have said."""
    start = prompt.find(quote)
    end = start + len(quote)
    return any(2 * (min(end, b) - max(start, a)) >= len(quote) for a, b in _borrowed(prompt))


def is_impersonal(prompt: str) -> bool:
    """People say `I`, `we` or `you` at some point, or start in lower case. Reviews do not."""
    return len(prompt) >= _REVIEW_CHARACTERS and not _OWN_VOICE.search(prompt)


def _borrowed(prompt: str) -> Iterator[tuple[int, int]]:
    if _BOTS_FOOTER.search(prompt):
        yield 0, len(prompt)
    # The person may have typed a paragraph above or below a review.
    for own, run in groupby(_PARAGRAPH.finditer(prompt), lambda p: bool(_OWN_VOICE.search(p[0]))):
        paragraphs = list(run)
        start, end = paragraphs[0].start(), paragraphs[-1].end()
        if (
            not own
            and end - start >= _REVIEW_CHARACTERS
            and _REVIEWERS_VOICE.search(prompt[start:end])
        ):
            yield start, end
    if not prompt.startswith(" "):
        yield from (line.span() for line in _FROM_A_SCREEN.finditer(prompt))
    if marked := _REVIEW.search(prompt):  # Its title stands above the mark.
        yield prompt[: marked.start()].rstrip().rfind("\n") + 1, len(prompt)
    if introduced := _INTRODUCED.search(prompt):
        yield introduced.start(), len(prompt)
    for reported in _REPORTED.finditer(prompt):
        opening = max(prompt.rfind(stop, 0, reported.start()) for stop in ("\n", ". ")) + 1
        colon = ":" in prompt[reported.end() - 1 : reported.end() + 30]
        rest = (_REST_OF_LINE if colon else _STOP).search(prompt, reported.end())
        yield opening, rest.end() if rest else len(prompt)
    # In a pasted chat each line starts with a name. People label their own lines in the same way,
    # so a word that is not known as a label is taken for a name.
    spoken = [line for line in _SPEAKER.finditer(prompt) if not _LABEL.match(line["name"])]
    yield from (line.span() for line in spoken if len(spoken) > 1 or line["name"][0].isupper())
    yield from (found.span() for mark in (_QUOTATION, _SIGNED) for found in mark.finditer(prompt))
