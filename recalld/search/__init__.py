"""Hybrid search over the history: one `Query` in, one `Results` out, through a `Searcher`."""
