"""Keys for messages that have no id: "the second `Done.` after the first `Run the tests`".

A count of lines would not do. When a rewritten file drops one, every later message would be new,
and would take the place of another that may have been forgotten.
"""

import msgspec

from recalld.agents.base import Kind
from recalld.agents.values import fingerprint

_TEXTS_COUNTED = 256


class _Tally(msgspec.Struct, array_like=True):
    """It starts a new page when it is full, so that it stays small and never repeats itself."""

    page: int = 0
    counts: dict[str, int] = {}

    def name(self, mark: str) -> str:
        if mark not in self.counts and len(self.counts) >= _TEXTS_COUNTED:
            self.page, self.counts = self.page + 1, {}
        self.counts[mark] = times = self.counts.get(mark, 0) + 1
        return f"{self.page}.{mark}.{times}"


class Namer(msgspec.Struct, array_like=True):
    prompts: _Tally = msgspec.field(default_factory=_Tally)
    prompt: str = ""
    answers: _Tally = msgspec.field(default_factory=_Tally)

    def key(self, kind: Kind, text: str) -> str:
        """The key of the next message."""
        mark = fingerprint(kind, text)
        if kind == Kind.PROMPT:
            self.prompt, self.answers = self.prompts.name(mark), _Tally()
            return self.prompt
        return f"{self.prompt}:{self.answers.name(mark)}"
