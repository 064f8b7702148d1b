from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    agents.env |= {"ANTHROPIC_BASE_URL": agents.model.url, "ANTHROPIC_API_KEY": "made-up"}
    settings = {
        "security": {"auth": {"selectedType": "anthropic"}},
        "model": {"name": "claude-sonnet-4-5"},
        "privacy": {"usageStatisticsEnabled": False},
        "memory": {"enableManagedAutoMemory": False},
    }
    agents.write(".qwen/settings.json", settings)


CLIENTS = [
    Client(
        name="qwen-code",
        tool="qwen-code",
        package="@qwen-code/qwen-code@0.24.4",
        command=["qwen", "--yolo", "-m", "claude-sonnet-4-5", "-p"],
        set_up=set_up,
        shell=lambda line: Use("run_shell_command", {"command": line, "is_background": False}),
        search=("mcp__recalld__memory_search", None),
        machine_settings="/etc/qwen-code",
    )
]
