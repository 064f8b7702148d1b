"""Hybrid search over the history: one `Query` in, one `Results` out, through a `Searcher`."""

from recalld.memory.search.query import Hit, Query, Results
from recalld.memory.search.searcher import Searcher

__all__ = ["Hit", "Query", "Results", "Searcher"]
