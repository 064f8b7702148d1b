"""What opencode's tools do."""

from recalld.agents import actions
from recalld.agents.actions import Action, arguments


def of_call(tool: str, text: str) -> list[Action]:
    match tool:
        case "bash" | "shell":
            given = arguments(text, "description", "timeout", "workdir")
            return actions.shell(given[""], given.get("workdir", ""))
        case "edit":
            return actions.replacement(text, "oldString", "newString", "replaceAll")
        case "multiedit":
            return actions.replacements(text, "oldString", "newString")
        case "write":
            return actions.whole_file(text, "content")
        case "apply_patch" | "patch":
            return actions.patch(text)
        case "todowrite":
            return actions.checklist(arguments(text, "todos").get("todos"), "content")
    return []
