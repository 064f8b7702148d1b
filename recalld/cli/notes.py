"""Writing notes, reading them, and standing up for them."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from recalld.backend import Backend, connect, several_calls
from recalld.cli.common import AllProjects, AsJson, Project, check_scope, print_json, say, tell
from recalld.cli.note_display import show_note, show_saved, show_story, tell_notices
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.notes.drafts import Draft
from recalld.notes.views import Note
from recalld.service import authors, notes

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="A note's id, or a unique prefix of it.")]
Scope = Annotated[str, typer.Option(help="global, tenant, project or session.")]
Anchors = Annotated[
    list[str] | None,
    typer.Option(help="dep:NAME, file:PATH or symbol:PATH:NAME. May be repeated."),
]
Supersedes = Annotated[str | None, typer.Option(metavar="ID", help="The note that this replaces.")]
Pin = Annotated[bool, typer.Option("--pin", help="Start every session with it.")]
Confirm = Annotated[bool, typer.Option("--confirm", help="Sign it off at once.")]
Session = Annotated[str | None, typer.Option(help="The session that it comes from, or is for.")]
_MOST_INPUT = 1 << 20


def as_author(session: str | None = None) -> Backend:
    """For a command that writes: it tells which agent runs it, if it is not a person who does."""
    author = authors.console_author(Instance(), session)
    return connect(working_folder(), agent=author.tool, session=author.session_id)


@app.command("notes")
def list_notes(
    project: Project = None,
    everything: AllProjects = False,
    kind: Annotated[list[str] | None, typer.Option(help="Only this kind. May be repeated.")] = None,
    tier: Annotated[int | None, typer.Option(min=1, max=3, help="Only this tier.")] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Only those that are stale.")] = False,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Those that were superseded, instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the current notes, with their trust checked against this checkout now."""
    check_scope(project, everything)
    found = connect(working_folder()).call(
        notes.list_notes,
        project,
        everything=everything,
        kinds=kind or (),
        tier=tier,
        stale=stale or None,
        superseded=superseded,
    )
    if as_json:
        print_json(found)
        return
    for note in found.notes:
        show_note(note)
    if not found.notes:
        say("No notes. `recalld remember TEXT` writes one.")


@app.command()
def why(id: Id, as_json: AsJson = False) -> None:
    """Tell who wrote a note, how it earned its trust, and all that happened to it."""
    story = connect(working_folder()).call(notes.why, id)
    print_json(story) if as_json else show_story(story)


@app.command()
def confirm(id: Id, as_json: AsJson = False) -> None:
    """Sign a note off: you have read it, and it is true."""
    _show(as_author().call(notes.confirm_note, id), as_json, vouched=True)


@app.command()
def verify(
    id: Id,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="Run once, here.")],
    as_json: AsJson = False,
) -> None:
    """Confirm a note by a command that passes. Exits 1 if it fails."""
    backend = as_author()
    with several_calls():
        basis = backend.call(notes.begin_verification, id)
        code = run_check(command)
        note = backend.call(notes.end_verification, basis, shlex.join(command), code)
    _show(note, as_json, vouched=not code)
    if code:
        raise typer.Exit(1)


def run_check(command: Sequence[str]) -> int:
    """With no shell. Its output goes to standard error, so that standard output is the answer."""
    try:
        return subprocess.run(command, stdout=sys.stderr, check=False).returncode
    except OSError as error:
        raise RecalldError(
            f"Cannot run {command[0]!r}: {error.strerror}. The note is as it was."
        ) from error


@app.command()
def pin(id: Id, as_json: AsJson = False) -> None:
    """Keep a note in tier 1, which every session starts with."""
    _show(as_author().call(notes.pin_note, id, pinned=True), as_json)


@app.command()
def unpin(id: Id, as_json: AsJson = False) -> None:
    """Let use and age decide a note's tier again."""
    _show(as_author().call(notes.pin_note, id, pinned=False), as_json)


def _show(note: Note, as_json: bool, *, vouched: bool = False) -> None:
    if vouched and note.stale:
        tell("That is on record, but the note stays stale until its anchors hold. Supersede it?")
    print_json(note) if as_json else show_note(note)


@app.command()
def remember(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="`-` reads standard input.")],
    kind: Annotated[
        str, typer.Option(help="lesson, fact, decision, research, state, summary or correction.")
    ] = "fact",
    scope: Scope = "project",
    anchor: Anchors = None,
    supersedes: Supersedes = None,
    pin: Pin = False,
    confirm: Confirm = False,
    project: Project = None,
    session: Session = None,
    as_json: AsJson = False,
) -> None:
    """Write a note in this folder's project."""
    text = " ".join(words)
    if text == "-":
        text = sys.stdin.buffer.read(_MOST_INPUT).decode(errors="replace")
    draft = Draft(text, kind, scope, anchor or (), supersedes, pin, confirm)
    _save(draft, project, session, as_json)


@app.command()
def correct(
    wrong: Annotated[str, typer.Option(help="What the agent believed or did.")],
    right: Annotated[str, typer.Option(help="What is right.")],
    severity: Annotated[str, typer.Option(help="critical, high or normal.")] = "normal",
    trigger: Annotated[
        list[str] | None,
        typer.Option(help="Words in a prompt or a command that call it up. May be repeated."),
    ] = None,
    refuse: Annotated[
        bool, typer.Option("--refuse", help="Once confirmed, refuse commands with a trigger.")
    ] = False,
    scope: Scope = "project",
    anchor: Anchors = None,
    supersedes: Supersedes = None,
    pin: Pin = False,
    confirm: Confirm = False,
    project: Project = None,
    session: Session = None,
    as_json: AsJson = False,
) -> None:
    """Write down a mistake and what is right. It outranks all else on its subject."""
    draft = Draft(
        scope=scope,
        anchors=anchor or (),
        supersedes=supersedes,
        pin=pin,
        confirm=confirm,
        wrong=wrong,
        right=right,
        severity=severity,
        triggers=trigger or (),
        refuse=refuse,
    )
    _save(draft, project, session, as_json)


def _save(draft: Draft, project: str | None, session: str | None, as_json: bool) -> None:
    draft.check()  # A note that is too long is not sent anywhere.
    saved = as_author(session).call(notes.save_note, draft, project)
    tell_notices(saved)
    print_json(saved) if as_json else show_saved(saved)
