"""How a brief tells an episode's fate, and how a joined machine fills in those of its hub."""

from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from msgspec.structs import replace

from recalld.briefs.calls import Brief
from recalld.briefs.frame import inert
from recalld.core.git.checkout import find_checkout, real
from recalld.episodes.fate import EpisodeEdits, Fate, fate

DROPPED = {
    Fate.GONE: "dropped, since reverted or rewritten",
    Fate.NEVER_COMMITTED: "dropped before any commit",
}
_ENOUGH = 40
"""Characters that tell two items with one label apart. The rest may have been cut."""


def told(found: Fate) -> str:
    return f"fate {found}: {DROPPED[found]}" if found in DROPPED else f"fate {found}"


def judged_here(
    brief: Brief,
    folder: Path,
    work_of: Callable[[list[UUID]], dict[str, EpisodeEdits]],
    deadline: float,
) -> Brief:
    """The hub cannot see this machine's checkout, so it calls every fate unknown."""
    ids = [UUID(item.episode) for item in brief.items if item.episode and item.fate == Fate.UNKNOWN]
    if not (checkout := find_checkout(real(folder)) if ids else None):
        return brief
    works, text, items, unknown = work_of(ids), brief.text, [], told(Fate.UNKNOWN)
    for item in brief.items:
        if item.episode in works and item.fate == Fate.UNKNOWN:
            found = fate(works[item.episode], checkout, deadline).fate
            # Stored text has no line break, so it cannot pass for the start of an item.
            start = "\n- " + inert(f"[{item.label}] {item.text[:_ENOUGH]}")
            text = text.replace(start, start.replace(unknown, told(found), 1), 1)
            item = replace(item, label=item.label.replace(unknown, told(found)), fate=found.value)
        items.append(item)
    return replace(brief, text=text, items=items)
