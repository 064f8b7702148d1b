"""Kilo loads opencode's plugins and settings, from folders and files of its own name."""

from recalld.agents.opencode.wiring import OpencodeWiring


class KiloWiring(OpencodeWiring):
    program = "kilo"


WIRING = KiloWiring()
