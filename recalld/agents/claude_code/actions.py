"""What Claude Code's tools do."""

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, Plan, arguments

_SHELL_OPTIONS = ("description", "timeout", "run_in_background", "dangerouslyDisableSandbox")


def of_call(tool: str, text: str) -> list[Action]:
    match tool:
        case "Bash" | "PowerShell":
            return actions.shell(arguments(text, *_SHELL_OPTIONS)[""])
        case "Edit":
            return actions.replacement(text, "old_string", "new_string", "replace_all")
        case "MultiEdit":
            return actions.replacements(text, "old_string", "new_string")
        case "Write":
            return actions.whole_file(text, "content")
        case "NotebookEdit":
            # A cell's source is stored as JSON, so its lines are not the file's lines.
            given = arguments(text, "notebook_path")
            return [Edit(given.get("notebook_path", "").partition("\n")[0])]
        case "ExitPlanMode":
            return [Plan(arguments(text, "plan", "allowedPrompts", "planFilePath").get("plan", ""))]
        case "TodoWrite":
            return actions.checklist(arguments(text, "todos").get("todos"), "content")
    return []
