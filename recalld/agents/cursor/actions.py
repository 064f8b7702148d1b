"""What Cursor's tools do. The editor and the CLI name them differently."""

from collections.abc import Sequence

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, Plan, arguments
from recalld.agents.values import names

_SHELL_OPTIONS = names(
    "cwd working_directory description explanation options parsingResult is_background "
    "isBackground requireUserApproval required_permissions requestedSandboxPolicy timeout "
    "block_until_ms commandDescription"
)
_OLD, _NEW = ("old_string", "oldString"), ("new_string", "newString", "code_edit")
_WHOLE = ("contents", "content")
_EDIT_OPTIONS = names(
    "replace_all replaceAll instructions target_file relativeWorkspacePath noCodeblock "
    "cloudAgentEdit"
)


def of_call(tool: str, text: str, files: Sequence[str]) -> list[Action]:
    match tool:
        case "Shell" | "run_terminal_cmd" | "run_terminal_command_v2":
            given = arguments(text, *_SHELL_OPTIONS)
            return actions.shell(given[""], given.get("cwd") or given.get("working_directory", ""))
        case "StrReplace" | "search_replace" | "edit_file" | "edit_file_v2" if files:
            # `edit_file_v2` names the file, and keeps its text outside the conversation.
            given = arguments(text, *_OLD, *_NEW, *_EDIT_OPTIONS)
            return [Edit(files[0], _either(given, _OLD), _either(given, _NEW))]
        case "Write" | "write" | "Delete" | "delete_file" if files:
            given = arguments(text, *_WHOLE, *_EDIT_OPTIONS)
            return [Edit(files[0], new=_either(given, _WHOLE), whole=True)]
        case "MultiEdit" | "MultiStrReplace":
            return actions.replacements(text, "old_string", "new_string")
        case "ApplyPatch" | "apply_patch":
            return actions.patch(text)
        case "CreatePlan" | "create_plan":
            return [Plan(arguments(text, "plan", "name", "overview", "todos").get("plan", ""))]
    return []


def _either(given: dict[str, str], keys: Sequence[str]) -> str:
    return next((given[key] for key in keys if key in given), "")
