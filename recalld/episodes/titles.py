"""An episode's title: one that somebody already wrote, or else the gist of the ask."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from recalld.agents.actions import Plan
from recalld.episodes import prose
from recalld.episodes.paths import is_document
from recalld.episodes.prose import document_heading, terms, word_count
from recalld.episodes.records import AgentCommit, PullRequest
from recalld.episodes.turns import Turn

LIMIT = 90
_PLAN_LABEL = re.compile(r"(?:\w+ )?plan ?[:\u2014-] +", re.I)
_LOCATION = re.compile(r"(?<!\S)(?:https?://\S+?/(?=(?:pull|issues?)/)|[@~]?/?(?:[\w.-]+/){2,})")
_CLAUSE_END = re.compile(
    r"`[^`]*`|(?P<end>[;:] |, (?![^,]{1,25},|or |and )| [-\u2014(]|[\uff0c\u3001\uff1b]"
    r"| (?:so|because|since|but|which|instead) )"
)
_PASTED = re.compile(r"\s\s|[\t><{+$\u276f\u2713\u2022\u2a2f]|```|\S+:\d+:|--- |\"\"\"")
_LESSER_END = re.compile(
    r"`[^`]*`|\"[^\"]*\"|(?P<end>,? (?:and|or|that|when|if|where|while|with|for|on|in|as) |, )"
)
_LABEL = re.compile(r"^(?:\w[.)] +|[^\W\d]+(?: [^\W\d]+)?: +(?=(?:\S+ ){4}))")
# These are niceties. In another language a title keeps its polite opening.
_FILLER = re.compile(
    r"^(?:(?:ok(?:ay)?|so|hmm*|ah|oh|hey|also|and|but|yes|yeah|actually|right now|now|question"
    r"|however|i think|i reckon|one more thing)\b[,.:! ]+)+",
    re.I,
)
_REQUEST = re.compile(
    r"(?:^|(?<=[,:] )|(?<=\bso )|(?<=\bok )|(?<=\bnow ))"
    r"(?:(?:can|could|would) (?:you|we)|let'?s|i(?: want|'d like| need)(?: you)? to"
    r"|we (?:should|need to)|please) (?:(?:please|also|just|now|maybe|help me) )*",
    re.I,
)
_AFTERTHOUGHT = re.compile(r",? (?:can you (?:check|take a look|help)|please)[.?! ]*$", re.I)
_REPORT = re.compile(r"^(?:I(?:'ve| have)? (?:successfully )?(?=\w+ed\b)|Now,? |\w+: )")
_CHANGE = re.compile(
    r"(?!Returned|Detailed)(?:[A-Z][a-z]+[^e]ed|Made|Built|Wrote) (?!(?:on|in|by|both|two) )"
    r"(?:[^\s\u2192]+ ){3,}[^\s\u2192]+[^:]$"
)
_FRAMING = re.compile(
    r"^(?:I|It|He|She|They|This|That|These|When|If|Like|Sorry)\b|\b(?:this|you)\b|\bbut$"
)


def title(
    turns: Sequence[Turn],
    outcome: str,
    commits: Sequence[AgentCommit],
    opened: Sequence[PullRequest],
) -> str:
    for candidate in _candidates(turns, outcome, commits, opened):
        if text := _shortened(candidate):
            typed = turns[0].prompt.strip()
            return typed if text.lower() == typed.lower().rstrip(".!") else text
    return "Untitled"


def _candidates(
    turns: Sequence[Turn],
    outcome: str,
    commits: Sequence[AgentCommit],
    opened: Sequence[PullRequest],
) -> Iterator[str]:
    plans = (a for t in turns for step in t.steps for a in step.actions if isinstance(a, Plan))
    for document in (turns[0].prompt, *(plan.text for plan in plans), turns[0].conclusion):
        yield _heading(document)
    yield from (request.title for request in opened)
    commits = sorted(commits, key=lambda commit: -len(commit.body))
    commits = [commit for commit in commits if not commit.subject.startswith("Merge ")]
    if len(commits) <= 2:
        yield from (commit.subject for commit in commits if word_count(commit.subject) > 2)
    edited = set[str]().union(*(turn.edited for turn in turns))
    if len(turns) > 2 and len(edited) <= 2 and all(map(is_document, edited)):
        yield from (_heading(e.new) for t in turns for s in t.steps for e in s.edits if e.whole)
    # After several turns of work, the first words seldom say what it came to.
    if (
        _is_title(typed := turns[0].prompt.strip())
        and not (edited and len(turns) > 2)
        and not _only_asks(turns, typed)
    ):
        yield typed
    yield _gist(turns, outcome)
    yield from (commit.subject for commit in commits)
    yield from (turn.prompt[: LIMIT * 4] for turn in turns)
    yield from (entry.text[: LIMIT * 4] for entry in turns[0].entries if entry.tool_name is None)


def _heading(document: str) -> str:
    heading = prose.plain(document_heading(document) or "")
    if word_count(heading) <= 1:
        return ""
    label = _PLAN_LABEL.match(heading)
    return prose.capitalised(heading[label.end() :]) if label else heading


def _is_title(prompt: str) -> bool:
    """One short line that needs nothing taken off it."""
    fits = len(prompt) <= LIMIT and "\n" not in prompt and word_count(prompt) >= 3
    needless = (_FILLER, _REQUEST, _LOCATION, _LABEL, _AFTERTHOUGHT)
    return fits and not any(pattern.search(prompt) for pattern in needless)


def _gist(turns: Sequence[Turn], outcome: str) -> str:
    """The phrase that holds most of the episode's subject. The person's own is preferred."""
    subject = Counter[str]()
    for turn in turns[:8]:
        subject.update([*turn.subject, *turn.answered.keys() & turn.asked])
    subject.update([*terms(outcome), *turns[0].answered])
    most = max(subject.values(), default=1)

    def worth(phrase: tuple[str, float]) -> float:
        text, weight = phrase
        short = _shortened(text)
        held = sorted((subject[term] / most for term in terms(short)), reverse=True)
        whole = 0.5 if short.endswith("…") else 0.85 if len(text) > LIMIT else 1
        whole *= 0.4 if _is_fragment(short) else 0.65 if _only_asks(turns, short) else 1
        whole *= min(word_count(short), 4) / 4
        return (sum(held[:4]) + 0.8) * weight * whole * (0.5 if _FRAMING.search(short) else 1)

    phrases = [
        (text, weight * (0.3 if index else 1))
        for index, turn in enumerate(turns[:3])
        for text, weight in _asked(turn.prompt)
    ]
    for place, sentence in enumerate(prose.sentences(outcome)[:3]):
        if ": " not in (statement := _REPORT.sub("", sentence)) and "; " not in statement:
            phrases.append(
                (_plain(statement), (0.42 - place * 0.1) * (1 if len(statement) <= LIMIT else 0.7))
            )
    phrases += _changes(turns)
    return max(phrases, key=worth, default=("", 0))[0]


def _is_fragment(text: str) -> bool:
    return text.startswith(("(", "#")) or text.count('"') % 2 == 1


def _only_asks(turns: Sequence[Turn], text: str) -> bool:
    """A question that was answered in words does not name the changes that came after it."""
    changed_later = not turns[0].edited and any(turn.edited for turn in turns)
    return changed_later and text.endswith(prose.QUESTION_MARKS)


def _changes(turns: Sequence[Turn]) -> Iterator[tuple[str, float]]:
    """The agent's reports of a change that was asked for, which read like a commit's subject."""
    edits = [sum(len(step.edits) for step in turn.steps) for turn in turns]
    asked = set[str]().union(*(turn.asked for turn in turns[:3]))
    for turn, count in zip(turns, edits, strict=True):
        blocks = [block for block in prose.blocks(turn.conclusion) if block.text] if count else []
        said = (
            (_REPORT.sub("", sentence), block.depth)
            for block in blocks[:8]
            if block.kind in ("paragraph", "item")
            for sentence in prose.sentences(block.text)[:3]
        )
        reports = [
            (_plain(text), depth)
            for text, depth in said
            if _CHANGE.match(_plain(text)) and len(terms(text) & asked) >= 2
        ]
        for place, (text, depth) in enumerate(reports[:3]):
            share = (count / max(edits)) ** 0.5
            yield text, share * (0.65 if depth else 1.05) / (1 + place * 0.15)


def _asked(prompt: str) -> Iterator[tuple[str, float]]:
    """The first sentences that were typed and not pasted, and the requests within them."""
    said, fenced = [], False
    for line in (_LABEL.sub("", line) for line in prompt[:2000].splitlines()):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and not _PASTED.match(line):
            said += prose.sentences(prose.plain(line).lstrip("#-*\u2022 "))
    for place, whole in enumerate(said[:8]):
        weight = (0.7 if whole.endswith(prose.COLONS) else 1) / (1 + place * 0.12)
        sentence = _AFTERTHOUGHT.sub("", whole)
        if sentence.startswith(("(", "#")):
            continue
        if request := _REQUEST.search(sentence):
            yield _plain(sentence[request.end() :].rstrip("? ")), weight * 1.25
        lead, _, rest = sentence.partition(": ")
        if word_count(rest) > 4 and lead.count("`") % 2 == lead.count('"') % 2 == 0:
            yield _plain(_FILLER.sub("", rest.strip('"'))), weight * 0.95
        if not request or request.start() > 20:
            yield _plain(_FILLER.sub("", sentence)), weight


def _plain(text: str) -> str:
    return prose.capitalised(_LOCATION.sub("", text))


def _shortened(text: str) -> str:
    """Cut at the end of a clause if there is one late enough, or else at a word."""
    text = " ".join(text.split()).rstrip(" .:,!\u3002\uff1a")
    if len(text) <= LIMIT:
        return text
    for pattern, mark in (_CLAUSE_END, ""), (_LESSER_END, "…"):
        ends = [found.start() for found in pattern.finditer(text[: LIMIT * 2]) if found["end"]]
        for end in reversed([end for end in ends if LIMIT * 0.4 <= end < LIMIT]):
            if text.count("(", 0, end) == text.count(")", 0, end):
                return text[:end] + ("" if text.startswith((" and", ", and"), end) else mark)
    cut = text[: LIMIT - 1]
    cut = cut.rpartition(" ")[0] if " " in cut[LIMIT // 2 :] else cut
    return (cut.replace("`", "") if cut.count("`") % 2 else cut) + "…"
