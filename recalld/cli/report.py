"""The health report, for a person."""

from collections.abc import Sequence

import typer

from recalld.cli.common import say, say_table
from recalld.core.text import counted, printable, time_left
from recalld.health.accounts import Completeness, Coverage
from recalld.health.problems import Problem
from recalld.health.reports import Health

COVERAGE_HEADINGS = ("coverage", "stored", "pending", "dead", "missing", "sessions", "subagents")


def coverage_cells(coverage: Coverage) -> list[str]:
    records = coverage.records
    counts = (records.stored, records.pending, records.dead, records.missing)
    return [
        _share(coverage),
        *(f"{count:,}" for count in counts),
        _of(coverage.sessions),
        _of(coverage.subagents),
    ]


def _share(coverage: Coverage) -> str:
    """Rounded down, so that only everything is 100%."""
    records = coverage.records
    if not records.total:
        return "-"
    tenths = 1000 * (records.stored + records.erased) // records.total
    lost = f", {coverage.lost_sources:,} lost" if coverage.lost_sources else ""
    return f"{tenths / 10:g}%{lost}"


def _of(part: Completeness) -> str:
    return f"{part.complete:,}/{part.total:,}"


def say_health(health: Health) -> None:
    records = health.records
    if health.ok:
        unread = any(notice.code == "unread_agent" for notice in health.notices)
        whole = records.stored == records.total and not unread
        headline = "Everything is captured" if whole else "Capture is healthy"
        stored = (
            f"{counted(records.stored, 'record')} in {counted(health.sessions.total, 'session')}"
        )
        typer.secho(f"{headline}: {stored}.", fg="green", bold=True)
    else:
        typer.secho(f"Capture has {counted(len(health.problems), 'problem')}.", fg="red", bold=True)
    if records.total or health.lost_sources:
        say()
        rows = [[tool, *coverage_cells(covered)] for tool, covered in health.tools.items()]
        if len(rows) > 1:
            rows.append(["all", *coverage_cells(health)])
        say_table(("tool", *COVERAGE_HEADINGS), rows)
        say()
        day = health.last_24h
        say(f"Last 24 hours: {counted(day.ok, 'record')} stored, {counted(day.errors, 'error')}.")
    if (vectors := health.embeddings) and vectors.total:
        done = f"{vectors.embedded:,} of {counted(vectors.total, 'message')}"
        left = f"; {time_left(vectors.seconds_left)}" if vectors.seconds_left else ""
        say(f"Embedded: {done}, with {vectors.model}{left}.")
    if gathered := sum(place.total - place.missing for place in health.repositories):
        places = counted(len(health.repositories), "place")
        capped = " Older commits are left out." * any(p.capped for p in health.repositories)
        say(f"Git and GitHub: {counted(gathered, 'item')} from {places}.{capped}")
    if health.recall and (injections := health.recall.injections).offered:
        states = ("delivered", "pending", "missing", "unverifiable")
        parts = [f"{n:,} {s}" for s in states if (n := getattr(injections, s)) or s == "delivered"]
        say(f"Recall: {counted(injections.offered, 'injection')} offered, {', '.join(parts)}.")
    if asides := _asides(health):
        say(f"On purpose: {', '.join(asides)}.")
    say_findings(health.notices, health.problems)


def say_findings(notices: Sequence[Problem], problems: Sequence[Problem]) -> None:
    for label, colour, items in (("note", "yellow", notices), ("problem", "red", problems)):
        for item in items:
            typer.echo(f"\n{typer.style(label, fg=colour)}: {printable(item.message)}")
            if item.fix:
                say(f"  run: {item.fix}")


def _asides(health: Health) -> list[str]:
    counts = (
        (health.redactions, "secret", "redacted"),
        (health.trimmed, "long record", "trimmed"),
        (health.excluded_sources, "source", "excluded"),
        (health.excluded_records, "record", "excluded"),
        (health.records.erased, "record", "erased"),
    )
    return [f"{counted(count, noun)} {verb}" for count, noun, verb in counts if count]
