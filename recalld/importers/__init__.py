"""Readers of other memories. Each yields what it finds, and what it skips, and stores nothing."""
