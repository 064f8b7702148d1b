"""claude-mem's SQLite store, read-only. Its columns vary by version, so none is required."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from recalld.agents import sqlite
from recalld.agents.base import BusyError, UnreadableError
from recalld.agents.values import moment
from recalld.core.errors import RecalldError
from recalld.importers.items import Found, FoundNote, ProjectHint, Skipped
from recalld.importers.long_texts import fitted
from recalld.notes.drafts import Draft

FILE_NAME = "claude-mem.db"

Row = dict[str, str]

_PAGE = 500
_OWN_PROJECT = "observer-sessions"
_KINDS = {"decision": "decision", "bugfix": "lesson", "discovery": "research"}
_SUMMARY_PARTS = {
    "investigated": "Investigated",
    "learned": "Learned",
    "completed": "Completed",
    "next_steps": "Next steps",
    "notes": "Notes",
}
_LISTS = {
    "files_read": "Files read",
    "files_modified": "Files modified",
    "files_edited": "Files modified",
    "concepts": "Concepts",
}


def default_path(user_home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_MEM_DATA_DIR") or user_home / ".claude-mem") / FILE_NAME


def read(path: Path, redact: Callable[[str], str]) -> Iterator[Found]:
    try:
        yield from _read(path, redact)
    except BusyError as error:
        raise RecalldError(f"claude-mem is writing to {path}. Run this again.") from error
    except UnreadableError as error:
        raise RecalldError(f"{path} cannot be read as claude-mem's store: {error}") from error


def _read(path: Path, redact: Callable[[str], str]) -> Iterator[Found]:
    with sqlite.opened(path) as store:
        if not store.columns("session_summaries"):
            store.require("observations")
        has_prompts = store.columns("user_prompts")
        prompts = store.one("SELECT count(*) FROM user_prompts") if has_prompts else 0
    sessions = {_memory_session(row): row for row in _rows(path, "sdk_sessions")}
    for table, compose in (("observations", _observation), ("session_summaries", _summary)):
        for row in _rows(path, table):
            where = f"{path}: {table} {row['rowid']}"
            session = sessions.get(_memory_session(row), {}) if _memory_session(row) else {}
            project = row.get("project") or session.get("project") or None
            kind, title, parts = compose(row)
            if project == _OWN_PROJECT:
                yield Skipped(where, "from claude-mem's own observer sessions")
                continue
            if not (title or any(parts)):
                yield Skipped(where, "the row holds no text")
                continue
            parts += (
                f"{label}: {', '.join(items)}"
                for column, label in _LISTS.items()
                if (items := _items(row.get(column, "")))
            )
            dated = moment(row.get("created_at_epoch")) or moment(row.get("created_at"))
            draft = Draft(kind=kind, dated=dated, source=f"claude-mem {table} {row['rowid']}")
            agent_session = session.get("content_session_id") or session.get("claude_session_id")
            note = FoundNote(where, draft, ProjectHint(project, session_id=agent_session or None))
            body = "\n".join(dict.fromkeys(filter(None, parts)))
            yield from fitted(note, redact(title) if body else "", redact(body or title))
    if prompts:
        yield Skipped(f"{path}: user_prompts", "a prompt, which is not a note", count=prompts)


def _rows(path: Path, table: str) -> Iterator[Row]:
    """A page at a time, so that claude-mem is never locked out for long."""
    last = -(2**63)
    while True:
        with sqlite.opened(path) as store:
            columns = sorted(filter(str.isidentifier, store.columns(table)))
            names = "".join(f', "{column}"' for column in columns)
            query = f"SELECT rowid{names} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_PAGE}"
            page = store.all(query, last) if columns else []
        if not page:
            return
        last = page[-1][0]
        for values in page:
            texts = (sqlite.text(value).strip() for value in values)
            yield dict(zip(("rowid", *columns), texts, strict=True))


def _memory_session(row: Row) -> str:
    return row.get("memory_session_id") or row.get("sdk_session_id") or ""


def _observation(row: Row) -> tuple[str, str, list[str]]:
    parts = [row.get(column, "") for column in ("subtitle", "narrative", "text")]
    parts += (f"- {fact}" for fact in _items(row.get("facts", "")))
    return _KINDS.get(row.get("type", ""), "fact"), row.get("title", ""), parts


def _summary(row: Row) -> tuple[str, str, list[str]]:
    parts = [f"{label}: {row[key]}" for key, label in _SUMMARY_PARTS.items() if row.get(key)]
    return "summary", row.get("request", ""), parts


def _items(column: str) -> list[str]:
    """A JSON array, or else the column as it is."""
    try:
        value = json.loads(column)
    except (ValueError, RecursionError):
        value = column
    items = value if isinstance(value, list) else [value]
    return [text for item in items if item is not None and (text := str(item).strip())]
