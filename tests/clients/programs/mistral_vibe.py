from tests.clients.model import Use
from tests.clients.programs import Client

SETTINGS = """\
active_model = "scripted"
enable_telemetry = false
enable_update_checks = false

[[providers]]
name = "scripted"
api_base = "{url}"
api_key_env_var = "MISTRAL_API_KEY"
api_style = "anthropic"

[[models]]
name = "claude-sonnet-4-5"
provider = "scripted"
alias = "scripted"
"""


def set_up(agents):
    agents.env["MISTRAL_API_KEY"] = "made-up"
    agents.write(".vibe/config.toml", SETTINGS.format(url=agents.model.url))


CLIENTS = [
    Client(
        name="mistral-vibe",
        tool="mistral-vibe",
        package="mistral-vibe==3.0.3",
        command=["vibe", "--auto-approve", "--trust", "-p"],
        set_up=set_up,
        shell=lambda line: Use("bash", {"command": line}),
        prompt_hook=False,
    )
]
