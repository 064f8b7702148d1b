"""Sources that recalld gathers for itself: commits, GitHub's items and distillation's results.

They are in the log like any record, but they belong to no session and hold no messages.
"""

from recalld.agents.base import Json, Parsed

GIT, GITHUB, DISTIL = "git", "github", "distil"
TOOLS = (GIT, GITHUB, DISTIL)
"""No count of an agent's records, sessions or messages includes these."""


class NullParser:
    """The projector hands the values to a writer of their own."""

    def feed(self, value: Json) -> Parsed:
        return Parsed()

    def save(self) -> bytes:
        return b""
