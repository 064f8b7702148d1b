"""Read this machine and publish events."""

import recalld.core.logs  # noqa: F401 - it has to be the first to import structlog
