from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    agents.env |= {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": agents.model.url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": "made-up",
        "COPILOT_MODEL": "claude-sonnet-4.5",
    }


CLIENTS = [
    Client(
        name="copilot-cli",
        tool="copilot-cli",
        package="@github/copilot@1.0.102",
        command=["copilot", "--allow-all", "-p"],
        set_up=set_up,
        shell=lambda line: Use("bash", {"command": line, "description": "Run it"}),
        search=("recalld-memory_search", None),
        machine_settings="/etc/github-copilot",
    )
]
