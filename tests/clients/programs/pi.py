from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    agents.env |= {"PI_OFFLINE": "1", "ANTHROPIC_API_KEY": "made-up"}
    providers = {"anthropic": {"baseUrl": agents.model.url}}
    agents.write(".pi/agent/models.json", {"providers": providers})


CLIENTS = [
    Client(
        name="pi",
        tool="pi",
        package="@earendil-works/pi-coding-agent@1.11.0",
        command=["pi", "--model", "anthropic/claude-sonnet-4-5", "-p"],
        set_up=set_up,
        shell=lambda line: Use("bash", {"command": line}),
        search=("mcp__recalld__memory_search", None),
    )
]
