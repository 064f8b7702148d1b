"""The store of version 3 to rows: the entries that it shows, and its count of tokens.

`CURRENT` names a generation, which is published when a turn ends. What has happened since is in
the journal. Each is a source, so that a turn is captured while it runs, or if it never ends.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from recalld.agents.base import Json, Row, UnreadableError
from recalld.agents.mistral_vibe.lines import SUMMARY
from recalld.agents.rows import damaged, load, row, whole
from recalld.agents.values import as_dict, as_list, as_text, text_of
from recalld.core.events import Reason

CURRENT = "CURRENT"
_FORMAT = "mistral.vibe.unified-session-store/v1"


class Generation:
    """The latest that a session's folder holds."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        pointer = as_dict(whole(folder / CURRENT))
        if (found := pointer.get("store_format")) != _FORMAT:
            detail = f"unknown schema: the store's format is {text_of(found)[:80]!r}"
            raise UnreadableError(Reason.UNKNOWN_SCHEMA, detail)
        self._own = folder / "generations" / _name(pointer.get("generation"))
        self._manifest = as_dict(self._read(self._own / "manifest.json"))

    def document(self, name: str) -> Json:
        path = self._own / _name(as_dict(self._manifest.get(name)).get("path"))
        return as_dict(self._read(path))

    def rows(self) -> Iterator[Row]:
        snapshot = as_dict(self.document("projection_state").get("snapshot"))
        entries = [*_entries(snapshot), *self._chunked("projection_state")]
        state = self.document("runtime_state")
        about = as_dict(state.get("session_metadata"))
        # A fork, or a session that goes on with one of version 2, starts with bare copies.
        is_copy = bool(state.get("import_provenance") or about.get("parent_session_id"))
        yield from _entry_rows(entries, skip_imported=is_copy and not about.get("external_import"))
        ended = [e for e in map(as_dict, entries) if "summaryLength" in as_dict(e.get("details"))]
        if ended and (summary := self._summary()):
            last, name = ended[-1], f"{ended[-1].get('id')}:summary"
            fields = {"id": name, "createdAt": last.get("updatedAt"), "text": summary}
            yield row(name, fields | {"type": "summary"})
        session = as_dict(snapshot.get("session"))
        spent = {"tokens": session.get("tokenUsage"), "createdAt": session.get("createdAt")}
        yield row("tokens", spent | {"type": "tokens", "model": about.get("active_model")})

    def _summary(self) -> str | None:
        """It is only in what the model is sent, and only until the next compaction."""
        inline = as_list(as_dict(self.document("checkpoint").get("context")).get("messages"))
        listed = map(as_dict, inline + self._chunked("checkpoint"))
        messages = (as_dict(item.get("message")) for item in listed)
        texts = (text_of(m.get("content")) for m in messages if m.get("role") == "user")
        return next((found[1].strip() for found in map(SUMMARY.search, texts) if found), None)

    def _chunked(self, name: str) -> list[object]:
        digests = as_list(as_dict(self._manifest.get(name)).get("chunks"))
        paths = (self._folder / "chunks" / f"{_name(digest)}.json" for digest in digests)
        return [item for path in paths for item in as_list(self._read(path))]

    def _read(self, path: Path) -> object:
        try:
            return whole(path)
        except FileNotFoundError as error:
            detail = f"the store lacks {path.relative_to(self._folder)}"
            raise damaged(self._folder / CURRENT, Reason.CORRUPT_STORE, detail) from error


def journal_rows(path: Path) -> Iterator[Row]:
    """Its other records are the runtime's own, and repeat the entries."""
    entries: list[object] = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if (record := load(line)) is None:
                if line.strip() and line.endswith(b"\n"):  # Vibe too drops half a last line.
                    yield Row(f"line {number}", line.strip())
                continue
            payload = as_dict(record.get("payload"))
            entries += _entries(as_dict(payload.get("snapshot")))
            for step in map(as_dict, as_list(payload.get("delta"))):
                entries += [step["entry"]] if "entry" in step else as_list(step.get("entries"))
    yield from _entry_rows(entries, skip_imported=True)


def _entries(snapshot: Json) -> list[object]:
    return as_list(as_dict(snapshot.get("history")).get("entries"))


def _entry_rows(entries: Iterable[object], *, skip_imported: bool) -> Iterator[Row]:
    listed = (item if isinstance(item, dict) else {"content": item} for item in entries)
    latest = {as_text(entry.get("id")) or f"#{n}": entry for n, entry in enumerate(listed)}
    scheduled = {e.get("turnId") for e in latest.values() if _is_loop(e)}
    for name, entry in latest.items():
        if not (skip_imported and name.startswith("imported-")):
            by_loop = as_text(entry.get("turnId")) in scheduled or None
            yield row(name, entry | {"id": name, "scheduled": by_loop})


def _is_loop(entry: Json) -> bool:
    fired = as_dict(entry.get("detail")).get("kind") == "scheduled_loop_fired"
    return fired and bool(as_text(entry.get("turnId")))


def _name(value: object) -> str:
    """A file's name, which cannot lead out of its folder."""
    return Path(text_of(value)).name or "missing"
