"""What `recalld export` wrote. Trust is not read: a file cannot sign anything off."""

import hmac
import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import webencodings

from recalld.agents.exported import ExportedLine
from recalld.agents.values import moment
from recalld.core.decoder import decode
from recalld.core.errors import RecalldError
from recalld.core.events import Repository, digest
from recalld.importers.items import (
    Found,
    FoundAnchor,
    FoundMessage,
    FoundNote,
    FoundSession,
    ProjectHint,
    Skipped,
)
from recalld.notes.drafts import Draft
from recalld.notes.events import Evidence

TYPES = ("session", "message", "note")

_LONGEST_LINE = 64 << 20
_LINES_TO_RECOGNISE = 20
_ID = re.compile("[0-9a-f]{32}")

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=600)]
Tool = Annotated[str, msgspec.Meta(pattern=r"\A(?!journal\Z)[\w-]{1,64}\Z")]


class _Placed(msgspec.Struct, kw_only=True):
    project: Name | None = None
    repository: Repository | None = None


class _Session(_Placed):
    session_id: Name
    tool: Tool
    title: str | None = None
    account: str | None = None
    folder: str | None = None


class _Check(msgspec.Struct):
    anchor: str
    state: str
    reason: str = ""


class _Note(_Placed):
    text: str
    id: str | None = None
    kind: str = "fact"
    scope: str = "project"
    at: str | None = None
    anchors: list[str] = []
    checks: list[_Check] = []
    baselines: dict[str, str | None] = {}
    tenant: Name | None = None
    session_id: Name | None = None
    superseded_by: str | None = None
    wrong: str | None = None
    right: str | None = None
    severity: str | None = None
    triggers: list[str] = []
    refuse: bool = False
    source: str | None = None
    evidence: list[Evidence] = []


def read(stream: io.BufferedReader, name: str, key: bytes) -> Iterator[Found]:
    reader, held = _Reader(name, key), list[Found]()
    recognised = False
    for number, line in enumerate(_lines(stream), 1):
        where = f"{name}:{number}"
        if line is None:
            held.append(Skipped(where, "the line is longer than 64 MB", lost=True))
        elif line.strip():
            decoded = decode(line.encode(errors="replace"))
            recognised |= any(value.get("type") in TYPES for value in decoded.values)
            held += (reader.read(value, where) for value in decoded.values)
            held += [Skipped(where, "the line is not JSON", lost=True)] if decoded.fault else []
        if recognised:
            yield from held
            held.clear()
        elif len(held) >= _LINES_TO_RECOGNISE:
            break
    if held:
        raise RecalldError(
            f"{name} is not from `recalld export`, which writes one JSON object a line, each with"
            ' a "type" of session, message or note.'
        )
    if not recognised:
        yield Skipped(name, "the file holds no text")


def _lines(stream: io.BufferedReader) -> Iterator[str | None]:
    """None stands for a line that is too long. PowerShell's `>` writes UTF-16."""
    _, encoding = webencodings.decode(stream.peek(3), "utf-8")
    with io.TextIOWrapper(stream, encoding.name, "replace") as text:
        while line := text.readline(_LONGEST_LINE):
            whole = len(line) < _LONGEST_LINE
            while not whole and line and not line.endswith("\n"):
                line = text.readline(_LONGEST_LINE)
            yield line.removeprefix("\ufeff") if whole else None


class _Reader:
    def __init__(self, name: str, key: bytes) -> None:
        self._name, self._key = name, key
        self._sessions: dict[tuple[str, str], FoundSession] = {}
        self._latest: dict[str, FoundSession] = {}
        self._places: Counter[tuple[str, str]] = Counter()

    def read(self, value: dict[str, Any], where: str) -> Found:
        kind = value.get("type")
        value = {name: item for name, item in value.items() if item is not None}
        try:
            match kind:
                case "session":
                    return self._session(value, where)
                case "message":
                    return self._message(value, where)
                case "note":
                    return self._note(msgspec.convert(value, _Note), where)
        except msgspec.ValidationError as error:
            fields = re.findall(r"`(?:\$\.)?(\w+)[^`]*`$", str(error))
            problem = f'a missing or wrong "{fields[-1]}"' if fields else "a wrong field"
            return Skipped(where, f"a {kind} with {problem}", lost=True)
        return Skipped(where, "the line is no session, message or note", lost=True)

    def _session(self, value: dict[str, Any], where: str) -> FoundSession:
        found = msgspec.convert(value, _Session)
        home = ProjectHint(
            found.project, found.repository, Path(found.folder) if found.folder else None
        )
        session = FoundSession(
            where,
            found.tool,
            found.session_id,
            home,
            found.title,
            found.account or "",
        )
        self._sessions[found.tool, found.session_id] = self._latest[found.session_id] = session
        return session

    def _message(self, value: dict[str, Any], where: str) -> FoundMessage:
        """Its session's line may have been filtered out, as each message names its own."""
        session = self._latest.get(str(value.get("session_id")))
        if session is None or "tool" in value:
            key = (str(value.get("tool")), str(value.get("session_id")))
            session = self._sessions.get(key) or self._session(value, where)
        key = (session.tool, session.session_id)
        self._places[key] += 1
        own = str(value.get("id"))
        if not _ID.fullmatch(own):
            own = self._made_up_id(key, own, value.get("at"), value.get("kind"), value.get("text"))
        line = msgspec.convert(value | {"id": own, "at": moment(value.get("at"))}, ExportedLine)
        return FoundMessage(where, session, line, self._places[key])

    def _note(self, note: _Note, where: str) -> FoundNote:
        draft = Draft(
            note.text,
            note.kind,
            note.scope,
            note.anchors,
            wrong=note.wrong,
            right=note.right,
            severity=note.severity or "normal",
            triggers=note.triggers,
            refuse=note.refuse,
            dated=moment(note.at),
            source=note.source or self._name,
            evidence=note.evidence,
        )
        broken = {check.anchor: check.reason for check in note.checks if check.state == "broken"}
        return FoundNote(
            where,
            draft,
            ProjectHint(note.project, note.repository, session_id=note.session_id),
            _note_id(note.id) or self._made_up_id(note.project, note.scope, note.kind, note.text),
            note.tenant,
            _note_id(note.superseded_by),
            tuple(FoundAnchor(a, note.baselines.get(a), broken.get(a)) for a in note.anchors),
        )

    def _made_up_id(self, *content: object) -> str:
        """For a line that has none. It is keyed, as an id outlives what is forgotten."""
        return hmac.digest(self._key, msgspec.json.encode(content), "sha256")[:16].hex()


def _note_id(given: str | None) -> str | None:
    if not given:
        return None
    return given if _ID.fullmatch(given) else digest("note", given).hex
