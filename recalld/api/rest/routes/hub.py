"""What `recalld join` calls. The invite stands in for a token, so these are not in OpenAPI."""

import msgspec
from fastapi import Request
from pydantic import Field

from recalld.api.rest.router import SERVICES, RequestBody, Router
from recalld.auth import members
from recalld.core import hub_address
from recalld.core.errors import NotFoundError
from recalld.core.invites import Invitation, Welcome
from recalld.service.context import Services

router = Router(tags=["hub"])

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
