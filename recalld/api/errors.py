"""Turning any failure into a status and a sentence, the same for REST and MCP."""

from http import HTTPStatus

import psycopg
import structlog

from recalld.auth.access import ForbiddenError
from recalld.core.errors import ConflictError, NotFoundError, RecalldError, UnavailableError
from recalld.core.logs import without_passwords
from recalld.core.text import one_line, storable

log = structlog.get_logger()

_LONGEST = 1000
_STATUSES = {
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    ForbiddenError: HTTPStatus.FORBIDDEN,
    UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    RecalldError: HTTPStatus.BAD_REQUEST,
}


class RefusedError(RecalldError):
    """A request that fails with a status of its own."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def explain(error: Exception) -> tuple[HTTPStatus, str]:
    """What is not the caller's fault is logged too."""
    cause = storable(one_line(str(error), _LONGEST))
    if isinstance(error, RefusedError):
        return error.status, cause
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, cause
    if isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        return HTTPStatus.BAD_REQUEST, f"The database cannot take a value that was given: {cause}"
    if isinstance(error, psycopg.OperationalError):
        cause = without_passwords(cause)
        log.warning("request_met_an_outage", error=cause)
        message = f"The database does not answer ({cause}). See `recalld status`."
        return HTTPStatus.SERVICE_UNAVAILABLE, message
    log.error("request_failed", exc_info=error)
    message = f"This is a bug in recalld: {type(error).__name__}. The daemon's log has the details."
    return HTTPStatus.INTERNAL_SERVER_ERROR, message
