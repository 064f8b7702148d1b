"""`/v1/brief`, agents' hooks over HTTP, and those of joined machines."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, Query, Request, Response
from pydantic import Field

from recalld.agents.hooks import wirings
from recalld.api.hooks import payloads
from recalld.api.hooks.listener import SEARCH_SECONDS
from recalld.api.rest.router import Reading, RequestBody, Router, Text
from recalld.briefs.calls import Brief, Call
from recalld.briefs.offline_cache import Standby
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.own_calls import is_own_call
from recalld.service import briefs

router = Router(tags=["briefs"])

_Count = Annotated[int, Field(gt=0, lt=2**40)]


class BriefRequest(RequestBody):
    prompt: Text | None = Field(None, description="Default: the brief for a session's start.")
    project: Text | None = Field(None, description="A name or folder. Default: global notes only.")
    command: Text | None = Field(None, description="A shell command that is about to run.")
    error: str | None = Field(None, description="The output of `command`, which has failed.")
    files: list[Text] = Field([], description="Files about to change, from the repository's top.")
    compacted: bool = Field(False, description="The session's context has just been compacted.")
    session_id: Text | None = Field(
        None, description="Keep a receipt, and repeat nothing in this session. Default: a preview."
    )


class Output(msgspec.Struct, frozen=True):
    """What the agent expects of its hook."""


class RelayedCall(RequestBody):
    call: dict[str, Any]
    seconds: float = Field(le=10, description="How long the model and the history may take.")


class StandbyRequest(RequestBody):
    revision: Text | None = None


class Report(RequestBody):
    counts: list[tuple[Text, Text, _Count]] = Field([])
    withdrawn: list[Text] = Field([])


async def _body(request: Request) -> bytes:
    return await request.body()


@router.post("/v1/brief")
def brief(context: Reading, asked: BriefRequest) -> Brief:
    """What a hook would inject: at a start, for a prompt, before a tool, or after a failure."""
    call = payloads.call_for(**asked.model_dump(exclude={"project"}))
    return briefs.ask_brief(context, call, asked.project)


@router.post("/v1/hooks/{agent}", response_model=Output)
def hook(
    context: Reading,
    agent: str,
    body: Annotated[bytes, Depends(_body)],
    project: Annotated[str | None, Query(description="The project's name.")] = None,
    remote: Annotated[str | None, Query(description="Or else its git remote's URL.")] = None,
) -> Response:
    """Takes what `agent` gives its hook, and answers with what that hook is to print."""
    if (wiring := wirings().get(agent)) is None:
        raise NotFoundError(f"There is no agent {agent[:50]!r}. There are: {', '.join(wirings())}.")
    try:
        event = wiring.read(payload := payloads.payload_of(body))
    except ValueError as error:
        raise RecalldError(f"The body is not the input of a hook of {agent}: {error}.") from None
    found = Brief()
    if event and not is_own_call(event.folder):
        call = payloads.call_of(agent, event, local=False)
        found = briefs.ask_brief(context, call, project, remote, SEARCH_SECONDS)
    output = payloads.output_of(wiring, payload, found) or b"{}"
    return Response(output, headers={"cache-control": "no-store"}, media_type="application/json")


@router.post("/v1/relay/call")
def relay_call(context: Reading, asked: RelayedCall) -> Brief:
    """A hook of a joined machine."""
    try:
        call = msgspec.convert(asked.call, Call)
    except msgspec.ValidationError as error:
        raise RecalldError(f"`call`: {error}.") from None
    return briefs.hook_brief(context, call, asked.seconds)


@router.post("/v1/relay/standby")
def relay_standby(context: Reading, asked: StandbyRequest) -> Standby:
    """Tier 1 and the corrections, for a joined machine to answer from while it is cut off."""
    return briefs.offline_notes(context, asked.revision)


@router.post("/v1/relay/report")
def relay_report(context: Reading, report: Report) -> Output:
    """How a joined machine's hooks ended where the hub could not see it."""
    briefs.report_hooks(context, report.counts, report.withdrawn)
    return Output()
