"""Supervision, the embedded servers, the schedule and the reconciler."""

import recalld.core.logs  # noqa: F401 - it has to be the first to import structlog
