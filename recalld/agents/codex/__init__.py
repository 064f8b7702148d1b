"""Codex: `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl`, perhaps archived or compressed."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots, names


class CodexFacts(AgentFacts):
    name = "codex"
    display_name = "Codex"
    colour = "#2aa58b"
    marks = ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI")
    session_variable = "CODEX_THREAD_ID"
    client_pattern = "codex"
    instructions = ".codex"
    question_tool = "request_user_input"
    plan_approvals = (
        "PLEASE IMPLEMENT THIS PLAN:",
        "A previous agent produced the plan below to accomplish the user's task.",
    )
    version = 2
    parser_version = 2
    variables = ("CODEX_HOME",)
    side_stores = tuple(
        f"{name}_*.sqlite"
        for name in names(
            "state logs goals memories queue thread_history turn_metadata agent_message_board"
        )
    )

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return account_roots(home, ".codex", environ.get("CODEX_HOME"))

    def patterns(self) -> tuple[str, ...]:
        return ("sessions/**", "archived_sessions/**")


FACTS = CodexFacts()
