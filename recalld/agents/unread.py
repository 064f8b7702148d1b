"""Agents that recalld knows of and cannot read, so that `health` can say what it is missing."""

import glob
from collections.abc import Mapping
from pathlib import Path

_DATA, _MACOS = "{data}", "Library/Application Support"
_SIGNS = {
    # Aider keeps its history in each repository, so its own folder has to tell.
    "Aider": (".aider.chat.history.md", ".aider/*"),
    "Amp": (f"{_DATA}/amp/threads/*",),
    "Antigravity": (".gemini/antigravity*/conversations/*",),
    "Goose": (f"{_DATA}/goose/sessions/*",),
    "Hermes": (".hermes/state.db", ".hermes/profiles/*/state.db", ".hermes/sessions/*"),
    "Kilo Code before version 7": (
        ".kilocode/cli/global/tasks/*",
        *(f"{up}/Code/User/globalStorage/kilocode.kilo-code/tasks/*" for up in (".config", _MACOS)),
    ),
    "Kimi Code": (".kimi-code/sessions/*", ".kimi/sessions/*"),
    "Kiro": (
        ".kiro/sessions/*",
        *(f"{folder}/kiro-cli/data.sqlite3" for folder in (_DATA, _MACOS)),
        *(f"{folder}/Kiro/User/globalStorage/kiro.kiroagent/*" for folder in (".config", _MACOS)),
    ),
    "OpenClaw": (".openclaw/agents/*/sessions/*", ".openclaw/agents/*/agent/*.sqlite"),
    "Zed": (f"{_DATA}/zed/threads/*", f"{_MACOS}/Zed/threads/*"),
}
"""Globs below the home."""


def unread_agents(home: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Those that were used on this machine, each with the folder that shows it."""
    data = glob.escape(environ.get("XDG_DATA_HOME") or ".local/share")
    found: dict[str, str] = {}
    for name, signs in _SIGNS.items():
        for sign in signs:
            # Unlike `Path.glob`, this takes an absolute pattern and raises nothing.
            if path := next(glob.iglob(sign.format(data=data), root_dir=home), None):  # noqa: PTH207
                found.setdefault(name, str((home / path).parent))
    return found
