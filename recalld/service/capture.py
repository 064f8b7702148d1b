"""What capture has been doing. It concerns every project, so limited tokens are refused."""

from typing import Annotated

import msgspec

from recalld.health import reports
from recalld.service.context import Context
from recalld.service.use_case import use_case


class Log(msgspec.Struct, frozen=True):
    events: list[reports.Activity]


@use_case(all_projects=True)
def read_log(
    context: Context, limit: Annotated[int, msgspec.Meta(ge=1, le=100_000)], *, failures: bool
) -> Log:
    with context.connection() as connection:
        return Log(reports.activity(connection, limit, failures=failures))
