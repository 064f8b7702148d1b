"""`recent` and `show`: reading sessions."""

import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

import typer

from recalld.backend import connect
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Project,
    check_scope,
    local_time,
    page,
    print_json,
    say,
    tell,
    wrapped,
)
from recalld.core.errors import RecalldError
from recalld.core.invocation import working_folder
from recalld.core.text import counted, printable
from recalld.episodes.views import Episode
from recalld.history.sessions import Message
from recalld.service import history, markdown
from recalld.service.history import Commit, Summary, Transcript

app = typer.Typer()

Offset = Annotated[int, typer.Option(min=0, max=10**9, help="How many to skip.")]

_COLOURS = {"prompt": "cyan", "reply": "green", "summary": "yellow"}
_FOLDED_LINES, _FOLDED_CHARACTERS = 12, 1500
_RECENT_EPISODES = 5


@app.command()
def recent(
    project: Project = None,
    everything: AllProjects = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many.")] = 20,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the latest sessions, and what came of them."""
    check_scope(project, everything)
    backend = connect(working_folder())
    found = backend.call(history.recent, project, limit, offset, everything=everything)
    if as_json:
        print_json(found)
    elif found.sessions:
        typer.echo("\n\n".join("\n".join(_summary(session)) for session in found.sessions))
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
    session: Annotated[
        str, typer.Argument(help="The id of a session, an episode or a commit, or its start.")
    ],
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, max=10**9, help="How many messages.")
    ] = None,
    offset: Offset = 0,
    around: Annotated[
        str | None, typer.Option(metavar="ID", help="Start just before this message.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not fold long tool output.")] = False,
    tools: Annotated[
        bool, typer.Option(help="With --no-tools, only the prompts and the replies.")
    ] = True,
    outline: Annotated[bool, typer.Option("--outline", help="Only the episodes.")] = False,
    form: Annotated[
        Literal["text", "markdown"], typer.Option("--format", help="Markdown is for sharing.")
    ] = "text",
    pager: Annotated[bool, typer.Option(help="At a terminal, use $PAGER.")] = True,
    as_json: AsJson = False,
) -> None:
    """Show a session, an episode or a commit."""
    if around is not None and offset:
        raise RecalldError("Give either --around or --offset, not both.")
    if form == "markdown" and (as_json or outline):
        raise RecalldError("--format markdown goes with neither --json nor --outline.")
    limit = 1 if outline else limit
    opened = connect(working_folder()).call(
        history.transcript, session, limit, offset, around, tools=tools
    )
    paged = pager and sys.stdout.isatty()
    if as_json:
        print_json(opened.transcript or opened.commit)
    elif opened.transcript and form == "markdown":
        say(markdown.document(opened.transcript, full=full))
    elif opened.transcript:
        messages = () if outline else _messages(opened.transcript, full)
        _print([*_outline(opened.transcript), *messages], paged=paged)
    elif form == "markdown":
        raise RecalldError("That is a commit. Give one of the episodes that `show` lists for it.")
    elif opened.commit:
        _print(_commit(opened.commit), paged=paged)


def _summary(session: Summary) -> Iterator[str]:
    facts = (session.session_id, session.tool, session.project, session.branch)
    yield typer.style(_line(session.title or "Untitled"), bold=True)
    yield typer.style(
        _line("  ".join([local_time(session.ended_at), *filter(None, facts)])), dim=True
    )
    if (earlier := len(session.episodes) - _RECENT_EPISODES) > 0:
        yield f"  … {counted(earlier, 'earlier episode')}"
    for episode in session.episodes[-_RECENT_EPISODES:]:
        if len(session.episodes) > 1 or episode.unfinished:
            yield (
                _line(f"  {episode.id[:8]}  {episode.title}") + " (unfinished)" * episode.unfinished
            )
    if session.outcome:
        yield wrapped(session.outcome, "  ")


def _print(blocks: Iterable[str], *, paged: bool) -> None:
    if paged:
        page("\n".join(blocks) + "\n")
    else:
        for block in blocks:
            typer.echo(block)


def _outline(transcript: Transcript) -> Iterator[str]:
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
    for episode in () if transcript.offset else transcript.episodes:
        yield from _episode(episode, f"from #{transcript.starts.get(episode.id, 0)}")


def _episode(episode: Episode, place: str) -> Iterator[str]:
    facts = f"episode {episode.id[:12]}  {local_time(episode.started_at)}  {place}"
    yield "\n" + typer.style(_line(episode.title), bold=True) + " (unfinished)" * episode.unfinished
    yield typer.style(_line(f"  {facts}"), dim=True)
    if episode.outcome:
        yield wrapped(episode.outcome, "  ")
    fate = f"{episode.fate.replace('_', ' ')}: {episode.fate_reason}"
    for label, value in (
        ("files", markdown.some_of(episode.files)),
        ("commits", markdown.some_of(episode.commits)),
        ("opened", markdown.some_of(episode.pull_requests)),
        ("fate", fate * bool(episode.files)),
    ):
        if value:
            yield wrapped(value, f"  {label:<8} ")


def _commit(commit: Commit) -> Iterator[str]:
    yield typer.style(_line(f"commit {commit.commit}"), bold=True)
    yield f"project  {_line(commit.project)}\ntime     {local_time(commit.at)}"
    if commit.files:
        yield wrapped(markdown.some_of(commit.files), "files    ")
    yield "\n" + _indented(printable(commit.text))
    yield f"\n{commit.evidence or 'No session was found for it.'}"
    for episode in commit.episodes:
        yield from _episode(episode, f"session {episode.session_id}")


def _messages(transcript: Transcript, full: bool) -> Iterator[str]:
    opening = {transcript.starts.get(episode.id): episode for episode in transcript.episodes}
    for place, message in enumerate(transcript.messages, transcript.offset):
        if place in opening and len(opening) > 1:
            yield "\n" + typer.style(f"== {_line(opening[place].title)}", bold=True)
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
    yield _indented(shown)
    if hidden := len(text) - len(shown):
        yield typer.style(f"  … {counted(hidden, 'more character')}: --full shows them", dim=True)


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.split("\n"))


def _line(text: str) -> str:
    return printable(text).replace("\n", " ")
