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
_ASSENT = 7
_ASIDES = {"test", "tests", "todo"}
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
_ANNOUNCES = re.compile(r"\b(?:the following|all (?:the|\d+)|both|changes|tasks|occurrences)\b")
_NOW = re.compile(r"(?:The |`)[^:]{3,50} now (?:\S+ ){2,}\S+[^:]$")
_SECTION = re.compile(r"^(?:\d+\. |[^:`]{1,25}: |Summary of )+")
_INTENT = re.compile(
    r"(?:Now )?(?:I'll|[Ll]et me) (?:now )?(?=add|fix|remove|replace|move|rename|update|change)"
)
_LOOKING = re.compile(
    r"(?:(?:Double[ -]|Re)?[Cc]heck|(?:Take a |Have a )?[Ll]ook|Review|Explain|Understand|Tell"
    r"|\w+ me|Can it be|Currently|We have)\b"
)
_FRAGMENT = re.compile(r"^(?:[-(#]|(?:For|Either|Which|Looking|While|True|Instead|To|Be)\b)| :?= ")
_FRAMING = re.compile(
    r"^(?:I|It|He|She|They|This|That|These|We|You|When|If|Like|Sorry)\b"
    r"|\b(?:this|you|it to)\b|\bbut$"
)


def title(
    turns: Sequence[Turn],
    work: Sequence[int],
    outcome: str,
    commits: Sequence[AgentCommit],
    opened: Sequence[PullRequest],
) -> str:
    """`work` is how many lasting lines each turn wrote."""
    for candidate in _candidates(turns, work, outcome, commits, opened):
        if text := _shortened(candidate):
            typed = turns[0].prompt.strip()
            return typed if text.lower() == typed.lower().rstrip(".!") else text
    return "Untitled"


def _candidates(
    turns: Sequence[Turn],
    work: Sequence[int],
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
        and not (edited and not turns[0].edited and _only_asks(typed))
    ):
        yield typed
    yield _gist(turns, work, outcome)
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


def _gist(turns: Sequence[Turn], work: Sequence[int], outcome: str) -> str:
    """The phrase that holds most of the episode's subject, from the turns that did most of it."""
    shares = _shares(work)
    subject = Counter[str]()
    for index, (turn, share) in enumerate(zip(turns, shares, strict=True)):
        for term in [*turn.subject, *turn.answered.keys() & turn.asked]:
            subject[term] += round(4 * share) + 2 * (index < 8)
    for term in [*terms(outcome), *turns[0].answered]:
        subject[term] += 2
    most = max(subject.values(), default=1)

    def worth(phrase: tuple[str, float]) -> float:
        text, weight = phrase
        short = _shortened(text)
        held = sorted((subject[term] / most for term in terms(short)), reverse=True)
        whole = 0.5 if short.endswith("…") else 0.85 if len(text) > LIMIT else 1
        whole *= 0.4 if _is_fragment(short) else 0.6 if any(work) and _only_asks(short) else 1
        whole *= min(word_count(short), 4) / 4
        return (sum(held[:4]) + 0.8) * weight * whole * (0.5 if _FRAMING.search(short) else 1)

    phrases = [
        (text, weight * credit)
        for turn, credit in zip(turns, _credits(turns, shares), strict=True)
        if credit
        for text, weight in _asked(turn.prompt)
    ]
    for place, sentence in enumerate(prose.sentences(outcome)[:3]):
        if ": " not in (statement := _REPORT.sub("", sentence)) and "; " not in statement:
            phrases.append(
                (_plain(statement), (0.42 - place * 0.1) * (1 if len(statement) <= LIMIT else 0.7))
            )
    for turn, share in zip(turns, shares, strict=True):
        phrases += [(text, weight * share) for text, weight in (_changes(turn) if share else ())]
    return max(phrases, key=worth, default=("", 0))[0]


def _shares(work: Sequence[int]) -> list[float]:
    """From 0 to 1. What follows a substantial change refines it, however long it is."""
    shares, before = [], 0.0
    for done in work:
        size = (done / max(*work, 1)) ** 0.4
        shares.append(size * (1 - 0.75 * before))
        before = max(before, size)
    return [share / max(shares) if share else 0 for share in shares]


def _credits(turns: Sequence[Turn], shares: Sequence[float]) -> list[float]:
    """How far each prompt asked for the work. A short one only agrees to the turn before it."""
    credits, carried = [], 0.0
    for turn, share in zip(reversed(turns), reversed(shares), strict=True):
        share = max(share, carried)
        carried = share if word_count(turn.prompt) < _ASSENT else 0
        credits.append(0 if carried else share)
    first, *later = reversed(credits)
    opening = min(0.8 + first / 2, 1) if any(shares) else 1
    return [opening, *(max(0.55 * credit, 0.3 * (at < 2)) for at, credit in enumerate(later))]


def _is_fragment(text: str) -> bool:
    return bool(_FRAGMENT.search(text)) or text.count('"') % 2 == 1


def _only_asks(text: str) -> bool:
    """A question, or a request to look at something, does not name the changes that followed."""
    return text.endswith(prose.QUESTION_MARKS) or bool(_LOOKING.match(text))


def _changes(turn: Turn) -> Iterator[tuple[str, float]]:
    """The agent's words for the change that it made, which read like a commit's subject."""
    blocks = [block for block in prose.blocks(turn.conclusion) if block.text]
    reports = []
    for block in blocks[:10]:
        if block.kind == "heading":
            if word_count(text := _SECTION.sub("", block.text)) >= 4 and "`" not in text[:1]:
                reports.append((text, 0.8))
        elif block.kind in ("paragraph", "item"):
            for sentence in prose.sentences(block.text)[:3]:
                text = _plain(_REPORT.sub("", sentence))
                if _CHANGE.match(text) and not _ANNOUNCES.search(text):
                    reports.append((text, 0.6 if block.depth else 1.05))
                elif _NOW.match(text) and not block.depth:
                    reports.append((text, 0.7))
    for place, (text, weight) in enumerate(reports[:4]):
        yield text, weight / (1 + place * 0.12)
    first_edit = next(at for at, step in enumerate(turn.steps) if step.edits)
    for step in turn.steps[: first_edit + 1]:
        for sentence in prose.sentences(prose.plain(step.remark[-400:]))[-2:]:
            if (intent := _INTENT.match(sentence)) and not terms(sentence) & _ASIDES - turn.asked:
                yield _plain(sentence[intent.end() :]), 0.62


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
