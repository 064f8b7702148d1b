"""`stats`, `standup` and `digest`: the history from above."""

from pathlib import Path
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.candidates import show_figures
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Project,
    check_scope,
    local_time,
    print_json,
    say,
    say_table,
)
from recalld.core.text import counted, printable
from recalld.service import history, overview
from recalld.service.digest import days, digest, some_of
from recalld.service.overview import Standup, Stats, Tokens, Work

app = typer.Typer()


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
    check_scope(project, everything)
    found = connect(Path.cwd()).call(overview.read_stats, project, everything=everything)
    if as_json:
        print_json(found)
        return
    if found.first_at and found.last_at:
        _say_history(found, f"from {local_time(found.first_at)} to {local_time(found.last_at)}")
    else:
        _say_none(project, everything, " yet.")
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
    found = _gather(period, project, everything)
    if as_json:
        print_json(found)
        return
    say(days(found))
    for group in found.projects:
        typer.secho("\n" + _line(group.project or "No project"), bold=True)
        for work in group.sessions:
            _say_work(work)
    if not found.projects:
        _say_none(project, everything, " in this period.")


@app.command("digest")
def write_digest(
    period: Period = "week",
    project: Project = None,
    everything: AllProjects = False,
    as_json: AsJson = False,
) -> None:
    """Write the week's work as Markdown."""
    written = digest(_gather(period, project, everything))
    print_json(written) if as_json else say(written.markdown)


def _gather(period: str, project: str | None, everything: bool) -> Standup:
    check_scope(project, everything)
    return connect(Path.cwd()).call(overview.read_standup, period, project, everything=everything)


def _say_none(project: str | None, everything: bool, otherwise: str) -> None:
    narrowed = connect(Path.cwd()).call(history.is_one_project, project, everything=everything)
    say("No sessions" + (" in this project. --all covers every one." if narrowed else otherwise))


def _say_work(work: Work) -> None:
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
