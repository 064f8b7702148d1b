"""`stats`, `standup` and `digest`: the history from above."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.candidates import show_figures
from recalld.cli.common import AllProjects, AsJson, Project, local_time, print_json, say, say_table
from recalld.core.instance import Instance
from recalld.core.text import counted, printable

if TYPE_CHECKING:
    from recalld.service.overview import Standup, Stats, Tokens, Work

app = typer.Typer()

_WIDER = " in this project. --all covers every one."


def _periods(incomplete: str) -> list[str]:
    return [name for name in ("today", "yesterday", "week") if name.startswith(incomplete)]


Period = Annotated[
    str,
    typer.Argument(
        help="`today`, `yesterday`, `week` (the last seven days), `last week`, a date, …",
        autocompletion=_periods,
    ),
]


@app.command()
def stats(
    project: Project = None, everything: AllProjects = False, as_json: AsJson = False
) -> None:
    """Count sessions, messages and tokens, by agent and project."""
    from recalld.daemon.access import database
    from recalld.history import projects
    from recalld.service import overview

    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        scope, hub = None if everything else ".", Hub.scoped(instance, project, everything)
        found = hub.get("/v1/stats", overview.Stats, project=project)
    else:
        with database(instance) as connection:
            scope = projects.scope(connection, project, everything=everything, folder=Path.cwd())
            found = overview.stats(connection, [scope] if scope else None)
    if as_json:
        print_json(found)
        return
    if found.first_at and found.last_at:
        _say_history(found, f"from {local_time(found.first_at)} to {local_time(found.last_at)}")
    else:
        say("No sessions" + (_WIDER if scope else " yet."))
    _say_memory(found)


def _say_history(found: Stats, span: str) -> None:
    say(f"{counted(found.sessions, 'session')} and {counted(found.messages, 'message')}, {span}")
    say(", ".join(f"{kind} {count:,}" for kind, count in found.kinds.items()))
    for heading, shares in (("agent", found.tools), ("project", found.projects)):
        say()
        rows = [
            (s.name, f"{s.sessions:,}", f"{s.messages:,}", f"{s.prompts:,}", s.last_at)
            for s in shares
        ]
        say_table((heading, "sessions", "messages", "prompts", "last used"), rows)
    if found.models:
        _say_tokens("agent", [(share.name, share.tokens) for share in found.tools])
        _say_tokens("model", [(model.name, model.tokens) for model in found.models])
        _say_tokens("project", [(share.name, share.tokens) for share in found.projects])
        _say_tokens("week", [(str(week.week), week.tokens) for week in found.weeks])


def _say_tokens(heading: str, rows: list[tuple[str | None, Tokens]]) -> None:
    say()
    say_table(
        (f"tokens by {heading}", "input", "output", "cache read", "cache write"),
        [
            (name, f"{t.input:,}", f"{t.output:,}", f"{t.cache_read:,}", f"{t.cache_write:,}")
            for name, t in rows
        ],
    )


def _say_memory(found: Stats) -> None:
    distilled = found.distillation
    delivered, other = distilled.repeats_delivered, distilled.repeats_undelivered
    if found.notes:
        say()
        rows = [(u.origin, u.written, u.read, u.reads, u.helpful, u.unhelpful) for u in found.notes]
        say_table(("notes from", "written", "ever read", "reads", "helpful", "unhelpful"), rows)
    if found.notes or delivered + other:
        parts = f" ({delivered:,} after the note was delivered, {other:,} with no known delivery)"
        say(f"\nRepeat corrections: {delivered + other:,}" + parts * bool(delivered + other))
    if distilled.proposed:
        say()
        show_figures(distilled)
        say(f"Accepted {distilled.accepted:,}, rejected {distilled.rejected:,}.")


@app.command()
def standup(
    period: Period = "today",
    project: Project = None,
    everything: AllProjects = False,
    as_json: AsJson = False,
) -> None:
    """Tell what was worked on, by project."""
    from recalld.service.digest import days

    found, narrowed = _gather(period, project, everything)
    if as_json:
        print_json(found)
        return
    say(days(found))
    for group in found.projects:
        typer.secho("\n" + _line(group.project or "No project"), bold=True)
        for work in group.sessions:
            _say_work(work)
    if not found.projects:
        say("No sessions" + (_WIDER if narrowed else " in this period."))


@app.command()
def digest(
    period: Period = "week",
    project: Project = None,
    everything: AllProjects = False,
    as_json: AsJson = False,
) -> None:
    """Write the week's work as Markdown."""
    from recalld.service.digest import digest

    written = digest(_gather(period, project, everything)[0])
    print_json(written) if as_json else say(written.markdown)


def _gather(period: str, project: str | None, everything: bool) -> tuple[Standup, bool]:
    from recalld.daemon.access import database
    from recalld.history import projects
    from recalld.service import overview

    span = overview.read_period(period, datetime.now(UTC))
    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        hub = Hub.scoped(instance, project, everything)
        return hub.get(
            "/v1/standup", overview.Standup, period=period, project=project
        ), not everything
    with database(instance) as connection:
        scope = projects.scope(connection, project, everything=everything, folder=Path.cwd())
        return overview.standup(connection, [scope] if scope else None, span), scope is not None


def _say_work(work: Work) -> None:
    from recalld.service.digest import some_of

    facts = [work.tool, work.branch, counted(work.prompts, "prompt"), f"session {work.session_id}"]
    say(f"  {local_time(work.first_at)}  {work.title}")
    typer.secho("    " + _line(", ".join(filter(None, facts))), dim=True)
    for label, text in (
        ("resumed with", work.resumed_with),
        ("edited", some_of(work.edited)),
        ("last reply", work.last_reply),
    ):
        if text:
            say(f"    {label}: {_line(text)}")


def _line(text: str) -> str:
    return " ".join(printable(text).split())
