"""Is everything captured? These name files of every project, so limited tokens are refused."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
from fastapi import Query
from pydantic import AwareDatetime

from recalld.api.rest.router import Overseeing, Router
from recalld.core.logs import without_passwords
from recalld.health import reports
from recalld.service import capture

router = Router(tags=["capture"])


class Timeline(msgspec.Struct, frozen=True):
    steps: list[reports.Step]


class Status(msgspec.Struct, frozen=True):
    """The daemon's processes and addresses, with passwords masked."""

    running: bool
    ready: bool
    pids: dict[str, int | None]
    home: str
    database_url: str | None
    nats_url: str | None
    api_url: str | None
    metrics_url: str | None
    hub_url: str | None
    roles: list[str]
    hub: str | None
    machine: str | None


@router.get("/v1/health")
def check_health(context: Overseeing, deep: bool = False) -> reports.Health:
    """Compare the disk with the database. The status is 200 even if `ok` is false."""
    return reports.judge(context.check(deep=deep))


@router.get("/v1/sources")
def sources(context: Overseeing) -> reports.Sources:
    """List the agents' folders that were found, with the coverage of each."""
    return reports.sources(context.check())


@router.get("/v1/log")
def log(
    context: Overseeing, limit: Annotated[int, Query(ge=1, le=100_000)] = 30, failures: bool = False
) -> capture.Log:
    """Recent captures, failures and repairs, newest first."""
    return capture.read_log(context, limit, failures=failures)


@router.get("/v1/timeline")
def timeline(
    context: Overseeing,
    since: Annotated[AwareDatetime | None, Query(description="Default: a day ago.")] = None,
    hours: Annotated[int, Query(ge=1, le=24 * 366, description="The length of a step.")] = 1,
) -> Timeline:
    """Records captured and dead letters, step by step."""
    now = datetime.now(UTC)
    with context.connection() as connection:
        start = since or now - timedelta(days=1)
        return Timeline(reports.timeline(connection, start, now, timedelta(hours=hours)))


@router.get("/v1/funnel")
def funnel(context: Overseeing) -> reports.Funnel:
    """How many messages can be found, and how many injections were made and arrived."""
    with context.connection() as connection:
        return reports.funnel(connection)


@router.get("/v1/status")
def status(context: Overseeing) -> Status:
    """The daemon's processes and addresses."""
    fields = msgspec.to_builtins(context.services.daemon.status(context.instance))
    masked = {key: without_passwords(url) for key, url in fields.items() if "_url" in key and url}
    return msgspec.convert(fields | masked, Status)
