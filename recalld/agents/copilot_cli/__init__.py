"""GitHub Copilot CLI: one log of events for each session, its subagents included."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots


class CopilotCliFacts(AgentFacts):
    name = "copilot-cli"
    display_name = "Copilot CLI"
    colour = "#7a68e8"
    marks = ("COPILOT_CLI",)
    session_variable = "COPILOT_AGENT_SESSION_ID"
    client_pattern = "copilot"
    instructions = ".copilot"
    variables = ("COPILOT_HOME", "XDG_STATE_HOME")
    append_only = False
    side_stores = ("session-store.db", "session.db")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        roots = account_roots(home, ".copilot", environ.get("COPILOT_HOME"))
        if state := environ.get("XDG_STATE_HOME"):  # Only older versions heed it.
            roots.append(home / state / ".copilot")
        return roots

    def patterns(self) -> tuple[str, ...]:
        """The last is the format before the log. It is not read, and so `health` lists it."""
        return (
            "session-state/*/events.jsonl",
            "session-state/*.jsonl",
            "history-session-state/*.json",
        )


FACTS = CopilotCliFacts()
