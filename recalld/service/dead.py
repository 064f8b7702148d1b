"""Dead letters and lost sources. A limited machine sees its own alone."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from recalld.history import dead
from recalld.history.dead import DeadLetter, Loss, Shown
from recalld.service.context import Context
from recalld.service.use_case import Count, use_case


class Letters(msgspec.Struct, frozen=True):
    dead: list[DeadLetter]
    lost: list[Loss]


class Reasons(msgspec.Struct, frozen=True):
    reasons: list[dead.Group]
    lost: list[Loss]


class Dismissed(msgspec.Struct, frozen=True, omit_defaults=True):
    dismissed: int
    ids: list[str] = []
    """Of a group that was `shown`, whose caller cannot know them. Reopening them undoes it."""


class Reopened(msgspec.Struct, frozen=True):
    reopened: int


@use_case()
def list_dead(
    context: Context, *, dismissed: bool, reason: str | None = None, limit: Count | None = None
) -> Letters:
    only = context.limited_machine()
    with context.connection() as connection:
        letters = dead.letters(
            connection, dismissed=dismissed, reason=reason, limit=limit, machine=only
        )
        return Letters(letters, dead.losses(connection, only, dismissed=dismissed))


@use_case(all_projects=True)
def count_dead(context: Context, *, dismissed: bool = False) -> Reasons:
    """Count the dead letters of each reason, and list the lost sources."""
    with context.connection() as connection:
        groups = dead.groups(connection, dismissed=dismissed)
        return Reasons(groups, dead.losses(connection, dismissed=dismissed))


@use_case()
def show_dead(context: Context, id: str) -> DeadLetter:
    only = context.limited_machine()
    with context.connection() as connection:
        return dead.find(connection, id, only)


@use_case(writes=True, slow=True)
def replay_dead(
    context: Context, ids: Sequence[str], reason: str | None = None, shown: Shown | None = None
) -> dead.Replayed:
    """Without `ids`, every open letter, or those with this `reason`."""
    only = context.limited_machine()
    with context.connection() as connection:
        chosen = [dead.find(connection, prefix, only) for prefix in ids]
        chosen = chosen or dead.as_shown(
            dead.letters(connection, reason=reason, machine=only), shown
        )
        letters = {letter.id: letter for letter in chosen}
        return context.services.daemon.replay(context.instance, connection, [*letters.values()])


@use_case(writes=True)
def dismiss_dead(
    context: Context,
    ids: Sequence[str],
    *,
    everything: bool = False,
    lost: bool = False,
    reason: str | None = None,
    before: datetime | None = None,
    shown: Shown | None = None,
) -> Dismissed:
    """Each argument adds to the choice. `before` takes only the caller's own machine's letters."""
    only = context.limited_machine()
    with context.connection() as connection:
        chosen = {dead.resolve_id(connection, prefix, only) for prefix in ids}
        if everything or reason or before:
            found = [
                letter
                for letter in dead.letters(connection, machine=only)
                if everything
                or letter.reason == reason
                or (before and letter.machine == context.machine and letter.written_at < before)
            ]
            chosen.update(letter.id for letter in dead.as_shown(found, shown))
        if everything or lost:
            chosen.update(loss.id for loss in dead.losses(connection, only))
        dead.dismiss(connection, sorted(chosen))
    return Dismissed(len(chosen), sorted(chosen) if shown else [])


@use_case(writes=True)
def reopen_dead(context: Context, ids: Sequence[str]) -> Reopened:
    only = context.limited_machine()
    with context.connection() as connection:
        return Reopened(len(dead.reopen(connection, ids, only)))
