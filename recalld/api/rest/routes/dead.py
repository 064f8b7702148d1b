"""Dead letters and lost sources. A limited machine sees its own alone."""

from typing import Annotated

import msgspec
from fastapi import Query
from pydantic import Field

from recalld.api.rest.router import Overseeing, Reading, RequestBody, Router, Text, Writing
from recalld.core.errors import RecalldError
from recalld.history import dead
from recalld.history.dead import DeadLetter, Loss

router = Router(tags=["dead letters"])


class Choice(RequestBody):
    ids: list[Text] = Field([], max_length=1000, description="Ids, or unique prefixes.")
    all: bool = Field(False, description="Every open one.")
    reason: Text | None = Field(None, description="With `all`, only those with this reason.")

    def check(self) -> None:
        if self.ids and self.reason is not None:
            raise RecalldError("`reason` goes with `all`, not with `ids`.")
        if bool(self.ids) == self.all:
            raise RecalldError("Give either `ids` or `all`. GET /v1/dead shows the ids.")


class Letters(msgspec.Struct, frozen=True):
    dead: list[DeadLetter]
    lost: list[Loss]


class Reasons(msgspec.Struct, frozen=True):
    reasons: list[dead.Group]
    lost: list[Loss]


class Replayed(msgspec.Struct, frozen=True):
    replayed: int
    resolved: int
    still_dead: int


class Dismissed(msgspec.Struct, frozen=True):
    dismissed: int


@router.get("/v1/dead")
def list_dead(
    context: Reading,
    dismissed: bool = False,
    reason: Text | None = None,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Letters:
    """List the open dead letters and the lost sources, or the dismissed letters."""
    only = context.limited_machine()
    with context.connection() as connection:
        letters = dead.letters(
            connection, dismissed=dismissed, reason=reason, limit=limit, machine=only
        )
        return Letters(letters, [] if dismissed else dead.losses(connection, only))


@router.get("/v1/dead/reasons")
def count_dead(context: Overseeing, dismissed: bool = False) -> Reasons:
    """The same, with only a count for each reason."""
    with context.connection() as connection:
        groups = dead.groups(connection, dismissed=dismissed)
        return Reasons(groups, [] if dismissed else dead.losses(connection))


@router.post("/v1/dead/replay")
def replay_dead(context: Writing, choice: Choice) -> Replayed:
    """Try dead letters again."""
    only = context.limited_machine()
    choice.check()
    with context.connection() as connection:
        chosen = [dead.find(connection, prefix, only) for prefix in choice.ids]
        chosen = chosen or dead.letters(connection, reason=choice.reason, machine=only)
        letters = {letter.id: letter for letter in chosen}
        result = context.services.daemon.replay(context.instance, connection, [*letters.values()])
    return msgspec.convert(result, Replayed, from_attributes=True)


@router.post("/v1/dead/dismiss")
def dismiss_dead(context: Writing, choice: Choice) -> Dismissed:
    """Accept dead letters or lost sources, so that health stops failing on them."""
    only = context.limited_machine()
    choice.check()
    with context.connection() as connection:
        chosen = {dead.resolve_id(connection, prefix, only) for prefix in choice.ids}
        if choice.all:
            chosen = {
                letter.id for letter in dead.letters(connection, reason=choice.reason, machine=only)
            }
        if choice.all and choice.reason is None:
            chosen |= {loss.id for loss in dead.losses(connection, only)}
        dead.dismiss(connection, sorted(chosen))
    return Dismissed(len(chosen))


@router.get("/v1/dead/{letter_id}")
def show_dead(context: Reading, letter_id: str) -> DeadLetter:
    """One dead letter, with its redacted payload."""
    only = context.limited_machine()
    with context.connection() as connection:
        return dead.find(connection, letter_id, only)
