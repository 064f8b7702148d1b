"""The judge that asks a model, and believes nothing of the answer unchecked."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from recalld.core.events import Fault, Reason
from recalld.core.text import storable
from recalld.distil import claims, explanations, fold, prompts, sentences
from recalld.distil.models import PromptRefusedError, TooLongError
from recalld.distil.shapes import Finding, Kind, Proposal, ThreadTurn, Window, WindowTooLongError
from recalld.episodes import prose

T = TypeVar("T")

_FEW_WORDS = 2
_MOST_HELD = 60
_MOST_CRITICISED = 25
_LONGEST_ANSWER = 64 * 1024
_SHORT_WINDOW = 1000  # Smaller windows would spend the day's calls on one session.
# The first branch steps over a member's string, where the tag is part of a quote.
_END_OF_THOUGHT = re.compile(
    r""""\s*:\s*"(?>[^"\\\n]|\\.)*+"(?=\s*[,}])|(?P<tag></think(?:ing)?>)"""
)
_OBJECT = re.compile(r'\{\s*"')

Ask = Callable[[str, Callable[[str], bool]], str]
"""Answers a prompt. It is also given a test of whether an earlier answer to it was sound."""


class BadAnswer(NamedTuple):
    turn: int
    """The number of the window's first turn."""
    question: str
    fault: Fault


class _Found(msgspec.Struct):
    turn: int
    quote: Annotated[str, msgspec.Meta(max_length=2000)]
    text: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    kind: Kind = "decision"
    reverses: list[int] | None = None


class _Folded(msgspec.Struct):
    found: list[_Found]


class _Verdict(msgspec.Struct):
    number: int
    verdict: Literal["keep", "reject"]


class _Criticism(msgspec.Struct):
    verdicts: list[_Verdict]


class ModelJudge:
    """A bad answer is reported, and costs only what was in it."""

    window_characters = 24_000

    def __init__(
        self, name: str, ask: Ask, redact: Callable[[str], str], report: Callable[[BadAnswer], None]
    ) -> None:
        self.name, self._ask, self._redact, self._report = name, ask, redact, report
        self._turn = 1

    def propose(self, window: Window, held: Sequence[Finding]) -> list[Proposal]:
        self._turn, shown = window.first, _relevant(window, held)
        prompt, read = prompts.fold(window, shown), partial(self._proposals, window, shown)
        long = sum(len(turn.text) + len(turn.context) for turn in window.turns) > _SHORT_WINDOW
        return self._consult(prompt, read, [], divisible=long and len(window.turns) > 1)

    def criticise(self, findings: Sequence[Finding]) -> list[bool]:
        """What the critic did not pass is not kept."""
        verdicts: list[bool] = []
        for start in range(0, len(findings), _MOST_CRITICISED):
            verdicts += self._criticise(findings[start : start + _MOST_CRITICISED])
        return verdicts

    def _criticise(self, some: Sequence[Finding]) -> list[bool]:
        read, half = partial(_verdicts, len(some)), len(some) // 2
        try:
            return self._consult(
                prompts.critic(some), read, [False] * len(some), divisible=half > 0
            )
        except WindowTooLongError:
            return self._criticise(some[:half]) + self._criticise(some[half:])

    def _consult(
        self, prompt: str, read: Callable[[str], tuple[T, str]], nothing: T, *, divisible: bool
    ) -> T:
        """`read` gives what an answer holds, and what in it is invented."""

        def examine(answer: str) -> tuple[T, Fault | None]:
            payload = answer[:_LONGEST_ANSWER]
            try:
                value, invented = read(answer)
            except (ValueError, msgspec.ValidationError, RecursionError) as error:
                return nothing, Fault(Reason.MALFORMED_OUTPUT, self._redact(str(error)), payload)
            return value, Fault(Reason.INVENTED_OUTPUT, invented, payload) if invented else None

        try:
            value, fault = examine(self._ask(prompt, lambda answer: not examine(answer)[1]))
        except PromptRefusedError as error:
            if divisible and isinstance(error, TooLongError):
                raise WindowTooLongError from error
            value, fault = nothing, Fault(Reason.MALFORMED_OUTPUT, self._redact(str(error)))
        if fault:
            self._report(BadAnswer(self._turn, prompt, fault))
        return value

    def _proposals(
        self, window: Window, shown: Sequence[Finding], answer: str
    ) -> tuple[list[Proposal], str]:
        turns = dict(
            enumerate([*window.overlap, *window.turns], window.first - len(window.overlap))
        )
        ids = {number: finding.id for number, finding in enumerate(shown, 1)}
        proposals, invented = [], []
        for found in sorted(_decode(answer, _Folded).found, key=lambda found: found.turn):
            turn, reverses = turns.get(found.turn), found.reverses or ()
            if not (turn and fold.quoted(Proposal(turn.id, found.quote), turn)):
                invented.append(f"a quote that is not in turn {found.turn}")
            elif not ids.keys() >= set(reverses):
                invented.append(f"a reversal in turn {found.turn} of something that is not held")
            text = self._redact(sentences.plain(storable(found.text)))
            undone = tuple(ids[number] for number in reverses if number in ids)
            where = turn.id if turn else ""
            proposals.append(Proposal(where, found.quote, text, found.kind, "the model", undone))
        return proposals, "; ".join(invented)


def is_worth_a_call(turn: ThreadTurn) -> bool:
    """A commit's bare subject, a word or two of a prompt and a list of changes settle nothing."""
    text = turn.text
    if turn.form == "commit":
        body = sentences.own_words(text.partition("\n")[2]).strip()
        changed = turn.writing and (turn.writing.dependencies or turn.writing.schemas)
        return bool(body or changed or sentences.REASON.search(text) or not text.isascii())
    if turn.form in ("conclusion", "diagnosis"):
        return explanations.may_explain(text)
    return turn.form != "prompt" or prose.word_count(text) > _FEW_WORDS


def redacted(turn: ThreadTurn, redact: Callable[[str], str]) -> ThreadTurn:
    """With all that the model is shown of it redacted."""
    backing, episode = turn.backing, turn.episode
    return replace(
        turn,
        text=redact(turn.text),
        context=redact(turn.context),
        backing=backing and replace(backing, quote=redact(backing.quote)),
        episode=episode
        and replace(episode, title=redact(episode.title), outcome=redact(episode.outcome)),
    )


def _verdicts(count: int, answer: str) -> tuple[list[bool], str]:
    given = {v.number: v.verdict == "keep" for v in _decode(answer, _Criticism).verdicts}
    if sorted(given) != list(range(1, count + 1)):
        raise ValueError(f"the verdicts are not those of candidates 1 to {count}")
    return [given[number] for number in sorted(given)], ""


def _decode(answer: str, shape: type[T]) -> T:
    """Models think aloud first, and put fences or remarks around their JSON."""
    if len(answer) > _LONGEST_ANSWER:
        raise ValueError(f"the answer is longer than {_LONGEST_ANSWER:,} characters")
    # A chat template may write the opening tag itself, so only the closing one is looked for.
    thought = next((end for end in _END_OF_THOUGHT.finditer(answer) if end["tag"]), None)
    start = _OBJECT.search(answer, thought.end() if thought else 0)
    if start is None:
        raise ValueError("the answer holds no JSON object")
    value, _ = json.JSONDecoder().raw_decode(answer, start.start())
    return msgspec.convert(value, shape, strict=False)


def _relevant(window: Window, held: Sequence[Finding]) -> list[Finding]:
    """Of a long list, those that share the most words with the window, and then the latest."""
    said = claims.content(" ".join(turn.text for turn in window.turns))

    def nearness(at: int) -> tuple[int, int]:
        return len(claims.content(held[at].text) & said), at

    return [held[at] for at in sorted(sorted(range(len(held)), key=nearness)[-_MOST_HELD:])]
