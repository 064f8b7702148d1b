"""Is everything captured? The answers name files of every project, so few tokens get them."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from recalld.core.instance import Status
from recalld.core.logs import without_passwords
from recalld.health import reports
from recalld.health.observations import Observations, gather
from recalld.service.context import Context
from recalld.service.use_case import use_case


class Log(msgspec.Struct, frozen=True):
    events: list[reports.Activity]


class Timeline(msgspec.Struct, frozen=True):
    steps: list[reports.Step]


@use_case(all_projects=True)
def read_log(
    context: Context, limit: Annotated[int, msgspec.Meta(ge=1, le=100_000)], *, failures: bool
) -> Log:
    with context.connection() as connection:
        return Log(reports.activity(connection, limit, failures=failures))


@use_case(all_projects=True)
def check_health(context: Context, deep: bool = False) -> reports.Health:
    """Compare the disk with the database. The status is 200 even if `ok` is false."""
    return reports.judge(_observe(context, deep=deep))


@use_case()
def is_healthy(context: Context) -> bool:
    return reports.judge(_observe(context)).ok


@use_case(all_projects=True)
def list_sources(context: Context) -> reports.Sources:
    """List the agents' folders that were found, with the coverage of each."""
    return reports.sources(_observe(context))


@use_case(all_projects=True)
def read_timeline(
    context: Context,
    since: Annotated[datetime, msgspec.Meta(tz=True)] | None = None,
    hours: Annotated[int, msgspec.Meta(ge=1, le=24 * 366)] = 1,
) -> Timeline:
    now = datetime.now(UTC)
    with context.connection() as connection:
        start = since or now - timedelta(days=1)
        return Timeline(reports.timeline(connection, start, now, timedelta(hours=hours)))


@use_case(all_projects=True)
def read_funnel(context: Context) -> reports.Funnel:
    """How many messages can be found, and how many injections were made and arrived."""
    with context.connection() as connection:
        return reports.funnel(connection)


@use_case(all_projects=True)
def read_status(context: Context) -> Status:
    """The daemon's processes and addresses, with passwords masked."""
    fields = msgspec.structs.asdict(context.services.daemon.status(context.instance))
    masked = {key: without_passwords(url) for key, url in fields.items() if "_url" in key and url}
    return msgspec.convert(fields | masked, Status)


def _observe(context: Context, *, deep: bool = False) -> Observations:
    """A joined machine is told of itself, as its reconciler last saw its disk."""
    if context.caller.machine:
        with context.connection() as connection:
            return gather(connection, context.caller.machine, context.instance, hub=False)
    return context.services.daemon.check(context.instance.current(), deep=deep)
