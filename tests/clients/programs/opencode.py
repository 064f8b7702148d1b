from dataclasses import replace

from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")
    agents.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in quiet}
    agents.env["ANTHROPIC_API_KEY"] = "made-up"
    # It asks npm for its plugin library at each start, and would retry for a minute.
    agents.write(".npmrc", "fetch-retries=0\n")
    provider = {"anthropic": {"options": {"baseURL": f"{agents.model.url}/v1"}}}
    agents.write(
        ".config/opencode/opencode.json",
        {"model": "anthropic/claude-sonnet-4-5", "permission": "allow", "provider": provider},
    )


FIRST = Client(
    name="opencode",
    tool="opencode",
    package="opencode-ai@1.19.5",
    command=["opencode", "run"],
    set_up=set_up,
    shell=lambda command: Use("bash", {"command": command, "description": "Run it"}),
    search=("recalld_memory_search", None),
    machine_settings="/etc/opencode",
)
# It has a program `opencode` too, so it comes later on the PATH.
SECOND = replace(
    FIRST,
    name="opencode2",
    package="@opencode/cli@2.2.5",
    command=["opencode2", "run"],
    shell=lambda command: Use("shell", {"command": command, "description": "Run it"}),
    search=None,
)
CLIENTS = [FIRST, SECOND]
