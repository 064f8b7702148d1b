"""A tool call's edits as diffs."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import msgspec

from recalld.agents import registry
from recalld.agents.actions import Edit

_LONGEST_COMPARED = 2000
"""Comparing is quadratic at worst. Past this many lines, all the old go before all the new."""


class Diff(msgspec.Struct, frozen=True):
    path: str
    """From the session's folder, if it lies there."""
    lines: list[str]
    """Each starts with `+`, `-` or a space. They have no numbers, as agents record none."""
    whole: bool
    """It wrote the whole file, and what that held before is not known."""
    moved_to: str | None


def diffs_of(
    agent: str, folder: str | None, tool: str, text: str, files: Sequence[str]
) -> list[Diff]:
    """None for an edit whose text the agent does not record."""

    def relative(path: str) -> str:
        return path.removeprefix(f"{folder}/") if folder else path

    actions = registry.agent(agent).actions(tool, text, files) if registry.is_known(agent) else []
    return [
        Diff(relative(edit.path), lines, edit.whole, edit.moved_to and relative(edit.moved_to))
        for edit in actions
        if isinstance(edit, Edit) and (lines := _compared(_lines(edit.old), _lines(edit.new)))
    ]


def _lines(text: str) -> list[str]:
    """Not `splitlines`, which also breaks at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def _compared(old: list[str], new: list[str]) -> list[str]:
    steps: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _LONGEST_COMPARED:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    lines = []
    for verb, start, end, new_start, new_end in steps:
        lines += [(" " if verb == "equal" else "-") + line for line in old[start:end]]
        lines += [f"+{line}" for line in new[new_start:new_end] if verb != "equal"]
    return lines
