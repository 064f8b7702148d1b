"""Copilot Chat in VS Code: a file for each chat, written whole or as a log of patches."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts


class CopilotVscodeFacts(AgentFacts):
    name = "copilot-vscode"
    display_name = "Copilot in VS Code"
    colour = "#2aa5c9"
    marks = ("COPILOT_AGENT",)
    client_pattern = "visual studio code"
    append_only = False
    variables = ("VSCODE_PORTABLE", "VSCODE_APPDATA", "VSCODE_AGENT_FOLDER", "XDG_CONFIG_HOME")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        named = (environ.get(name) for name in ("VSCODE_APPDATA", "XDG_CONFIG_HOME"))
        parents = (*filter(None, named), ".config", "Library/Application Support")
        roots = [home / up / name for up in parents for name in ("Code", "Code - Insiders")]
        if portable := environ.get("VSCODE_PORTABLE"):
            roots.insert(0, home / portable / "user-data")
        servers = (environ.get("VSCODE_AGENT_FOLDER"), ".vscode-server", ".vscode-server-insiders")
        return list(dict.fromkeys([*roots, *(home / up / "data" for up in servers if up)]))

    def patterns(self) -> tuple[str, ...]:
        return (
            "User/workspaceStorage/*/chatSessions/*",
            "User/globalStorage/emptyWindowChatSessions/*",
            "User/profiles/*/globalStorage/emptyWindowChatSessions/*",
        )


FACTS = CopilotVscodeFacts()
