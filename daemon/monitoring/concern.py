"""Something that a person is to hear of, if it lasts."""

from datetime import datetime

import msgspec

from recalld.core.events import Reason


class Concern(msgspec.Struct, frozen=True):
    machine: str
    code: str
    message: str
    fix: str
    witnessed: datetime | None = None
    """The time of the report that shows it, if it is another machine's, which may be asleep."""

    @property
    def key(self) -> str:
        """The same while the problem lasts, though the counts in its message change."""
        reasons = [r for r in Reason if self.code == "dead_letters" and f"({r})" in self.message]
        where = [] if self.code == "newer_version" else [self.machine]  # One upgrade mends all.
        return "/".join([*where, self.code, *reasons[:1]])
