"""Cline: the sessions of its CLI and its extension, and the tasks of their older versions."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_STORAGE = "User/globalStorage/saoudrizwan.claude-dev"


class ClineFacts(AgentFacts):
    name = "cline"
    display_name = "Cline"
    colour = "#6b7a8f"
    marks = ("CLINE_CONNECTOR_CLI_LAUNCH", "CLINE_ACTIVE")
    client_pattern = r"\bcline\b"
    instructions = ".cline/rules"
    append_only = False
    variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "XDG_CONFIG_HOME")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        roots = [up / "data" for up in account_roots(home, ".cline", environ.get("CLINE_DIR"))]
        named = (environ.get(name) for name in ("CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"))
        roots += (home / folder for folder in named if folder)
        parents = (environ.get("XDG_CONFIG_HOME"), ".config", "Library/Application Support")
        roots += (home / up / editor / _STORAGE for up in parents if up for editor in _EDITORS)
        roots += (home / f".vscode-server{end}/data" / _STORAGE for end in ("", "-insiders"))
        return list(dict.fromkeys(roots))

    def patterns(self) -> tuple[str, ...]:
        """The last is for a root that is itself the folder of sessions."""
        return (
            "sessions/*/*.json",
            "tasks/*/ui_messages.json",
            "tasks/*/api_conversation_history.json",
            "[0-9]*/*.json",
        )


FACTS = ClineFacts()
