"""Who made a commit whose lines no recorded edit wrote: a script or a subagent may have."""

from collections.abc import Collection
from datetime import datetime, timedelta

import msgspec

from recalld.agents.base import Kind
from recalld.episodes import lines
from recalld.episodes.authorship import SQL
from recalld.episodes.prose import word_count
from recalld.store.connection import Connection, fetch

_BEFORE, _AFTER = timedelta(hours=4), timedelta(minutes=10)
_MESSAGES, _CHARACTERS = 400, 40_000
_LEAST_WORDS, _LEAST_LINES, _LEAST_SHARE = 4, 3, 0.3


class MadeCommit(msgspec.Struct, frozen=True):
    hash: str
    subject: str
    at: datetime


class Trace(msgspec.Struct, frozen=True):
    episode: str
    message: str
    evidence: str


class _Said(msgspec.Struct, frozen=True):
    episode: str
    message: str
    kind: Kind
    text: str


def find(
    connection: Connection, project: str, commit: MadeCommit, marks: Collection[int]
) -> Trace | None:
    """Only what was said before the commit existed counts: afterwards anyone may have read it."""
    period = {"since": commit.at - _BEFORE, "at": commit.at, "until": commit.at + _AFTER}
    limits = {"characters": _CHARACTERS, "limit": _MESSAGES}
    subject = commit.subject if word_count(commit.subject) >= _LEAST_WORDS else None
    least = max(_LEAST_LINES, len(marks) * _LEAST_SHARE)
    for said in fetch(connection, _Said, SQL["before_commit"], project=project, **period, **limits):
        named = subject is not None and subject in said.text
        if said.kind == Kind.TOOL_RESULT:
            if not (named or commit.hash[:7] in said.text):
                continue
            evidence = "the commit was made during one of its tool calls, whose result names it"
        elif named:
            evidence = "it wrote the commit's subject before the commit was made"
        elif len(marks) >= least and len(lines.marks(said.text).intersection(marks)) >= least:
            evidence = "it had written the commit's lines elsewhere shortly before"
        else:
            continue
        return Trace(said.episode, said.message, evidence)
    return None
