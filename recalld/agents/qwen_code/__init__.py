"""Qwen Code: JSON lines for each session and subagent. It first wrote Gemini CLI's older format."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.hooks.json_text import read_settings
from recalld.agents.values import account_roots, as_dict, as_text


class QwenCodeFacts(AgentFacts):
    name = "qwen-code"
    display_name = "Qwen Code"
    colour = "#9b5de5"
    marks = ("QWEN_CODE",)
    session_variable = "QWEN_CODE_SESSION_ID"
    client_pattern = "qwen"
    instructions = ".qwen"
    question_tool = "ask_user_question"
    plan_approvals = ("User approved. You can now start coding",)
    variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        accounts = account_roots(home, ".qwen", environ.get("QWEN_HOME"))
        named = (environ.get("QWEN_RUNTIME_DIR"), *map(_output_folder, accounts))
        moved = (home / folder.removeprefix("~/") for folder in named if folder)
        return list(dict.fromkeys([*accounts, *moved]))

    def patterns(self) -> tuple[str, ...]:
        return ("projects/*/chats/**", "projects/*/subagents/*/*.jsonl", "tmp/*/chats/*.json")


def _output_folder(account: Path) -> str | None:
    """A relative one is below each project, where it cannot be found from here."""
    advanced = as_dict(read_settings(account / "settings.json").get("advanced"))
    folder = as_text(advanced.get("runtimeOutputDir"))
    return folder if folder and folder.startswith(("/", "~/")) else None


FACTS = QwenCodeFacts()
