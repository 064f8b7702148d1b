"""Every agent that recalld reads, and its module. A new one needs that module and a line here."""

MODULES = {
    "claude-code": "claude_code",
    "codex": "codex",
    "cursor": "cursor",
    "gemini-cli": "gemini_cli",
    "qwen-code": "qwen_code",
    "kilo": "kilo",
    "opencode": "opencode",
    "copilot-cli": "copilot_cli",
    "copilot-vscode": "copilot_vscode",
    "pi": "pi",
    "cline": "cline",
    "mistral-vibe": "mistral_vibe",
    "generic": "generic",
}
"""If the marks of two agents are set, the first wins, so a fork goes above its original."""
