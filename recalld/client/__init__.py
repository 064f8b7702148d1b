"""HTTP to this machine's daemon or to a hub."""
