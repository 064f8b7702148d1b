"""Turn events into rows."""

import recalld.core.logs  # noqa: F401 - it has to be the first to import structlog
