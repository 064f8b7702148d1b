"""What Gemini CLI's tools do."""

from recalld.agents import actions
from recalld.agents.actions import Action, arguments

_REPLACE_OPTIONS = ("instruction", "expected_replacements", "allow_multiple")


def of_call(tool: str, text: str) -> list[Action]:
    match tool:
        case "run_shell_command":
            given = arguments(text, "description", "dir_path", "directory", "is_background")
            return actions.shell(given[""], given.get("dir_path") or given.get("directory", ""))
        case "replace":
            return actions.replacement(text, "old_string", "new_string", *_REPLACE_OPTIONS)
        case "write_file":
            return actions.whole_file(text, "content")
        case "write_todos":
            return actions.checklist(arguments(text, "todos").get("todos"), "description")
    return []
