from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    quiet = ("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
    agents.env |= {"ANTHROPIC_BASE_URL": agents.model.url, "ANTHROPIC_API_KEY": "made-up"}
    agents.env |= dict.fromkeys(quiet, "1")
    agents.env["MCP_TIMEOUT"] = "120000"  # A busy machine starts the server slowly.
    allowed = ["Bash", "Read", "Edit", "mcp__recalld"]
    agents.write(".claude/settings.json", {"permissions": {"allow": allowed}})


CLIENTS = [
    Client(
        name="claude-code",
        tool="claude-code",
        package="@anthropic-ai/claude-code@2.1.358",
        command=["claude", "-p"],
        set_up=set_up,
        shell=lambda command: Use("Bash", {"command": command, "description": "Run it"}),
        search=("mcp__recalld__memory_search", None),
        machine_settings="/etc/claude-code",
    )
]
