"""Dead letters and lost sources. A limited machine sees its own alone."""

from typing import Annotated

from fastapi import Query
from pydantic import AwareDatetime, Field

from recalld.api.rest.router import Reading, RequestBody, Router, Text, Writing
from recalld.core.errors import RecalldError
from recalld.history.dead import DeadLetter, Replayed, Shown
from recalld.service import dead

router = Router(tags=["dead letters"])
router.offer("GET", "/v1/dead/reasons", "count_dead", dead.count_dead)


class GroupShown(RequestBody):
    """A reason's `count` and `last_at`, as `/v1/dead/reasons` gave them."""

    count: int
    last_at: AwareDatetime


class Reopening(RequestBody):
    ids: list[Text] = Field(max_length=10_000, description="Ids, or unique prefixes.")


class Choice(RequestBody):
    ids: list[Text] = Field([], max_length=1000, description="Ids, or unique prefixes.")
    all: bool = Field(False, description="Every open one.")
    reason: Text | None = Field(None, description="With `all`, only those with this reason.")
    shown: GroupShown | None = Field(None, description="With `reason`, none that has come since.")

    def group(self) -> Shown | None:
        return Shown(self.shown.count, self.shown.last_at) if self.shown else None

    def check(self) -> None:
        if self.ids and self.reason is not None:
            raise RecalldError("`reason` goes with `all`, not with `ids`.")
        if self.shown and not self.reason:
            raise RecalldError("`shown` goes with `all` and a `reason`.")
        if bool(self.ids) == self.all:
            raise RecalldError("Give either `ids` or `all`. GET /v1/dead shows the ids.")


@router.get("/v1/dead")
def list_dead(
    context: Reading,
    dismissed: bool = False,
    reason: Text | None = None,
    limit: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> dead.Letters:
    """List the open dead letters and lost sources, or the dismissed ones."""
    return dead.list_dead(context, dismissed=dismissed, reason=reason, limit=limit)


@router.post("/v1/dead/replay")
def replay_dead(context: Writing, choice: Choice) -> Replayed:
    """Try dead letters again."""
    choice.check()
    return dead.replay_dead(context, choice.ids, choice.reason, choice.group())


@router.post("/v1/dead/dismiss")
def dismiss_dead(context: Writing, choice: Choice) -> dead.Dismissed:
    """Accept dead letters or lost sources, so that health stops failing on them."""
    choice.check()
    everything = choice.all and choice.reason is None
    return dead.dismiss_dead(
        context, choice.ids, everything=everything, reason=choice.reason, shown=choice.group()
    )


@router.post("/v1/dead/reopen")
def reopen_dead(context: Writing, which: Reopening) -> dead.Reopened:
    """Undo the dismissal of dead letters or lost sources. If one id is wrong, of none."""
    return dead.reopen_dead(context, which.ids)


@router.get("/v1/dead/{letter_id}")
def show_dead(context: Reading, letter_id: str) -> DeadLetter:
    """One dead letter, with its redacted payload."""
    return dead.show_dead(context, letter_id)
