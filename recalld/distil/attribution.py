"""Words in a prompt that the person passes on, or does not mean."""

import re
from collections.abc import Iterator

from recalld.distil.sentences import plain, words

_REVIEW = words(
    r"(?m)^\W*(?:(?:low|medium|high|critical) severity|severity\W*:|suggested (?:change|fix)"
    r"|potential issue|nitpick|refactor suggestion|actionable comments|p[0-3]\]|prompt for ai"
    r"|comment on lines? |additional locations|pull request overview"
    r"|(?:\w+ )?(?:bugbot|copilot|coderabbit\w*)\W+(?:found|reviewed|flagged|left)\b|@[\w-]+:)"
)
_SOURCE = (
    r"(?:\w\[bot\]|\b(?:bot|bugbot|copilot|coderabbit\w*|reviewer|review|comments?|feedback|slack"
    r"|e-?mail|message|ticket|thread))"
)
_REPORTING = (
    r"(?:says?|said|wrote|writes|commented|replied|suggest(?:s|ed)|thinks|claims|insists|argues"
    r"|reckons|wants us|told (?:me|us)|posted|left this|sent (?:me )?this)"
)
_OTHERS = r"(?<![\w'])(?!(?:i|we|you|as|have|just|already|let'?s|to|would|i'd|and)\b)[\w@\]-]+"
_REPORTED = words(rf"{_OTHERS} {_REPORTING}\b|\baccording to\b|\bquoting\b")
_INTRODUCED = words(
    rf"(?m)^(?:[^\n]{{0,160}}(?:{_OTHERS} {_REPORTING}\b[^\n:]{{0,40}}:\**[ \t]*$"
    rf"|(?:\bfrom|here(?:'s| is| are)|this is|pasted?) [^\n:.]{{0,40}}{_SOURCE}[^\n:.]{{0,40}}:"
    rf"|\[bot\][^\n]*)|\W*(?:\w+ ){{0,2}}\w?{_SOURCE}(?: (?:from|by|on) [^\n:]{{1,40}})?:"
    r"|(?-i:[A-Z])[\w .-]{1,30}\W{1,3}\d\d?:\d\d(?: ?[ap]m)?\W*(?:$|: ))"
)
_SPEAKER = re.compile(r"(?m)^[A-Z][a-z]+(?: [A-Z][a-z]+)?(?: \([^)\n]{1,30}\))?: [^\n]*")
_LABEL = words(
    r"(?:\w+ )?(?:note|rule|why|goal|plan|problem|solution|reason|cause|fix|bug|issue|update|policy"
    r"|decision|decided|correction|convention|constraint|requirement|important|context|background"
    r"|summary|reminder|remember|forward|thing|also|again|btw|fyi|first|second|then|so|ok|no|yes)s?:"
)
_QUOTATION = re.compile(r'"[^"\n]{12,}"|\u201c[^\u201d]{12,}\u201d')
_REST_OF_LINE = re.compile(r"[^\n]*")
_STOP = re.compile(r"[.!?](?=\s)|\n|\Z")
_REVIEWERS_VOICE = words(r"\blines? \d+(?:-\d+)?\b|(?:^|\. )consider \w+ing\b")
_OWN_VOICE = words(r"\b(?:i|we|let'?s|please|our|my)\b")
_REVIEW_CHARACTERS = 160
_SARCASM = words(
    r"(?:^|\s)/s\b|[\U0001f644\U0001f643\U0001f921]|\bwhat could (?:possibly )?go wrong\b"
    r"|\b(?:yeah,? right|(?:oh|ah|yeah),? sure|oh,? (?:great|brilliant|wonderful|perfect|fantastic)"
    r"|(?:always|that'll|that will) (?:go(?:es)?|ends?) well|overrated|who cares"
    r"|because (?:we|i) (?:all |just )?love"
    r"|just kidding|jk|sarcas\w+|said no ?one|who needs|genius)\b|\.\.\. ?not\b[.!]*$"
    r"|\b(?:worked|went|works)(?: out)? (?:so|really) (?:well|great)\b|\bbecause (?:obviously"
    r"|clearly|apparently|why not|that(?:'s| is) (?:such|a great))\b|\bwhile (?:we"
    r"|you)'re at it, why"
)


def is_borrowed(quote: str, prompt: str) -> bool:
    """Whether the quote lies in a pasted review, or in what someone else is said to have said."""
    start = prompt.find(quote)
    end = start + len(quote)
    return any(2 * (min(end, b) - max(start, a)) >= len(quote) for a, b in _borrowed(prompt))


def _borrowed(prompt: str) -> Iterator[tuple[int, int]]:
    impersonal = len(prompt) >= _REVIEW_CHARACTERS and not _OWN_VOICE.search(prompt)
    if impersonal and _REVIEWERS_VOICE.search(prompt):
        yield 0, len(prompt)
    if marked := _REVIEW.search(prompt):  # Its title stands above the mark.
        yield prompt[: marked.start()].rstrip().rfind("\n") + 1, len(prompt)
    if introduced := _INTRODUCED.search(prompt):
        yield introduced.start(), len(prompt)
    for reported in _REPORTED.finditer(prompt):
        opening = max(prompt.rfind(stop, 0, reported.start()) for stop in ("\n", ". ")) + 1
        colon = ":" in prompt[reported.end() : reported.end() + 20]
        rest = (_REST_OF_LINE if colon else _STOP).search(prompt, reported.end())
        yield opening, rest.end() if rest else len(prompt)
    # In a pasted chat each line starts with a name. People label their own lines in the same way.
    spoken = [line for line in _SPEAKER.finditer(prompt) if not _LABEL.match(line[0])]
    yield from (line.span() for line in spoken if len(spoken) > 1 or _OWN_VOICE.search(line[0]))
    yield from (quotation.span() for quotation in _QUOTATION.finditer(prompt))


def is_sarcastic(quote: str, prompt: str) -> bool:
    """Only sarcasm that is marked as such, in the same line, can be told."""
    start = prompt.find(quote)
    end = prompt.find("\n", start + len(quote))
    line = prompt[prompt.rfind("\n", 0, start) + 1 : end if end >= 0 else None]
    return bool(_SARCASM.search(plain(line)))
