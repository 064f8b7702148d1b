"""The lines that a tool call adds, as marks, so that their text stays on the agent's machine."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from recalld.agents import registry
from recalld.agents.actions import Edit
from recalld.agents.hooks.contract import HookEvent
from recalld.core.git import commands
from recalld.core.git.checkout import Checkout, real
from recalld.core.git.commands import GitError
from recalld.episodes import lines

_READ, _MOST_FILES = 256 * 1024, 5
_LARGEST_FILE, _GIT_SECONDS = 2 * 1024**2, 0.15


def edits_of(tool: str, event: HookEvent) -> list[Edit]:
    if not (event.may_inject and event.tool_text):
        return []
    agent, text = registry.agent(tool), event.tool_text[:_READ]
    # Copilot CLI gives its hooks the tools' names with a capital.
    names = dict.fromkeys((event.tool_name, event.tool_name.lower()))
    actions = next(filter(None, (agent.actions(name, text, event.files) for name in names)), [])
    edits = [action for action in actions if isinstance(action, Edit) and action.new]
    # Once a whole file is written, what it held before is not known.
    return [edit for edit in edits if event.may_refuse or not edit.whole]


def added(
    edits: list[tuple[str, Edit]],
    checkout: Checkout | None,
    *,
    before: bool,
    redact: Callable[[str], str] | None,
) -> Iterator[tuple[str, tuple[int, ...]]]:
    """By path. A line that the file or the last commit has is being moved, and not brought back."""
    by_path: dict[str, set[int]] = {}
    for path, edit in edits:
        new = lines.marks(redact(edit.new) if redact else edit.new)
        by_path.setdefault(path, set()).update(new - lines.marks(edit.old))
    for path, marks in list(by_path.items())[:_MOST_FILES]:
        if checkout and marks and before:
            marks -= lines.marks(_on_disk(checkout.top / path))
        if checkout and marks:
            with suppress(GitError):  # It is a new file.
                shown = ("cat-file", "blob", f"HEAD:{path}")
                committed = commands.run(checkout.private, *shown, seconds=_GIT_SECONDS)
                marks -= lines.marks(committed[:_LARGEST_FILE])
        if marks:
            yield path, tuple(marks)


def _on_disk(path: Path) -> bytes:
    with suppress(OSError):  # The edit will fail too.
        if real(path).is_file():
            with path.open("rb") as file:
                return file.read(_LARGEST_FILE)
    return b""
