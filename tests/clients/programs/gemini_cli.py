from tests.clients.model import Use
from tests.clients.programs import Client


def set_up(agents):
    agents.env |= {"GOOGLE_GEMINI_BASE_URL": agents.model.url, "GEMINI_API_KEY": "made-up"}
    signed_in = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    quiet = {"privacy": {"usageStatisticsEnabled": False}}
    agents.write(".gemini/settings.json", signed_in | quiet)
    agents.write(".gemini/trustedFolders.json", {str(agents.folder): "TRUST_FOLDER"})


CLIENTS = [
    Client(
        name="gemini-cli",
        tool="gemini-cli",
        package="@google/gemini-cli@0.72.0",
        command=["gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"],
        set_up=set_up,
        shell=lambda line: Use("run_shell_command", {"command": line, "description": "Run it"}),
        search=("mcp_recalld_memory_search", None),
        machine_settings="/etc/gemini-cli",
    )
]
