"""The hooks' failures, which wait in a file since the daemon may be what failed."""

import os
from collections import Counter
from collections.abc import Callable

from recalld.agents import MODULES
from recalld.agents.hooks.launcher import FOLDER
from recalld.briefs.calls import Counts, Outcome
from recalld.core.instance import Instance
from recalld.core.state import locked


def note(instance: Instance, tool: str, outcome: Outcome) -> None:
    """Add a line as the hook's client does."""
    with (instance.folder(FOLDER) / "failures").open("a") as file:
        file.write(f"{tool} {outcome}\n")


def hand_over(instance: Instance, keep: Callable[[Counts], object]) -> None:
    """Give what has gathered to `keep`. If that raises, it is all offered again the next time."""
    folder = instance.home / FOLDER
    gathering, taken = folder / "failures", folder / "failures.taken"
    if not (gathering.exists() or taken.exists()):
        return
    with locked(folder / "failures.lock"):
        for _ in range(2):
            if not taken.exists() and gathering.exists():
                gathering.rename(taken)
            if taken.exists():
                keep(_counts(os.fsdecode(taken.read_bytes())))
                taken.unlink()


def _counts(text: str) -> Counts:
    lines = Counter(line.partition(" ") for line in text.splitlines())
    return [
        (tool, Outcome.named(outcome), count)
        for (tool, _, outcome), count in lines.items()
        if tool in MODULES
    ]
