"""The journal: what a person or an agent wrote down, in a local file that is tailed.

It makes notes work offline and outlast the restore of an old backup.
"""

import os
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.state import flush_to_disk, locked, write_atomically

TOOL = "journal"
ERASURE = "erasure"
"""The topic of erasures."""
_FILE_BYTES = 1024**2  # A file is read whole when it changes, so they are kept short.

Subject = tuple[str, str]
"""A topic and a subject in it."""


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One event. Its id stays when its body is scrubbed or erased."""

    topic: str
    """Which projection it belongs to, such as `note`."""
    subject: str = msgspec.field(name="subject_id")
    """What it is about, such as a note's id. It holds no text, and as an id is never redacted."""
    type: str
    body: dict[str, Any] = {}
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))
    at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    erased: bool = False


class Erasure(msgspec.Struct, frozen=True):
    """The body of an erasure's entry. Its UUIDs are numbers, which no redaction rule can match."""

    ids: list[int]
    sources: list[int]
    """Those that held any of it, and so are projected again."""
    states: list[tuple[int, list[Annotated[int, msgspec.Meta(ge=0, lt=256)]]]] = []
    """Each of `ids` that ends a run of erased records, with the bytes of its `Record.state`."""

    def __post_init__(self) -> None:
        numbers = (*self.ids, *self.sources, *dict(self.states))
        if not all(0 <= number < 1 << 128 for number in numbers):
            raise ValueError("an id is no UUID")


class Journal:
    def __init__(self, instance: Instance) -> None:
        self.folder = instance.folder("journal")
        self._lock = instance.folder("run") / "journal.lock"

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    def append(self, entries: Iterable[Entry]) -> Path:
        """On return the entries, which must be redacted already, survive a power cut."""
        data = b"".join(msgspec.json.encode(entry) + b"\n" for entry in entries)
        try:
            with locked(self._lock):
                path = self._current_file()
                with path.open("r+b", buffering=0) as file:
                    content = file.read()
                    end = content.rfind(b"\n") + 1
                    if parse(content[end:]):
                        end, data = len(content), b"\n" + data
                    # Anything else with no end was torn by a crash, and so never acknowledged.
                    file.truncate(end)
                    if os.pwrite(file.fileno(), data, end) != len(data):
                        file.truncate(end)
                        raise OSError("the disk is full")
                    flush_to_disk(file.fileno())
        except OSError as error:
            raise RecalldError(f"Nothing was written to {self.folder}: {error}") from error
        return path

    def _current_file(self) -> Path:
        files = self.files()
        if files and files[-1].stat().st_size < _FILE_BYTES:
            return files[-1]
        number = int(files[-1].name[:6]) + 1 if files and files[-1].name[:6].isdigit() else 1
        path = self.folder / f"{number:06}-{secrets.token_hex(8)}.jsonl"
        write_atomically(path, b"")
        return path

    def entries(self) -> Iterator[Entry]:
        for path in self.files():
            yield from filter(None, map(parse, lines(path)))

    def subjects(self) -> set[Subject]:
        """Those that still have content here."""
        return {(entry.topic, entry.subject) for entry in self.entries() if not entry.erased}

    def blank(self, subjects: Collection[Subject]) -> None:
        """Erase the bodies of these subjects' entries."""

        def blanked(entry: Entry) -> Entry:
            gone = (entry.topic, entry.subject) in subjects
            return msgspec.structs.replace(entry, body={}, erased=True) if gone else entry

        if subjects:
            self.rewrite(blanked)

    def rewrite(self, change: Callable[[Entry], Entry]) -> None:
        """Replace entries' bodies, for erasure and new redaction rules."""
        self._edit(lambda line: msgspec.json.encode(change(e)) if (e := parse(line)) else line)

    def drop_damaged(self, text: str) -> None:
        """Remove the lines that hold `text` and are no entries."""

        def kept(line: bytes) -> bytes:
            holds = text.casefold() in line.decode(errors="replace").casefold()
            return b"" if holds and not parse(line) else line

        self._edit(kept)

    def _edit(self, change: Callable[[bytes], bytes]) -> None:
        """What a crash left behind goes too: a torn line, and the draft of an earlier edit."""
        with locked(self._lock):
            for draft in self.folder.glob(".*.jsonl.*"):
                draft.unlink()
            for path in self.files():
                content = b"".join(line + b"\n" for line in map(change, lines(path)) if line)
                if content != path.read_bytes():
                    write_atomically(path, content)


def lines(path: Path) -> list[bytes]:
    """The lines that were written to their end, if perhaps not to their newline."""
    *whole, last = path.read_bytes().split(b"\n")
    return [line for line in whole if line.strip()] + ([last] if parse(last) else [])


def erasures(path: Path) -> Iterator[Erasure]:
    for line in lines(path):
        if ERASURE.encode() in line and (entry := parse(line)) and entry.topic == ERASURE:
            try:
                yield msgspec.convert(entry.body, Erasure)
            except msgspec.ValidationError:  # Capture makes a dead letter of it.
                continue


def parse(line: bytes) -> Entry | None:
    """None for a damaged line, which capture turns into a dead letter."""
    try:
        return msgspec.json.decode(line, type=Entry)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
