"""Tokens and invites. Only the hub's owner makes and ends them."""

from datetime import datetime, timedelta

from recalld.auth import tokens
from recalld.core.errors import RecalldError
from recalld.core.invites import Invite
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection


@use_case(hub_only=True)
def create_token(
    context: Context, name: str, projects: list[str], tenant: str | None, *, read_only: bool
) -> str:
    with context.connection() as connection:
        ids = _project_ids(context, connection, projects, tenant)
        return tokens.create(connection, name, read_only=read_only, projects=ids, tenant=tenant)


@use_case(hub_only=True)
def list_tokens(context: Context) -> list[tokens.Token]:
    with context.connection() as connection:
        return tokens.tokens(connection)


@use_case(hub_only=True)
def revoke_token(context: Context, name: str) -> None:
    with context.connection() as connection:
        context.services.daemon.revoke(context.instance, connection, name)


@use_case(hub_only=True)
def invite_machine(
    context: Context, name: str, lasts: timedelta, projects: list[str], tenant: str | None
) -> tuple[Invite, datetime]:
    """The invite, and when it expires."""
    with context.connection() as connection:
        ids = _project_ids(context, connection, projects, tenant)
        daemon = context.services.daemon
        return daemon.invite(context.instance, connection, name, lasts, ids, tenant)


def _project_ids(
    context: Context, connection: Connection, names: list[str], tenant: str | None
) -> set[str]:
    if "" in names:
        raise RecalldError("--project is empty. Give a project's name or folder.")
    if names and tenant is not None:
        raise RecalldError("Give either --project or --tenant, not both.")
    return {str(context.project(connection, name)) for name in names}
