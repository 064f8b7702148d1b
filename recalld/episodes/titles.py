"""An episode's title: one that somebody already wrote, or else the phrase that best names it.

A phrase is a request of the person's or a report of the agent's. It is scored by its turn, its
form, and what it shares with the ask and the outcome.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from recalld.agents.actions import Checklist, Plan
from recalld.episodes import prose
from recalld.episodes.outcomes import ANY_WORK, stands_alone
from recalld.episodes.paths import is_document
from recalld.episodes.prose import document_heading, share, terms, word_count
from recalld.episodes.records import AgentCommit, PullRequest
from recalld.episodes.turns import Turn

LIMIT = 90
_ASSENT, _TURNS_READ = 7, 4
_ASIDES = terms("test tests todo comment comments imports")
_PLAN_LABEL = re.compile(r"(?:\w+ )?plan ?[:\u2014-] +", re.I)
_LOCATION = re.compile(r"(?<!\S)(?:https?://\S+?/(?=(?:pull|issues?)/)|[@~]?/?(?:[\w.-]+/){2,})")
_CLAUSE_END = re.compile(
    r"`[^`]*`|\"[^\"]*\"|(?P<end>[;:] |, (?![^,]{1,25},|or )| [-\u2014] | \(|[\uff0c\u3001\uff1b]"
    r"| (?:so|because|since|but|which|instead|rather|by \w+ing|to (?:ensure|avoid|prevent|make)) )"
)
_PASTED = re.compile(r"\s\s|[\t><{+$\u276f\u2713\u2022\u2a2f]|```|\S+:\d+:|--- |\"\"\"")
_LESSER_END = re.compile(
    r"`[^`]*`|\"[^\"]*\"|(?P<end>,? (?:and(?! `)|or|from(?= `)|that|(?:even )?(?:when|if|after)"
    r"|where|while|with|for|on|in|at|before|during|using) |, (?![^,]{1,25},|or |and ))"
)
_UNFINISHED = re.compile(r"\b(?:and|or|then|the|an?|to|of|is|are|that|by|both)$|\bboth \S+$")
_LABEL = re.compile(r"^(?:\w[.)] +|[^\W\d]+(?: [^\W\d]+)?: +(?=(?:\S+ ){4}))")
# These are niceties. In another language a title keeps its polite opening.
_FILLER = re.compile(
    r"^(?:(?:ok(?:ay)?|so|hmm*|ah|oh|hey|also|and|but|yes|yeah|actually|right now|now|question"
    r"|however|i think|i reckon|one more thing)\b[,.:! ]+)+",
    re.I,
)
_REQUEST = re.compile(
    r"(?:^|(?<=[,:] )|(?<=\bso ))"
    r"(?:(?:can|could|would) (?:you|we)|let'?s|i(?: want|'d like| need)(?: you)? to"
    r"|we (?:should|need to)|please) (?:(?:please|also|just|now|maybe|help me) )*",
    re.I,
)
_AFTERTHOUGHT = re.compile(r",? (?:can you (?:check|take a look|help)|please)[.?! ]*$", re.I)
_REPORT = re.compile(r"^(?:I(?:'ve| have)? (?:successfully )?(?=\w+ed\b)|Now,? |\w+(?: \w+)?: )")
_CHANGE = re.compile(
    r"(?!Returned|Detailed)(?:[A-Z][a-z]+[^e]ed|Made|Built|Wrote) (?!(?:on|in|by|both|two) )"
    r"(?:[^\s\u2192]+ ){3,}[^\s\u2192]+[^:]$"
)
_ANNOUNCES = re.compile(r"\b(?:the following|all (?:the|\d+)|both|changes|tasks|occurrences)\b")
_NOW = re.compile(
    r"(?:(?:The |`)[^:]{3,50} (?:now|ha(?:s|ve) been)|Now(?! if| when)) (?:\S+ ){2,}\S+[^:]$"
)
_COMPLETE = re.compile(r"(?:The )?(?!All|Both)([^:,]{5,70}) is (?:now )?(?:complete|implemented)\b")
_SECTION = re.compile(r"^(?:\d+\. |[^:`]{1,25}: |Summary of )+")
_INTENT = re.compile(
    r"\b(?:I'll|I will|I'm going to|I need to|[Ll]et me|[Tt]he (?:\w+ )?fix is to) "
    r"(?:now |also |first |just |help you |start by )*(?!\w+ing )"
)
_PREPARING = re.compile(
    r"(?:Start|Begin|Launch|Read|Search|Explore|Investigate|Examine|Inspect|Scan|Locate|Find|See"
    r"|Trace|Run|Verify|Confirm|Try|Think|Do|Go|Take|Get|Open|Pull|Work|Perform|Proceed|Continue)\b"
)
_PLACE = re.compile(r"(?: (?:in|at|to|from) `?[\w/.-]+\.[a-z]{1,4}[:\d-]*`?| \([^()]*\))[.:]?$")
_LOOKING = re.compile(
    r"(?:(?:Double[ -]|Re)?[Cc]heck|(?:Take a |Have a )?[Ll]ook|Review|Explain|Understand|Tell"
    r"|\w+ me|Can it be|Currently|We have)\b"
)
_FRAGMENT = re.compile(r"^(?:[-(#]|(?:For|Either|Which|Looking|While|True|Instead|To|Be)\b)| :?= ")
_FRAMING = re.compile(
    r"^(?:I|It|He|She|They|This|That|These|We|You|When|If|Like|Sorry|Couldn't)\b"
    r"|\b(?:[Tt]his(?! branch| PR)|you|it to|I(?!/)|[Tt]here|here|again|them|these|those)\b"
    r"|\b(?:but|instead|too|it|(?:all|for|option) \d)$"
)
_FEEDBACK = re.compile(r"\b[Aa]ddress\w* .*\b(?:review|feedback|comments)")
_DETAIL = re.compile(r"\b(?:field|parameter|function|constants?|struct|method)\b|[=\u2192]")
_FILE_OR_ASIDE = re.compile(r"\.\w{2,4}\b| \(")

_Phrase = tuple[str, float]


def title(
    turns: Sequence[Turn],
    work: Sequence[int],
    turn_scores: Mapping[int, float],
    outcome: Sequence[str],
    records: Sequence[AgentCommit | PullRequest],
) -> str:
    """`work` is how many lasting lines each turn wrote, and `outcome` is in sentences."""
    commits = [record for record in records if isinstance(record, AgentCommit)]
    commits.sort(key=lambda commit: -len(commit.body))
    subjects = [commit.subject for commit in commits if not commit.subject.startswith("Merge ")]

    def candidates() -> Iterator[str]:
        yield from _written(turns, [r for r in records if isinstance(r, PullRequest)], subjects)
        phrases = [*_phrases(turns, work, turn_scores), *_others(outcome, subjects)]
        main = max(turn_scores, key=turn_scores.__getitem__)
        yield _best(phrases, turns, turns[main], outcome, changed=any(work))
        yield from (turn.prompt[: LIMIT * 4] for turn in turns)
        yield from (e.text[: LIMIT * 4] for e in turns[0].entries if e.tool_name is None)

    text, typed = next(filter(None, map(_shortened, candidates())), ""), turns[0].prompt.strip()
    return typed if text and text.lower() == typed.lower().rstrip(".!") else text or "Untitled"


def is_clear(title: str) -> bool:
    """Whether it names the work to a reader who has nothing else."""
    faults = _FRAMING, _FRAGMENT
    vague = len(terms(title) - ANY_WORK) < 2 or title.endswith("…") or _only_asks(title)
    return not (vague or any(pattern.search(prose.capitalised(title)) for pattern in faults))


def _written(
    turns: Sequence[Turn], opened: Sequence[PullRequest], subjects: Sequence[str]
) -> Iterator[str]:
    plans = (a for t in turns for step in t.steps for a in step.actions if isinstance(a, Plan))
    for document in (turns[0].prompt, *(plan.text for plan in plans), turns[0].conclusion):
        yield _heading(document)
    yield from (request.title for request in opened)
    if len(subjects) <= 2:
        yield from (s for s in subjects if word_count(s) > 2 and not _FEEDBACK.search(s))
    edited = set[str]().union(*(turn.edited for turn in turns))
    if len(turns) > 2 and len(edited) <= 2 and all(map(is_document, edited)):
        yield from (_heading(e.new) for t in turns for s in t.steps for e in s.edits if e.whole)
    # After several turns of work, the first words seldom say what it came to.
    typed = turns[0].prompt.strip()
    if _is_title(typed) and (
        not edited or (len(turns) <= 2 and ", " not in typed and is_clear(typed))
    ):
        yield typed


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


def _phrases(
    turns: Sequence[Turn], work: Sequence[int], scores: Mapping[int, float]
) -> Iterator[_Phrase]:
    """From the opening, and from the turns that did most. Each has the score of its place."""
    best = max(scores.values())
    working = sorted((at for at in scores if work[at]), key=lambda at: -scores[at])[:_TURNS_READ]
    # A short prompt only agrees to the turn before it.
    asking = {at - (at > 0 and word_count(turns[at].prompt) < _ASSENT): at for at in working}

    def of_turn(at: int) -> float:
        before = sum(work[:at]) / max(sum(work), 1)
        aside = at > 0 and turns[at].only_tests
        return 0.7 * (scores.get(at, best - 1) - best) - 1.0 * before - aside

    changes = [
        (text, of_turn(at) + 1.2 * math.log(weight))
        for at in working
        for text, weight in _changes(turns[at])
    ]
    for at in sorted({*range(min(len(turns), 2)), *asking}):
        prompt, place = turns[at].prompt, of_turn(asking.get(at, at))
        place = place if at else max(place, -0.3)
        # Where the agent names its change, only a request of the person's may be as good.
        for text, weight in islice(_asked(prompt, 0.7 if changes else 1), 2 if at else 5):
            if not (at and text.endswith(prose.QUESTION_MARKS)):
                whole = len(prompt) < len(text) + 25
                yield text, place - 1 + 2.2 * math.log(weight) + 0.3 * whole
    yield from changes
    if not working:
        # The agent's first words say the question again, in its own.
        for text in _intents(next((step.remark for step in turns[0].steps if step.remark), "")):
            yield text, -0.9 - bool(_PREPARING.match(text))


def _others(outcome: Sequence[str], subjects: Sequence[str]) -> Iterator[_Phrase]:
    for subject in subjects:
        yield subject, 0.8 - 0.6 * math.log(len(subjects)) - bool(_FEEDBACK.search(subject))
    for sentence in prose.sentences(outcome[0])[:1] if outcome else ():
        statement = _REPORT.sub("", sentence)
        whole = stands_alone(statement) and ": " not in statement
        yield _plain(statement), -1.9 if whole else -3


def _best(
    phrases: list[_Phrase],
    turns: Sequence[Turn],
    main: Turn,
    outcome: Sequence[str],
    *,
    changed: bool,
) -> str:
    said = Counter[str]()
    for turn in turns:
        said.update(turn.said)
    most = math.log1p(max(said.values(), default=1))
    concluded, first = terms(" ".join(outcome)), terms(outcome[0] if outcome else "")
    asked, named = turns[0].asked | main.asked, prose.code_names(turns[0].prompt)
    branch = terms((turns[-1].entries[-1].branch or "").rpartition("/")[2])

    def score(phrase: _Phrase) -> float:
        text = _shortened(phrase[0])
        its = terms(text)
        often = sorted(math.log1p(said[term]) for term in its)[-4:]
        return (
            phrase[1]
            + 1.7 * min(len(its & asked), 4) / 4
            + 1.3 * sum(often) / 4 / most
            + 0.9 * min(len(its & first), 4) / 4
            + 0.25 * min(len(its & branch), 2)
            + 0.75 * share(its, concluded)
            + 0.8 * min(word_count(text), 6) / 6
            - 0.25 * (len(phrase[0]) > LIMIT)
            - 0.7 * (text.endswith("…") + _is_cut_short(phrase[0], text))
            - 2.0 * (len(its - ANY_WORK) < 2)
            - 0.45 * len(prose.code_names(text) - named)
            - 0.4 * bool(_DETAIL.search(text))
            - 0.55 * (", " in text or ": " in text[12:])
            - 0.4 * bool(_FILE_OR_ASIDE.search(text))
            - 1.1 * bool(_FRAMING.search(text))
            - 1.0 * (bool(_FRAGMENT.search(text)) or text.count('"') % 2)
            - 1.6 * (changed and _only_asks(text))
            - 1.2 * bool(its & _ASIDES - asked)
        )

    return max(phrases, key=score, default=("", 0))[0]


def _is_cut_short(whole: str, shortened: str) -> bool:
    """Whether it stops in the middle of a clause."""
    return len(whole) > LIMIT + 1 and not _CLAUSE_END.match(whole, len(shortened))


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
                reports.append((text, 0.9))
        elif block.kind in ("paragraph", "item"):
            for sentence in prose.sentences(block.text)[:3]:
                text = _plain(_REPORT.sub("", sentence))
                if _CHANGE.match(text) and not _ANNOUNCES.search(text):
                    reports.append((text, (1.1, 0.68, 0.45)[min(block.depth, 2)]))
                elif (done := _COMPLETE.match(text)) and len(terms(done[1]) - ANY_WORK) > 1:
                    reports.append((prose.capitalised(done[1]), 1.3))
                elif _NOW.match(sentence) and not block.depth:
                    reports.append((text, 0.7))
    for place, (text, weight) in enumerate(reports[:4]):
        yield text, weight / (1 + place * 0.12)
    first_edit = next(at for at, step in enumerate(turn.steps) if step.edits)
    steps = turn.steps[: first_edit + 1]
    intents = [(text, 0.85) for step in steps for text in _intents(step.remark)]
    lists = [action for step in steps for action in step.actions if isinstance(action, Checklist)]
    intents += [(_plain(text), 0.65) for last in lists[-1:] for text in last.left[:1]]
    yield from (row for row in intents if not (_PREPARING.match(row[0]) or _LOOKING.match(row[0])))


def _intents(remark: str) -> Iterator[str]:
    """What the agent says that it will do, at the start or the end of its words."""
    remark = prose.straight(remark)
    for line in dict.fromkeys((remark[:400].partition("\n")[0], remark[-400:].rpartition("\n")[2])):
        for sentence in prose.sentences(prose.plain(line)) if _INTENT.search(line) else ():
            if (intent := _INTENT.search(sentence)) and not sentence.endswith(" by:"):
                yield _plain(sentence[intent.end() :])


def _asked(prompt: str, plain_weight: float) -> Iterator[tuple[str, float]]:
    """The first sentences that were typed and not pasted, and the requests within them."""
    said, fenced = [], False
    for line in (_LABEL.sub("", line) for line in prompt[:2000].splitlines()):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and not _PASTED.match(line):
            said += prose.sentences(prose.plain(line).lstrip("#-*\u2022 "))
    for place, whole in enumerate(said[:8]):
        weight = (0.7 if whole.endswith(prose.COLONS) else 1) / (1 + place * 0.12)
        sentence = _FILLER.sub("", _AFTERTHOUGHT.sub("", whole))
        if sentence.startswith(("(", "#")):
            continue
        if request := _REQUEST.search(sentence):
            yield _plain(sentence[request.end() :].rstrip("? ")), weight * 1.25
        lead, _, rest = sentence.partition(": ")
        if word_count(rest) > 4 and lead.count("`") % 2 == lead.count('"') % 2 == 0:
            yield _plain(_FILLER.sub("", rest.strip('"'))), weight * plain_weight
        if not request or request.start() > 20:
            yield _plain(sentence), weight * plain_weight


def _plain(text: str) -> str:
    text = _LOCATION.sub("", text)
    bare = _PLACE.sub("", text)
    return prose.capitalised(bare if word_count(bare) >= (3 if text.endswith(")") else 5) else text)


def _shortened(text: str) -> str:
    """Cut at the end of a clause if there is one late enough, or else at a word."""
    text = " ".join(text.split()).rstrip(" .:,!\u3002\uff1a")
    if len(text) <= LIMIT:
        return text
    for pattern in _CLAUSE_END, _LESSER_END:
        ends = [found.start() for found in pattern.finditer(text[: LIMIT * 2]) if found["end"]]
        for end in reversed([end for end in ends if LIMIT * 0.35 <= end < LIMIT]):
            head = text[:end]
            if head.count("(") == head.count(")") and not _UNFINISHED.search(head):
                return head
    cut = text[: LIMIT - 1]
    cut = cut.rpartition(" ")[0] if " " in cut[LIMIT // 2 :] else cut
    return (cut.replace("`", "") if cut.count("`") % 2 else cut) + "…"
