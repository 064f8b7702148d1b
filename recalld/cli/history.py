"""`recent` and `show`: reading sessions."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Project,
    check_scope,
    local_time,
    print_json,
    say,
    say_table,
    tell,
)
from recalld.core.errors import RecalldError
from recalld.core.text import counted, printable
from recalld.history.sessions import Message, Transcript
from recalld.service import history

app = typer.Typer()

Offset = Annotated[int, typer.Option(min=0, max=10**9, help="How many to skip.")]

_COLOURS = {"prompt": "cyan", "reply": "green", "summary": "yellow"}
_FOLDED_LINES, _FOLDED_CHARACTERS = 12, 1500


@app.command()
def recent(
    project: Project = None,
    everything: AllProjects = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many.")] = 20,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the latest sessions."""
    check_scope(project, everything)
    backend = connect(Path.cwd())
    found = backend.call(history.recent, project, limit, offset, everything=everything)
    if as_json:
        print_json(found)
    elif found.sessions:
        rows = [(s.ended_at, s.session_id, s.tool, s.project, s.title) for s in found.sessions]
        say_table(("ended", "session", "tool", "project", "title"), rows)
        if found.next_offset:
            tell(f"\nThere are more: --offset {found.next_offset}")
    elif offset:
        say("No more sessions.")
    elif backend.call(history.is_one_project, project, everything=everything):
        say("No sessions in this project. --all lists every one.")
    else:
        say("No sessions yet.")


@app.command()
def show(
    session: Annotated[str, typer.Argument(help="Its id, or a unique prefix.")],
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, max=10**9, help="How many messages.")
    ] = None,
    offset: Offset = 0,
    around: Annotated[
        str | None, typer.Option(metavar="ID", help="Start just before this message.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not fold long tool output.")] = False,
    pager: Annotated[bool, typer.Option(help="At a terminal, use $PAGER.")] = True,
    as_json: AsJson = False,
) -> None:
    """Show a session, with the command that resumes it."""
    if around is not None and offset:
        raise RecalldError("Give either --around or --offset, not both.")
    transcript = connect(Path.cwd()).call(history.transcript, session, limit, offset, around)
    if as_json:
        print_json(transcript)
    else:
        _print(_blocks(transcript, full), paged=pager and sys.stdout.isatty())


def _print(blocks: Iterable[str], *, paged: bool) -> None:
    if paged:
        import pydoc

        os.environ["LESS"] = os.environ.get("LESS", "-FX") + " -R"  # Let our colours through.
        pydoc.pager("\n".join(blocks) + "\n")
    else:
        for block in blocks:
            typer.echo(block)


def _blocks(transcript: Transcript, full: bool) -> Iterator[str]:
    """Stored text is made printable before it is styled, so the only escapes are ours."""
    yield typer.style(_line(transcript.title or "Untitled"), bold=True)
    for label, value in (
        ("session", f"{transcript.session_id} ({transcript.tool} on {transcript.machine})"),
        ("project", transcript.project),
        ("branch", transcript.branch),
        ("time", f"{local_time(transcript.started_at)} to {local_time(transcript.ended_at)}"),
        ("resume", transcript.resume),
    ):
        if value:
            yield f"{label:<8} {_line(value)}"
    for place, message in enumerate(transcript.messages, transcript.offset):
        yield "\n" + _heading(place, message, transcript.session_id)
        yield from _body(message, full)
    if transcript.next_offset:
        left = counted(transcript.total - transcript.next_offset, "more message")
        yield f"\n{left}: --offset {transcript.next_offset}"
    elif not transcript.messages:
        yield f"\nNothing at this offset. The session has {counted(transcript.total, 'message')}."


def _heading(place: int, message: Message, session_id: str) -> str:
    facts = [
        message.tool_name,
        f"exit {message.exit_code}" if message.exit_code else "failed" * message.failed,
        message.subagent and f"subagent {message.subagent}",
        f"from session {message.session_id}" if message.session_id != session_id else None,
        local_time(message.at),
        message.id[:12],
    ]
    kind = typer.style(f"#{place} {message.kind}", fg=_COLOURS.get(message.kind), bold=True)
    return f"{kind}  {typer.style(_line('  '.join(filter(None, facts))), dim=True)}"


def _body(message: Message, full: bool) -> Iterator[str]:
    """Indented, so that no text can pass for a heading. The conversation is never folded."""
    text = shown = printable(message.text).strip("\n")
    if not (full or message.kind in _COLOURS):
        shown = "\n".join(text[:_FOLDED_CHARACTERS].split("\n")[:_FOLDED_LINES])
    yield "\n".join(f"    {line}".rstrip() for line in shown.split("\n"))
    if hidden := len(text) - len(shown):
        yield typer.style(f"  … {counted(hidden, 'more character')}: --full shows them", dim=True)


def _line(text: str) -> str:
    return printable(text).replace("\n", " ")
