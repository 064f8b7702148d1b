"""What other machines call. In `/hub`, an invite stands in for a token."""

from typing import ClassVar

import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

import recalld.service.export
from recalld.api.rest.router import SERVICES, Reading, RequestBody, Router, Text, Writing
from recalld.auth import members
from recalld.core import hub_address
from recalld.core.errors import NotFoundError
from recalld.core.invites import Invitation, Welcome
from recalld.notes.views import Note
from recalld.service import notes
from recalld.service.context import Services

router = Router(tags=["hub"])

router.offer("GET", "/v1/relay/anchors", "relay_anchors", notes.wanted_anchors)
OPEN = ("/hub/certificate", "/hub/invitation", "/hub/join")


class Presented(RequestBody):
    secret: str = Field(pattern="^([0-9a-f]{2}){1,64}$")


class Certificate(msgspec.Struct, frozen=True):
    pem: str


@router.get("/hub/certificate", include_in_schema=False)
def hub_certificate(request: Request) -> Certificate:
    """The certificate whose fingerprint is in the invites."""
    instance = _services(request).instance
    anchor = hub_address.anchor(instance) if instance.settings.hub.listen else None
    if anchor is None:
        raise NotFoundError("This hub's invites pin no certificate now. Make a new invite.")
    return Certificate(anchor[1])


@router.post("/hub/invitation", include_in_schema=False)
def check_invite(request: Request, presented: Presented) -> Invitation:
    """Say whether an invite is good, without using it."""
    services = _services(request)
    with services.pool.connection() as connection:
        name = members.invited(connection, bytes.fromhex(presented.secret))
    return Invitation(services.instance.identity.machine, name)


@router.post("/hub/join", include_in_schema=False)
def join_hub(request: Request, presented: Presented) -> Welcome:
    services = _services(request)
    with services.pool.connection() as connection:
        return services.daemon.admit(services.instance, connection, bytes.fromhex(presented.secret))


def _services(request: Request) -> Services:
    services: Services = request.scope[SERVICES]
    return services


class Verification(RequestBody):
    id: Text
    command: Text
    exit_code: int


class Exported(msgspec.Struct, frozen=True):
    """One line of the export."""

    MEDIA_TYPE: ClassVar[str] = "application/x-ndjson"
    type: str


@router.post("/v1/relay/verified")
def relay_verified(context: Writing, run: Verification) -> Note:
    """Keep how `recalld verify` ended on a joined machine."""
    basis = notes.begin_verification(context, run.id)
    return notes.end_verification(context, basis, run.command, run.exit_code)


@router.get("/v1/export", response_model=Exported)
def export(context: Reading) -> Response:
    """Everything, one JSON object a line, as `recalld export` prints it."""
    private = {"cache-control": "no-store"}
    return StreamingResponse(
        recalld.service.export.export(context), headers=private, media_type=Exported.MEDIA_TYPE
    )
