"""What Codex's tools do."""

import re
from collections.abc import Sequence

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, arguments
from recalld.agents.values import names

_SHELL_OPTIONS = names(
    "workdir working_directory timeout timeout_ms yield_time_ms max_output_tokens shell login tty "
    "justification sandbox_permissions with_escalated_permissions prefix_rule type env user"
)


def of_call(tool: str, text: str, files: Sequence[str]) -> list[Action]:
    match tool:
        case "exec_command" | "shell_command" | "shell" | "local_shell" | "container.exec":
            given = arguments(text, *_SHELL_OPTIONS)
            return actions.shell(given[""], given.get("workdir", ""))
        case "apply_patch":
            return actions.patch(text) if "*** Begin Patch" in text else _changes(text, files)
        case "update_plan":
            return actions.checklist(arguments(text, "plan", "explanation").get("plan"), "step")
    return []


def _changes(text: str, files: Sequence[str]) -> list[Action]:
    """A `FileChange` item: each path on a line, then its diff or all of a new file."""
    if not files:
        return []
    paths = re.compile(f"^({'|'.join(map(re.escape, files))})$\n?", re.M)
    pieces = paths.split(text.partition(": ")[2])
    return [
        Edit(path, *actions.sides(body)) if body.startswith("@@") else Edit(path, "", body, True)
        for path, body in zip(pieces[1::2], pieces[2::2], strict=True)
    ]
