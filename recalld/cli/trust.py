"""`confirm`, `verify`, `pin` and `unpin`: standing up for a note."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.common import AsJson, print_json, tell
from recalld.cli.note_display import show_note
from recalld.cli.notes import Id, joined_hub
from recalld.core.instance import Instance

if TYPE_CHECKING:
    from recalld.notes.callers import NoteWriter
    from recalld.notes.views import Note
    from recalld.store.connection import Connection

app = typer.Typer()


@app.command()
def confirm(id: Id, as_json: AsJson = False) -> None:
    """Sign a note off: you have read it, and it is true."""
    from recalld.notes import actions

    if hub := joined_hub(person_to="sign a note off"):
        note = hub.act(id, "confirm")
    else:
        with _acting(person_to="sign a note off") as (connection, writer):
            note = actions.confirm(connection, writer, id)
    _show(note, as_json, vouched=True)


@app.command()
def verify(
    id: Id,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Run once, here.")],
    as_json: AsJson = False,
) -> None:
    """Confirm a note by a command that passes. Exits 1 if it fails."""
    from recalld.notes import actions

    if hub := joined_hub(person_to="verify a note"):
        note, exit_code = hub.verify(id, command)
    else:
        with _acting(person_to="verify a note") as (connection, writer):
            note, exit_code = actions.verify(connection, writer, id, command)
    _show(note, as_json, vouched=not exit_code)
    if exit_code:
        raise typer.Exit(1)


@app.command()
def pin(id: Id, as_json: AsJson = False) -> None:
    """Keep a note in tier 1, which every session starts with."""
    _show(_pin(id, pinned=True), as_json)


@app.command()
def unpin(id: Id, as_json: AsJson = False) -> None:
    """Let use and age decide a note's tier again."""
    _show(_pin(id, pinned=False), as_json)


def _pin(id: str, *, pinned: bool) -> Note:
    from recalld.notes import actions

    if hub := joined_hub():
        return hub.act(id, "pin", pinned=pinned)
    with _acting() as (connection, writer):
        return actions.pin(connection, writer, id, pinned=pinned)


@contextmanager
def _acting(person_to: str | None = None) -> Iterator[tuple[Connection, NoteWriter]]:
    from recalld.daemon.access import database
    from recalld.notes import callers
    from recalld.service import authors

    instance = Instance()
    author = authors.console_author(instance)
    if person_to:
        callers.require_person(author, person_to)
    with database(instance) as connection:
        yield connection, authors.writer(instance, connection, author, Path.cwd())


def _show(note: Note, as_json: bool, *, vouched: bool = False) -> None:
    if vouched and note.stale:
        tell("That is on record, but the note stays stale until its anchors hold. Supersede it?")
    print_json(note) if as_json else show_note(note)
