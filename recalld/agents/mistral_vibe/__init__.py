"""Mistral Vibe: a folder for each session, with a store in version 3 and JSON lines before."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.rows import side_file
from recalld.agents.values import account_roots, as_dict, as_text


class MistralVibeFacts(AgentFacts):
    name = "mistral-vibe"
    display_name = "Mistral Vibe"
    colour = "#f0642a"
    marks = ("VIBE_APP_SERVER_BIN",)
    client_pattern = r"\bvibe\b"
    instructions = ".vibe"
    append_only = False
    variables = ("VIBE_HOME",)

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        accounts = account_roots(home, ".vibe", environ.get("VIBE_HOME"))
        moved = (home / path.removeprefix("~/") for path in map(_save_folder, accounts) if path)
        return list(dict.fromkeys([*(account / "logs/session" for account in accounts), *moved]))

    def patterns(self) -> tuple[str, ...]:
        """The last is the file of version 1. It is not read, and so `health` lists it."""
        return (
            "unified/*/CURRENT",
            "unified/*/journal/*.jsonl",
            "*_*/messages.jsonl",
            "*_*/meta.json",
            "*_*/agents/*/messages.jsonl",
            "*_*/agents/*/meta.json",
            "session_*.json",
        )


def _save_folder(account: Path) -> str | None:
    try:
        settings = tomllib.loads(side_file(account / "config.toml").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return as_text(as_dict(settings.get("session_logging")).get("save_dir"))


FACTS = MistralVibeFacts()
