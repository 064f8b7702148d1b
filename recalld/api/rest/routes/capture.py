"""Is everything captured, here and on every machine of the hub?"""

from typing import Annotated

from fastapi import Query
from pydantic import AwareDatetime

from recalld.api.rest.router import Reading, Router
from recalld.service import capture, machines

router = Router(tags=["capture"])
router.offer("GET", "/v1/health", "check_health", capture.check_health)
router.offer("GET", "/v1/sources", "sources", capture.list_sources)
router.offer("GET", "/v1/funnel", "funnel", capture.read_funnel)
router.offer("GET", "/v1/status", "status", capture.read_status)
router.offer("GET", "/v1/fleet", "check_fleet", machines.check_fleet)


@router.get("/v1/log")
def log(
    context: Reading, limit: Annotated[int, Query(ge=1, le=100_000)] = 30, failures: bool = False
) -> capture.Log:
    """Recent captures, failures and repairs, newest first."""
    return capture.read_log(context, limit, failures=failures)


@router.get("/v1/timeline")
def timeline(
    context: Reading,
    since: Annotated[AwareDatetime | None, Query(description="Default: a day ago.")] = None,
    hours: Annotated[int, Query(ge=1, le=24 * 366, description="The length of a step.")] = 1,
) -> capture.Timeline:
    """Records captured and dead letters, step by step."""
    return capture.read_timeline(context, since, hours)
