"""Before an edit: the earlier session that wrote the same lines, if they did not last."""

import time
from collections.abc import Iterator

from recalld.briefs.calls import Call
from recalld.briefs.items import SHORT_ID, Item, Section, label
from recalld.episodes import authorship, explanations, lines, stored, views
from recalld.episodes.authorship import EditLines
from recalld.episodes.fate import Fate
from recalld.store.connection import Connection

_JUDGED, _SECONDS = 2, 2.0
_ONE_LINE, _SEVERAL_LINES = 14, 40
"""How long the squeezed lines must be together. Shorter ones are idioms."""
_ENDINGS = {
    Fate.GONE: "They were committed, and since reverted or rewritten.",
    Fate.NEVER_COMMITTED: "They were dropped before any commit.",
    Fate.UNKNOWN: "The file does not have them now: they were dropped, or are on another branch.",
}


def for_call(connection: Connection, project: str, call: Call, folder: views.Place) -> list[Item]:
    """One item at most."""
    deadline = time.monotonic() + _SECONDS
    for edit, undone in list(_repeated(connection, project, call))[:_JUDGED]:
        for episode in stored.by_ids(connection, [project], [edit.episode]):
            ending, fate = "It dropped them again itself.", None
            if not undone:
                work = views.work_of(connection, [episode])[0].within({edit.path})
                checkout = views.checkout_of(connection, project, folder) if folder else None
                fate = views.verdicts([work], checkout, deadline)[0].fate
                if not (ending := _ENDINGS.get(fate, "")):
                    continue
            said = explanations.surroundings(connection, episode, edit.message)
            text = f'"{episode.title}" wrote these lines to {edit.path}. {ending}'
            names = f"episode {episode.id[:SHORT_ID]}", f"session {episode.session_id}"
            item = Item(
                "message",
                edit.message,
                Section.DROPPED,
                f"{text} {explanations.why_dropped(said, episode)}".strip(),
                "the edit brings back lines that did not last",
                label(edit.at, "unverified", *names),
                "attempt",
                edit.at,
                "unverified",
                "said in a session, never checked",
                tool=episode.tool,
                episode=episode.id,
                fate=fate,
            )
            return [item]
    return []


def _repeated(connection: Connection, project: str, call: Call) -> Iterator[tuple[EditLines, bool]]:
    """The latest first, each with whether its own episode took the lines back."""
    adding = {path: frozenset(marks) for path, marks in call.adding}
    for edit in authorship.edits(connection, project, adding):
        if edit.session_id != call.session:
            for earlier, undone in (edit.taken_back, True), (edit.added, False):
                if _is_repeat(adding[edit.path], earlier, edit):
                    yield edit, undone
                    break


def _is_repeat(new: frozenset[int], earlier: frozenset[int], edit: EditLines) -> bool:
    """Most of one of the two edits must be the same, as all edits of a file share its idioms."""
    same, size = new & earlier, len(edit.added | edit.taken_back)
    length = sum(map(lines.length, same))
    if len(same) == 1:  # A line that took another's place was a choice. An import was not.
        chosen = bool(edit.removed or edit.taken_back)
        return chosen and size == 1 and len(new) <= 2 and length >= _ONE_LINE
    return length >= _SEVERAL_LINES and len(same) >= min(len(new), size) * 0.6
