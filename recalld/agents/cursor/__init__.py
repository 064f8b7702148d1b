"""Cursor: the editor's store, the CLI's store, and the transcripts that both write."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots

_TRANSCRIPTS = "projects/*/agent-transcripts/**"
EDITOR_PARENTS = (".config", "Library/Application Support")


class CursorFacts(AgentFacts):
    name = "cursor"
    display_name = "Cursor"
    colour = "#a371e0"
    marks = ("CURSOR_AGENT",)
    client_pattern = "cursor"
    variables = ("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME")
    version = 2
    parser_version = 2
    append_only = False
    tables = frozenset({"ItemTable", "cursorDiskKV", "composerHeaders", "blobs", "meta"})
    side_stores = ("conversation-search.db",)

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        config = home / (environ.get("XDG_CONFIG_HOME") or ".config")
        roots = [
            *account_roots(home, ".cursor", environ.get("CURSOR_DATA_DIR")),
            *account_roots(home, ".cursor", environ.get("CURSOR_CONFIG_DIR")),
            config / "cursor",
        ]
        for folder in (config, *(home / name for name in EDITOR_PARENTS)):
            roots += account_roots(folder, "Cursor")
        return list(dict.fromkeys(roots))

    def patterns(self) -> tuple[str, ...]:
        return ("User/globalStorage/state.vscdb", "chats/*/*/store.db", _TRANSCRIPTS)


FACTS = CursorFacts()
