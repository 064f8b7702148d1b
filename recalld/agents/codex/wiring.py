"""Codex: hooks in `hooks.json`, and the MCP entry in `config.toml`."""

import re
import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from recalld.agents.base import Json
from recalld.agents.hooks.common import CommonWiring, server, set_server
from recalld.agents.hooks.contract import SERVER, FileEdit, Hookup, above
from recalld.agents.hooks.json_text import json_edit

_SERVERS = "mcp_servers"
_INLINE = re.compile(rf"^\s*[\"']?{_SERVERS}[\"']?\s*=", re.MULTILINE)
"""No table can be added below one that is written inline."""
_GRACE_LINE = "mcp_optional_startup_grace_ms = 5000  # Added by `recalld connect`.\n"
"""An earlier `connect` wrote this."""


class CodexWiring(CommonWiring):
    program = "codex"
    advice = (
        "Codex skips new hooks until you trust them, and `codex exec` does not say so."
        " Start `codex` once and accept its prompt, or review them with /hooks."
    )
    why_silent = "Codex runs only hooks that you have trusted"
    after_command = "PostToolUse"
    shells = ("Bash",)
    editors = ("apply_patch",)

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("CODEX_HOME") or ".codex").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        folder = self.folder(home, environ)
        return [
            json_edit(folder / "hooks.json", lambda found: self.set_hooks(found, hookup)),
            FileEdit(folder / "config.toml", partial(_configured, server(hookup))),
        ]

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "sessions")


def _configured(entry: Json | None, text: str) -> str:
    return _with_server(entry, text.replace(_GRACE_LINE, "", 1))


def _with_server(entry: Json | None, text: str) -> str:
    import tomlkit

    before, wanted = tomllib.loads(text), tomllib.loads(text)
    set_server(wanted, _SERVERS, entry)
    if wanted == before:
        return text
    if entry and SERVER not in before.get(_SERVERS, ()) and not _INLINE.search(text):
        table = tomlkit.dumps({_SERVERS: {SERVER: entry}})
        return f"{text}\n{table}" if text else table
    document = tomlkit.parse(text)
    if _SERVERS not in wanted:
        del document[_SERVERS]
    elif entry:
        document.get(_SERVERS, {})[SERVER] = wanted[_SERVERS][SERVER]
    else:
        document.get(_SERVERS, {}).pop(SERVER)
    changed = tomlkit.dumps(document)
    if tomllib.loads(changed) != wanted:
        raise ValueError(f"`{_SERVERS}` is written in a form that cannot be changed safely")
    return changed if entry else changed.rstrip("\r\n") + text[len(text.rstrip("\r\n")) :]


WIRING = CodexWiring()
