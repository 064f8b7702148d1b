"""The web page's files, and signing in and out of it.

The browser holds an ordinary token. A cookie would go to every other server on localhost too.
"""

import secrets
from datetime import UTC, datetime, timedelta

import msgspec
from fastapi import Request

from recalld.api.rest.router import SERVICES, Reading, RequestBody, Router, Text
from recalld.api.web import files, links
from recalld.auth import revocations, tokens
from recalld.auth.access import Access, ForbiddenError
from recalld.core.errors import RecalldError
from recalld.service.context import Services

router = Router(tags=["web page"])
OPEN = (*files.PATHS, "/page/sign-in")

_BROWSER = "browser:"
_LASTS = timedelta(days=30)
_links = links.Links()

for _path in files.PATHS:
    router.add_route(_path, files.serve, include_in_schema=False)


class Limits(RequestBody):
    read_only: bool = False
    projects: tuple[Text, ...] = ()


class Code(RequestBody):
    code: Text


class Link(msgspec.Struct, frozen=True):
    code: str
    expires_at: datetime
    minutes: int


class SignedIn(msgspec.Struct, frozen=True):
    token: str
    limited: bool
    """It is read-only, or for some projects."""


class SignedOut(msgspec.Struct, frozen=True):
    revoked: bool


class Me(msgspec.Struct, frozen=True):
    name: str | None
    read_only: bool
    limited: bool
    """To some projects."""


@router.get("/v1/me")
def me(context: Reading) -> Me:
    """The token's name and limits."""
    return Me(context.caller.token, context.access.read_only, context.access.projects is not None)


@router.post("/page/links", include_in_schema=False)
def make_link(context: Reading, limits: Limits) -> Link:
    if context.caller.token is not None:  # Or a token could leave one that outlives its revoking.
        raise ForbiddenError("No token can make a link. Run `recalld open`.")
    if "" in limits.projects:
        raise RecalldError("--project is empty. Give a project's name or folder.")
    with context.connection() as connection:
        ids = frozenset(str(context.project(connection, name)) for name in limits.projects)
    code, expires_at = _links.issue(Access(limits.read_only, ids or None))
    return Link(code, expires_at, links.LIFETIME // timedelta(minutes=1))


@router.post("/page/sign-in", include_in_schema=False)
def sign_in(request: Request, given: Code) -> SignedIn:
    services: Services = request.scope[SERVICES]
    name = f"{_BROWSER}{datetime.now(UTC):%Y-%m-%d}-{secrets.token_hex(3)}"
    with _links.redeem(given.code) as access, services.pool.connection() as connection:
        token = tokens.create(
            connection,
            name,
            read_only=access.read_only,
            projects=access.projects or (),
            lasts=_LASTS,
        )
    return SignedIn(token, access != Access())


@router.post("/page/sign-out", include_in_schema=False)
def sign_out(context: Reading) -> SignedOut:
    """A token that was pasted into the page may have other uses, so it stays."""
    name = context.caller.token or ""
    if revoked := name.startswith(_BROWSER):
        with context.connection() as connection:
            tokens.revoke(connection, name)
            revocations.remember(context.instance, connection)
    return SignedOut(revoked)
