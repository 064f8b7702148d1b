"""Kilo: its CLI and its editor extension share one store, which has opencode's tables."""

from recalld.agents.opencode import OpencodeFacts
from recalld.agents.values import names


class KiloFacts(OpencodeFacts):
    name = "kilo"
    display_name = "Kilo"
    colour = "#a8b820"
    marks = ("KILO", "KILO_PID")
    client_pattern = "kilo"
    instructions = ".config/kilo"
    variables = ("KILO_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    verbatim_variables = ("KILO_DB",)
    tables = OpencodeFacts.tables | names("kilo_board kilo_board_message")

    def patterns(self) -> tuple[str, ...]:
        """Some builds kept opencode's name for the store."""
        return ("kilo*.db", *super().patterns())


FACTS = KiloFacts()
