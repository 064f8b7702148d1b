"""All that a command can ask, answered directly or by the hub."""
