from tests.clients.model import Use
from tests.clients.programs import Client

SETTINGS = """\
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
"""


def set_up(agents):
    agents.env["SCRIPTED_KEY"] = "made-up"
    agents.write(".codex/config.toml", SETTINGS.format(url=agents.model.url))


CLIENTS = [
    Client(
        name="codex",
        tool="codex",
        package="@openai/codex@0.177.3",
        command=["codex", "exec", "-m", "gpt-5.5"],
        set_up=set_up,
        shell=lambda command: Use("exec_command", {"cmd": command}),
        search=("memory_search", "mcp__recalld"),
        machine_settings="/etc/codex",
    )
]
