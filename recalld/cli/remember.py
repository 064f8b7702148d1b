"""`remember` and `correct`: writing notes."""

import sys
from typing import Annotated

import typer

from recalld.cli.common import AsJson, Project, print_json, tell
from recalld.cli.note_display import show_saved
from recalld.cli.notes import as_author
from recalld.notes.drafts import Draft
from recalld.service import notes

app = typer.Typer()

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
    for notice in saved.notices:
        tell(notice)
    print_json(saved) if as_json else show_saved(saved)
