"""Claude Code: `projects/SLUG/SESSION.jsonl`, with subagents in a folder beside each."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots

DESKTOP = "Claude"
_COWORK_TASKS = ("local-agent-mode-sessions/*/*/*", "local-agent-mode-sessions/*/*/agent/*")
"""Claude Desktop gives each Cowork task a Claude Code folder of its own."""


class ClaudeCodeFacts(AgentFacts):
    name = "claude-code"
    display_name = "Claude Code"
    colour = "#d97a55"
    marks = ("CLAUDECODE",)
    session_variable = "CLAUDE_CODE_SESSION_ID"
    project_variable = "CLAUDE_PROJECT_DIR"
    client_pattern = "claude-code"
    instructions = ".claude"
    question_tool = "AskUserQuestion"
    plan_approvals = (
        "Implement the following plan:",
        "Here is the approved implementation plan:",
        "User has approved",
    )
    version = 2
    parser_version = 3
    variables = ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME")

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        accounts = account_roots(home, ".claude", environ.get("CLAUDE_CONFIG_DIR"))
        desktop = ("Library/Application Support", environ.get("XDG_CONFIG_HOME") or ".config")
        return [
            *(root for root in accounts if root.name != ".claude-mem"),
            *(home / folder / DESKTOP for folder in desktop),
        ]

    def patterns(self) -> tuple[str, ...]:
        return ("projects/**", *(f"{task}/.claude/projects/**" for task in _COWORK_TASKS))


FACTS = ClaudeCodeFacts()
