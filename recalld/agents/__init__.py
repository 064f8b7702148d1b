"""Every agent that recalld reads, and its module. A new one needs that module and a line here."""

MODULES = {
    "claude-code": "claude_code",
    "codex": "codex",
    "cursor": "cursor",
    "gemini-cli": "gemini_cli",
    "opencode": "opencode",
    "copilot-cli": "copilot_cli",
    "copilot-vscode": "copilot_vscode",
    "pi": "pi",
    "generic": "generic",
}
"""If the marks of two agents are set, the first wins, so a fork goes above its original."""
