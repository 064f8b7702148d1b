"""Which project a folder belongs to. Nothing here writes to a repository."""
