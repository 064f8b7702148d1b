"""`stats`, `standup` and `digest`: the history from above."""

from typing import Annotated

import typer
from msgspec.structs import astuple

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
    wrapped,
)
from recalld.core.invocation import working_folder
from recalld.core.text import counted, printable
from recalld.service import digest, history, overview
from recalld.service.overview import Injected, Stats, Tokens
from recalld.service.standup import Standup, read_standup

app = typer.Typer()


def _periods(incomplete: str) -> list[str]:
    return [name for name in ("today", "yesterday", "week") if name.startswith(incomplete)]


Period = Annotated[
    str,
    typer.Argument(
        help="`today`, `yesterday`, `week` (the last seven days), a date, `FIRST..LAST`, …",
        autocompletion=_periods,
    ),
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="The first day, for a range.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="The last day. Default: today.")]


@app.command()
def stats(
    project: Project = None, everything: AllProjects = False, as_json: AsJson = False
) -> None:
    """Count sessions, messages and tokens, by agent and project."""
    check_scope(project, everything)
    found = connect(working_folder()).call(overview.read_stats, project, everything=everything)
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
    if found.weeks:
        _say_tokens("agent", [(s.name, s.tokens, s.injected) for s in found.tools])
        _say_tokens("model", [(model.name, model.tokens, None) for model in found.models])
        _say_tokens("project", [(s.name, s.tokens, s.injected) for s in found.projects])
        _say_tokens("week", [(str(w.week), w.tokens, w.injected) for w in found.weeks])
    injected = found.injected
    say(
        f"\nrecalld injected {counted(injected.blocks, 'block')}, about {injected.tokens:,} tokens."
    )
    if injected.unmeasured:
        say(f"Not measured, as no transcript holds them: {counted(injected.unmeasured, 'block')}.")


def _say_tokens(heading: str, rows: list[tuple[str | None, Tokens, Injected | None]]) -> None:
    say()
    say_table(
        (f"tokens by {heading}", "input", "output", "cache read", "cache write", "injected"),
        [
            (name, *(f"{count:,}" for count in astuple(spent)), injected and f"{injected.tokens:,}")
            for name, spent, injected in rows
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
    since: Since = None,
    until: Until = None,
    project: Project = None,
    everything: AllProjects = False,
    as_json: AsJson = False,
) -> None:
    """Tell what was done, decided, dropped and left open."""
    found = _gather(period, since, until, project, everything)
    if as_json:
        print_json(found)
    elif found.projects:
        say(f"{digest.days(found)}: {digest.totals(found)}")
        for line in digest.lines(found):
            typer.echo(_styled(line))
    else:
        say(digest.days(found))
        _say_none(project, everything, " in this period.")


@app.command("digest")
def write_digest(
    period: Period = "week",
    since: Since = None,
    until: Until = None,
    project: Project = None,
    everything: AllProjects = False,
    as_json: AsJson = False,
) -> None:
    """Write the week's work as Markdown."""
    written = digest.digest(_gather(period, since, until, project, everything))
    print_json(written) if as_json else say(written.markdown)


def _gather(
    period: str, since: str | None, until: str | None, project: str | None, everything: bool
) -> Standup:
    check_scope(project, everything)
    backend = connect(working_folder())
    return backend.call(read_standup, period, project, since, until, everything=everything)


def _say_none(project: str | None, everything: bool, otherwise: str) -> None:
    narrowed = connect(working_folder()).call(
        history.is_one_project, project, everything=everything
    )
    say("No sessions" + (" in this project. --all covers every one." if narrowed else otherwise))


def _styled(line: digest.Line) -> str:
    lead, text = _line(line.lead), _line(line.text)
    match line.kind:
        case "project":
            return "\n" + typer.style(f"== {lead}", bold=True)
        case "branch":
            return "\n" + typer.style(lead, bold=True) + f" ({text})" * bool(text)
        case "more":
            return wrapped(f"{lead} {text}", "  - ")
        case "state" | "item":
            ids = typer.style(f" ({_line(line.ids)})", dim=True) if line.ids else ""
            title = f"  {'- ' * (line.kind == 'item')}{lead}{ids}"
            return f"{title}\n{wrapped(text, '    ')}" if text else title
    return "\n" + wrapped(lead, "")


def _line(text: str) -> str:
    return " ".join(printable(text).split())
