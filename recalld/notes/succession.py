"""What a note takes over from the one that it supersedes, and what its writer is told is lost."""

from collections.abc import Iterator

from recalld.notes import anchors, checkouts
from recalld.notes.checkouts import CheckoutState
from recalld.notes.states import NoteState
from recalld.notes.views import Note


def kept_anchors(old: NoteState, site: CheckoutState, claim: str) -> list[anchors.Anchor]:
    """The symbols that are still defined, however changed, unless the text has turned from them.

    A file or a dependency is not kept: its successor often says that it is on its way out.
    """
    kept = []
    for recorded in old.anchors:
        if recorded.anchor.startswith("symbol:"):
            anchor = anchors.load(recorded.anchor)
            defined = checkouts.check(site, recorded.anchor, recorded.baseline).fingerprint
            if defined and (not recorded.about or anchors.is_about(anchor, claim)):
                kept.append(anchor)
    return kept


def losses(old: Note, new: Note, *, anchors_chosen: bool) -> Iterator[str]:
    """`old` is as it was before it was superseded."""
    if not anchors_chosen and (left := [a for a in old.anchors if a not in new.anchors]):
        yield f"The note that it replaces was anchored to {', '.join(left)}, and this one is not."
    freed = [t for t in old.triggers if not (new.refuses and t in new.triggers)]
    if old.refuses and freed:
        yield f"Commands with {', '.join(f'`{t}`' for t in freed)} are no longer refused."
