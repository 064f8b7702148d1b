"""Where in its thread a rollout has got to, which is what identifies a message.

Times, ordinals and item ids all change when a rollout is migrated or replayed. The turn and the
texts do not.
"""

import re
from datetime import datetime

import msgspec

from recalld.agents.base import Json
from recalld.agents.codex import imports
from recalld.agents.parts import Namer, Part
from recalld.agents.values import as_dict, as_int, as_text, fingerprint, moment

_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-(\w)[0-9a-f-]{21}")
_MADE_BY_MIGRATION = re.compile(r"rollout-\d+")
_GUARDIANS = ("guardian", "guardian_review")
_CHORES = ("compact", "memory_consolidation")


class CodexThread(msgspec.Struct):
    id: str
    lineage: str
    """The thread in which this history began, for turns with no unique id of their own."""
    has_header: bool = False
    began_at: datetime | None = None
    """Set for the oldest files, in which only the header has a time."""
    branch: str | None = None
    folder: str = ""
    own_from: int = 0
    """The ordinal at which a subagent's replay of its parent ends."""
    replaying: bool = False
    turn: str = ""
    namer: Namer = msgspec.field(default_factory=Namer)
    is_guardian: bool = False
    """It judges requests for approval, and is sent another thread's history to do so."""
    is_chore: bool = False
    """Codex runs it for its own ends, so that no person or agent writes its prompts."""
    has_original: bool = False
    """Its imported turns are read from the other agent's file."""
    inherits_total: bool = False
    """It continues another thread's token total, and its model has not answered yet."""

    @property
    def importing(self) -> bool:
        return self.turn.startswith(imports.TURN)

    def read_header(self, header: Json, *, timeless: bool) -> None:
        """The first is this thread's. Any other comes with a replay of an ancestor."""
        thread, base = as_text(header.get("id")), as_text(header.get("forked_from_id"))
        self.has_original |= bool(header.get(imports.HAS_ORIGINAL))
        if not self.has_header:
            self.has_header = True
            self.began_at = moment(header.get("timestamp")) if timeless else None
            self.branch = as_text(as_dict(header.get("git")).get("branch"))
            self.own_from = as_int(header.get("subagent_history_start_ordinal")) or 0
            self.inherits_total = bool(self.own_from or header.get("history_base"))
            source = as_dict(header.get("source"))
            job = source.get("subagent") or source.get("internal")
            jobs = (as_dict(job).get("other", job), header.get("thread_source"))
            self.is_guardian = any(name in _GUARDIANS for name in jobs)
            self.is_chore = self.is_guardian or any(name in _CHORES for name in jobs)
            if base and not self.own_from and "history_base" not in header:
                self.lineage, self.replaying = base, True
        elif thread and thread != self.id:
            self.lineage, self.replaying = base or thread, True

    def start_turn(self, turn: str | None) -> None:
        if not turn or turn == self.turn or _MADE_BY_MIGRATION.fullmatch(turn):
            return
        self.turn, self.namer = turn, Namer()
        if _sorts_by_time(turn) and _sorts_by_time(self.id):
            self.replaying = turn < self.id

    def key(self, part: Part, call: str | None = None) -> str:
        """The key of the next message."""
        return f"{self._scope()}:{self.namer.key(part.kind, call or part.text)}"

    def own_key(self, *names: str) -> str:
        """A key for what has a name of its own. It has no bearing on the keys that follow."""
        return f"{self._scope()}#{fingerprint(*names)}"

    def _scope(self) -> str:
        return self.turn if _UUID.fullmatch(self.turn) else f"{self.lineage}/{self.turn}"


def _sorts_by_time(name: str) -> bool:
    found = _UUID.fullmatch(name)
    return found is not None and found[1] == "7"
