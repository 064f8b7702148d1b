"""What a person made of a candidate: entries in the journal that hold no text.

They are few, so they are read where they lie, and the topic has no table to keep up.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from recalld.core.journal import Entry
from recalld.distil.shapes import Finding
from recalld.store.connection import Connection
from recalld.store.queries import queries

TOPIC = "candidate"
_UNDONE = "undone"

Ruling = Literal["accepted", "rejected"]


class CandidateVerdict(msgspec.Struct, frozen=True, omit_defaults=True):
    project: str | None = None
    also: tuple[str, ...] = ()
    """The other findings that say the same."""
    note: str | None = None
    profile: bool = False
    """It is about a rule that `profile` proposed."""
    batch: int | None = None
    """The same in verdicts that were given at once, which are undone together."""


class Given(NamedTuple):
    subject: str
    ruling: str
    at: datetime
    body: CandidateVerdict

    @property
    def ids(self) -> set[str]:
        return {self.subject, *self.body.also}


def entry(candidate: str, ruling: Ruling, body: CandidateVerdict) -> Entry:
    return Entry(TOPIC, candidate, ruling, msgspec.to_builtins(body))


def undoing(given: Given) -> Entry:
    """It takes back the candidate's latest verdict."""
    return Entry(
        TOPIC, given.subject, _UNDONE, msgspec.to_builtins(CandidateVerdict(given.body.project))
    )


class Verdicts:
    def __init__(self, connection: Connection) -> None:
        self.standing: list[Given] = []
        """Oldest first, without those that were undone."""
        self._rejected: set[str] = set()
        self._accepted: dict[str, datetime] = {}
        rows = connection.execute(queries("distil")["verdicts"], {"topic": TOPIC})
        for subject, ruling, at, text in rows:
            body = msgspec.json.decode(text, type=CandidateVerdict)
            if ruling != _UNDONE:
                self.standing.append(Given(subject, ruling, at, body))
            elif own := [given for given in self.standing if given.subject == subject]:
                self.standing.remove(own[-1])
        self.given = [(given.ruling, given.body) for given in self.standing]
        for subject, ruling, at, body in self.standing:
            if ruling == "rejected":
                self._rejected.update((subject, *body.also))
            else:
                self._accepted.update((id, at) for id in (subject, *body.also))

    def has_ruled(self, id: str) -> bool:
        return id in self._rejected or id in self._accepted

    def of(self, finding: Finding) -> Ruling | None:
        """A rejection is for ever. An acceptance is not: the note may since have been replaced."""
        if finding.id in self._rejected:
            return "rejected"
        accepted_at = self._accepted.get(finding.id)
        return "accepted" if accepted_at and finding.at <= accepted_at else None


def refresh(connection: Connection, subjects: Collection[str]) -> None:
    """Refuse a malformed entry now, so that it is a dead letter and cannot break the inbox."""
    Verdicts(connection)


def clear(connection: Connection) -> None:
    """The journal's own table is all there is."""


def damaged(connection: Connection) -> list[str]:
    return []
