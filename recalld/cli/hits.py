"""Search results on the console, from the JSON that `search --json` prints."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
import typer

from recalld.cli.common import local_time, say, tell, trust_colour
from recalld.core.text import counted, one_line, printable

_SHOWN_LINES = 6


class _Hit(msgspec.Struct, frozen=True):
    """What is shown of a message or a note. Their own types would load numpy and psycopg."""

    type: str
    id: str
    kind: str
    at: datetime
    project: str | None
    tool: str | None
    machine: str
    session_id: str | None
    text: str
    highlights: list[tuple[int, int]]
    title: str | None = None
    subagent: str | None = None
    episode: str | None = None
    scope: str = ""
    trust_label: str = ""
    earned_by: str | None = None
    stale: bool = False
    trust_reason: str = ""


class _Answer(msgspec.Struct, frozen=True):
    results: list[_Hit]
    reason: str | None
    notices: list[str]


class _Episode(msgspec.Struct, frozen=True):
    id: str
    session_id: str
    tool: str
    project: str | None
    started_at: datetime
    title: str
    outcome: str
    commits: list[str]
    fate: str
    fate_reason: str
    superseded_by: str | None


class _EpisodeAnswer(msgspec.Struct, frozen=True):
    results: list[_Episode]
    notes: list[_Hit]
    commits: list[_Hit]
    reason: str | None
    notices: list[str]


def show_results(json: bytes, *, narrowed: bool) -> None:
    answer = msgspec.json.decode(json, type=_Answer)
    _show(answer.results, answer.reason, answer.notices, narrowed=narrowed)


def show_episodes(json: bytes, *, narrowed: bool) -> None:
    answer = msgspec.json.decode(json, type=_EpisodeAnswer)
    found: list[_Hit | _Episode] = [*answer.notes, *answer.commits, *answer.results]
    _show(found, answer.reason, answer.notices, narrowed=narrowed)


def _show(
    found: Sequence[_Hit | _Episode], reason: str | None, notices: list[str], *, narrowed: bool
) -> None:
    if reason:
        tell(f"Search is degraded: {reason}")
    for notice in notices:
        tell(notice)
    for hit in found:
        if isinstance(hit, _Episode):
            _show_episode(hit)
        else:
            (_show_note if hit.type == "note" else _show_message)(hit)
        say()
    if not found:
        say(
            "No results in this project. `--all` searches every one." if narrowed else "No results."
        )


def _show_episode(episode: _Episode) -> None:
    heading = f"{local_time(episode.started_at)}  {episode.project or '-'}  {episode.title}"
    origin = f"episode {episode.id[:12]}  {episode.tool}  session {episode.session_id}"
    typer.secho(_line(heading), bold=True)
    typer.secho(_line(origin), dim=True)
    for line in filter(str.strip, printable(episode.outcome).split("\n")):
        typer.echo(f"    {line}")
    facts = [f"{episode.fate.replace('_', ' ')}: {episode.fate_reason}"]
    if episode.commits:
        facts.append(f"commits: {' '.join(episode.commits)}")
    if episode.superseded_by:
        facts.append(f"an earlier attempt: see episode {episode.superseded_by[:12]}")
    for fact in facts:
        typer.secho(f"    {_line(fact)}", dim=True)


def _show_message(hit: _Hit) -> None:
    kind = f"{hit.kind} of a subagent" if hit.subagent else hit.kind
    heading = f"{local_time(hit.at)}  {hit.project or '-'}  {one_line(hit.title or '', 60)}"
    origin = f"{kind} {hit.id[:12]}  {hit.tool} on {hit.machine}"
    origin += f"  session {hit.session_id}" if hit.session_id else ""
    origin += f"  episode {hit.episode[:12]}" if hit.episode else ""
    typer.secho(_line(heading), bold=True)
    typer.secho(_line(origin), dim=True)
    _show_text(hit)


def _show_note(hit: _Hit) -> None:
    heading = f"{local_time(hit.at)}  {hit.project or hit.scope}  {hit.kind} note {hit.id[:12]}"
    colour = trust_colour(hit.earned_by, stale=hit.stale)
    typer.secho(_line(heading), bold=True)
    typer.secho(_line(f"{hit.trust_label}: {hit.trust_reason}"), fg=colour)
    _show_text(hit, whole=True)


def _show_text(hit: _Hit, *, whole: bool = False) -> None:
    lines = [line for line in _highlighted(hit).split("\n") if line.strip()]
    count = len(lines) if whole else _SHOWN_LINES
    marked = [number for number, line in enumerate(lines) if "\x1b" in line]
    first = max(min(marked[0] - 1 if marked else 0, len(lines) - count), 0)
    for line in lines[first : first + count]:
        typer.echo(f"    {line}")
    if len(lines) > count:
        typer.secho(f"    … and {counted(len(lines) - count, 'more line')}", dim=True)


def _highlighted(hit: _Hit) -> str:
    """Each piece is made printable by itself, so the only escape sequences are ours."""
    pieces, at = [], 0
    for start, end in hit.highlights:
        lines = printable(hit.text[start:end]).split("\n")
        pieces.append(printable(hit.text[at:start]))
        pieces.append("\n".join(typer.style(line, fg="yellow", bold=True) for line in lines))
        at = end
    return "".join([*pieces, printable(hit.text[at:])])


def _line(text: str) -> str:
    return printable(text).replace("\n", " ").rstrip()
