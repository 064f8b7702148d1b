"""Prompts typed while the agent was busy.

The `enqueue` record may be all that is ever written of one, so it is a message at once. If a
`user` record or a `queued_command` repeats it, that one stands in for it, as forks copy those.
"""

import re
from datetime import datetime
from enum import IntEnum

import msgspec

from recalld.agents.values import fingerprint

SLASH_COMMAND = re.compile(r"/[A-Za-z][\w:-]*(?=\s|\Z)")
_COMMAND_RUN = re.compile(r"<command-name>/?([\w:-]+)</command-name>")
_LONGEST = 64


class QueueStage(IntEnum):
    WAITING = 0
    DEQUEUED = 1
    """A `user` record is about to repeat it."""
    WITHDRAWN = 2
    """Back in the editor, from where it may be sent again."""
    ABSORBED = 3
    """Given to the model in mid-turn."""
    ANSWERED = 4
    """Absorbed and replied to. A `user` record with the same words is a new prompt."""


class QueuedPrompt(msgspec.Struct, array_like=True):
    key: str
    digest: str
    length: int
    command: str | None
    stage: QueueStage = QueueStage.WAITING


class Queue(msgspec.Struct, array_like=True):
    entries: list[QueuedPrompt] = []
    instant: tuple[datetime | None, int] = (None, 0)
    """The time of the last `enqueue`, and how many before it had the same."""

    def key(self, text: str, at: datetime) -> str:
        """The identity of the next text to be queued, which is the same in a copy of the file."""
        self.instant = (at, self.instant[1] + 1 if at == self.instant[0] else 0)
        return f"queued:{fingerprint(at.isoformat(), text)}:{self.instant[1]}"

    def add(self, key: str, text: str) -> tuple[str, ...]:
        """Note a queued text. Returns the key of the withdrawn one that it sends again."""
        text = text.strip()
        command = SLASH_COMMAND.match(text)
        entry = QueuedPrompt(
            key, fingerprint(text), len(text), command and fingerprint(command[0][1:])
        )
        resent = [e for e in self._at(QueueStage.WITHDRAWN) if e.digest == entry.digest][:1]
        self.entries = [*self.entries[-_LONGEST:], entry]
        return self._drop(resent)

    def leave(self, operation: object, text: str) -> None:
        """Note a `dequeue`, `remove` or `popAll`, which may or may not name its text."""
        waiting = self._at(QueueStage.WAITING)
        if text:
            digest = fingerprint(text.strip())
            waiting = [entry for entry in waiting if entry.digest == digest]
        if operation == "popAll":
            for entry in waiting:
                entry.stage = QueueStage.WITHDRAWN
        elif waiting:
            waiting[0].stage = QueueStage.ABSORBED if operation == "remove" else QueueStage.DEQUEUED

    def drop_dequeued(self) -> tuple[str, ...]:
        return self._drop(self._at(QueueStage.DEQUEUED))

    def answered(self) -> None:
        for entry in self.entries:
            if entry.stage == QueueStage.ABSORBED:
                entry.stage = QueueStage.ANSWERED

    def repeated_by(self, text: str, *, mid_turn: bool) -> tuple[str, ...]:
        """The keys of the queued texts that make up this one, alone or joined."""
        entries = [
            entry for entry in self.entries if mid_turn or entry.stage != QueueStage.ANSWERED
        ]
        if not entries:
            return ()
        if run := _COMMAND_RUN.search(text, 0, 1000):
            command = fingerprint(run[1])
            return self._drop([entry for entry in entries if entry.command == command][:1])
        rest, found = text.strip(), []
        digest = fingerprint(rest)
        if whole := [entry for entry in entries if entry.digest == digest]:
            due = QueueStage.ABSORBED if mid_turn else QueueStage.DEQUEUED
            return self._drop([min(whole, key=lambda entry: entry.stage != due)])
        for entry in entries:
            ends_here = rest[entry.length : entry.length + 1] in ("", "\n")
            if ends_here and fingerprint(rest[: entry.length]) == entry.digest:
                found.append(entry)
                rest = rest[entry.length :].lstrip()
        return self._drop(found)

    def _at(self, stage: QueueStage) -> list[QueuedPrompt]:
        return [entry for entry in self.entries if entry.stage == stage]

    def _drop(self, entries: list[QueuedPrompt]) -> tuple[str, ...]:
        self.entries = [entry for entry in self.entries if entry not in entries]
        return tuple(entry.key for entry in entries if entry.key)
