from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    # A busy machine needs more than the usual eight seconds.
    agents.env |= {"CLINE_PLUGIN_IMPORT_TIMEOUT_MS": "200000", "CLINE_NO_AUTO_UPDATE": "1"}
    settings = {
        "provider": "anthropic",
        "apiKey": "made-up",
        "model": "claude-sonnet-4-5",
        "baseUrl": f"{agents.model.url}/v1",
    }
    provider = {"settings": settings, "updatedAt": "2026-01-01T00:00:00Z", "tokenSource": "manual"}
    agents.write(
        ".cline/data/settings/providers.json",
        {"version": 1, "lastUsedProvider": "anthropic", "providers": {"anthropic": provider}},
    )


CLIENTS = [
    Client(
        name="cline",
        tool="cline",
        package="cline@3.0.76",
        command=["cline", "--act", "--auto-approve", "true"],
        set_up=set_up,
        shell=lambda line: Use("run_commands", {"commands": [line]}),
        search=("recalld__memory_search", None),
    )
]
