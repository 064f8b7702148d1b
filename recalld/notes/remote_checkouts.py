"""A checkout on another machine, as that machine described it along with a request."""

import msgspec

from recalld.notes.anchors import Check, Position

_UNSEEN = Check("unknown", "the machine with the checkout did not look at it")


class RemoteCheckout(msgspec.Struct, frozen=True, eq=False):
    identity: str
    clone: str
    position: Position
    checks: dict[str, tuple[Check, Check]] = {}
    """By `key`: in the working tree, and at the tip of the default branch."""
    typed: dict[str, str] = {}
    """The anchors of a new note, from what was typed to their form from the checkout's top."""
    behind: frozenset[str] = frozenset()
    """The commits of other clones that this one's default branch has not passed."""

    @staticmethod
    def key(anchor: str, baseline: str | None) -> str:
        return f"{baseline or ''} {anchor}"

    def check(self, anchor: str, baseline: str | None, *, tip: bool) -> Check:
        return self.checks.get(self.key(anchor, baseline), (_UNSEEN, _UNSEEN))[tip]
