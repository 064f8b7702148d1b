"""What the rules take from a commit: one proposal at most."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from recalld.distil import accounts, claims, explanations, signals
from recalld.distil.explanations import is_fix
from recalld.distil.passages import passages, titled, told
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import Finding, Kind, Proposal, ThreadTurn
from recalld.history.repository_items import RepositoryItem

EXPLAINED, FIXED = "a change explained", "a cause, and its fix"
_MOST_SWAPPED = 4
_MOST_ITEMS = 2

_SQUASHED = re.compile(r"(?:\A\n|\n\n)\* ([^\n]+)(?=\n\n|\s*\Z)")
_REVERT = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_REVERTED = words(r"^revert\b:? *\"?(.+?)\"?(?: \(#\d+\))?$")
_LABELS = words(
    r"^(?:feat|fix|refactor|perf|chore|build|ci|tests?|docs|style)(?:\((?P<scope>[^)]*)\))?!?: "
    r"|(?: [(\[](?:#|[A-Z]+-)\d+[)\]])+$|^(?-i:[A-Z]{2,})-\d+: "
)


def proposals(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    subject, body = _best_part(turn.text)
    found = [p for p in passages(body) if not _REVERT.match(p.quote)]
    items = [passage for passage in found if passage.depth]
    headline = _headline(subject)
    prose = (passage for passage in found if not passage.depth)
    said = [s for passage in prose for s in passage.sentences if explanations.is_usable(s)]
    why = accounts.of(found, headline).quotes

    def proposal(title: str, quotes: Sequence[str], kind: Kind, signal: str) -> Proposal:
        first, *more = quotes or [subject]
        text, gist = titled(title, *quotes), title if quotes else ""
        return Proposal(
            turn.id, first, text, kind, signal, _replaced(quotes, held), tuple(more), gist
        )

    commit = turn.writing
    if (reverted := _REVERTED.match(subject)) or (_REVERT.search(body) and not items):
        ids = tuple(_REVERT.findall(body))
        undone = (old.id for old in held if ids and (old.evidence.commit or "").startswith(ids))
        title = f'Reverted "{reverted[1]}"' if reverted else subject
        made = proposal(title, why or said[:2], "dropped_approach", "a revert")
        explained = said or REASON.search(subject)
        yield replace(made, text=made.text if explained else "", reverses=tuple(undone))
    elif commit and (swap := _swap(commit)):
        named = claims.restates(claims.read(subject), claims.read(swap)) or REASON.search(subject)
        yield proposal(
            headline if named else swap, why or said[:1], "decision", "a dependency swapped"
        )
    elif tried := explanations.dropped_approach(said):
        yield proposal(headline, tried, "dropped_approach", "tried and dropped")
    elif not explanations.is_routine(subject) and (signal := _signal(subject, why, said, commit)):
        yield proposal(headline, why or said[:1], *signal)


def _replaced(quotes: Sequence[str], held: Sequence[Finding]) -> tuple[str, ...]:
    """A subject says what is taken, and often only the body says in place of what."""
    swaps = [claim for claim in map(claims.read, quotes) if claim.given_up]
    return tuple(
        old.id
        for swap in swaps
        for old in held
        if old.kind == "decision" and claims.swaps_out(swap, claims.read(old.statement))
    )


def _best_part(message: str) -> tuple[str, str]:
    """A subject and its body. In a squash, those of the first commit that gives a reason."""
    subject, _, body = message.partition("\n")
    own, *rest = _SQUASHED.split(body)
    parts = [(subject, own), *zip(rest[::2], rest[1::2], strict=True)]
    if not rest or _REVERTED.match(subject):
        return subject, body
    # Later commits mostly mend the first, in code that nobody else has seen.
    telling = (part for part in parts if not explanations.is_routine(part[0]))
    explained = (part for part in telling if _gives_a_reason(*part))
    return next(explained, (subject, body if len(parts) <= _MOST_ITEMS else own))


def _gives_a_reason(subject: str, body: str) -> bool:
    why = accounts.of(list(passages(body)), subject).quotes
    return _tells_a_cause(why) if is_fix(subject) else explanations.is_argued(told(*why))


def _tells_a_cause(why: Sequence[str]) -> bool:
    """Beside a fix, how things are or were is its cause."""
    return any(map(explanations.is_background, why)) or explanations.is_argued(told(*why))


def _signal(
    subject: str, why: Sequence[str], said: Sequence[str], commit: RepositoryItem | None
) -> signals.Signal | None:
    claim = claims.read(_headline(subject))
    has_reason = explanations.is_argued(told(*why)) or REASON.search(subject)
    if is_fix(subject):
        return ("root_cause", FIXED) if _tells_a_cause(why) else None
    if has_reason and commit and commit.schemas:
        return "decision", "a schema change with a reason"
    if has_reason and commit and commit.dependencies:
        return "decision", "a dependency change with a reason"
    chooses = claim.taken or claim.given_up
    if has_reason and chooses:
        return "decision", "a stated reason"
    if why and (has_reason or (chooses and explanations.is_background(why[0]))):
        return "decision", EXPLAINED
    if said and claim.taken and claim.given_up:
        return "decision", "a choice"
    return signals.in_prose(plain(" ".join([subject, *(why or said[:1])])))


def _headline(subject: str) -> str:
    headline: str = _LABELS.sub(lambda m: f"{m['scope']}: " if m["scope"] else "", subject)
    return headline


def _swap(commit: RepositoryItem) -> str | None:
    """Type stubs follow their package, and a large change is a clean-up and no choice."""
    added = {name for change in commit.dependencies for name in change.added}
    removed = {name for change in commit.dependencies for name in change.removed}
    new, old = (
        sorted(name for name in names if not name.startswith(("@types/", "types-")))
        for names in (added - removed, removed - added)
    )
    if 0 < len(new) <= _MOST_SWAPPED and 0 < len(old) <= _MOST_SWAPPED:
        return f"Use {' and '.join(new)} instead of {' and '.join(old)}"
    return None
