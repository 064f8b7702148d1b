from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")
    agents.env |= {f"KILO_DISABLE_{name}": "1" for name in quiet}
    agents.env |= {"ANTHROPIC_API_KEY": "made-up", "KILO_TELEMETRY_LEVEL": "off"}
    provider = {"anthropic": {"options": {"baseURL": f"{agents.model.url}/v1"}}}
    settings = {"model": "anthropic/claude-sonnet-4-5", "permission": "allow", "provider": provider}
    # On a busy machine it would stop to ask about a slow snapshot.
    agents.write(".config/kilo/kilo.json", settings | {"snapshot": False})


CLIENTS = [
    Client(
        name="kilo",
        tool="kilo",
        package="@kilocode/cli@7.7.7",
        command=["kilo", "run", "--auto"],
        set_up=set_up,
        shell=lambda command: Use("bash", {"command": command, "description": "Run it"}),
        search=("recalld_memory_search", None),
        machine_settings="/etc/kilo",
    )
]
