"""pi: one file of JSON lines for each session, whose entries form a tree."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.rows import load_side_file
from recalld.agents.values import account_roots, as_text


class PiFacts(AgentFacts):
    name = "pi"
    display_name = "pi"
    colour = "#d6689b"
    marks = ("PI_CODING_AGENT",)
    session_variable = "PI_SESSION_ID"
    client_pattern = r"^pi\b"
    instructions = ".pi/agent"
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        roots = account_roots(home / ".pi", "agent")
        roots += [account / "agent" for account in account_roots(home, ".pi")]
        if named := environ.get("PI_CODING_AGENT_DIR"):
            roots.insert(0, home / named.removeprefix("~/"))
        moved = [load_side_file(root / "settings.json").get("sessionDir") for root in roots]
        moved.append(environ.get("PI_CODING_AGENT_SESSION_DIR"))
        # A relative one starts at each project's folder, so it names no one place.
        absolute = (path for path in map(as_text, moved) if path and path.startswith(("/", "~/")))
        return list(dict.fromkeys([*roots, *(home / path.removeprefix("~/") for path in absolute)]))

    def patterns(self) -> tuple[str, ...]:
        """A folder that is named for sessions holds them directly."""
        return ("sessions/**", "*Z_*.jsonl")


FACTS = PiFacts()
