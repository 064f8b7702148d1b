"""`forget`, `rescrub` and `rebuild`: changing what is stored."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Yes,
    check_scope,
    local_time,
    print_json,
    progress,
    say,
    tell,
)
from recalld.cli.notes import as_author
from recalld.cli.sync import capture_everything
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.periods import parse_period
from recalld.core.text import counted, one_line
from recalld.daemon import control
from recalld.daemon.backup.rescrub import rescrub
from recalld.daemon.reconcile import checks
from recalld.service import authors
from recalld.service.forget import Forgotten, check_target, erase
from recalld.service.rebuild import rebuild_projections

app = typer.Typer()
_PATHS_SHOWN = 10


@app.command()
def forget(
    target: Annotated[
        str | None, typer.Argument(metavar="ID", help="A note, a message or a session.")
    ] = None,
    matching: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="All that holds this text. `-` reads standard input."),
    ] = None,
    project: Annotated[
        str | None,
        typer.Option(
            "--project", "-p", help="A project's sessions and notes, or where --before looks."
        ),
    ] = None,
    before: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The sessions that ended before this day. Notes stay."),
    ] = None,
    everything: AllProjects = False,
    versions: Annotated[
        bool, typer.Option("--versions", help="With a note, all its earlier versions too.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the preview.")] = False,
    replace_backups: Annotated[
        bool, typer.Option("--replace-backups", help="Renew the backups even if nothing matches.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase something for good, after a preview."""
    instance = Instance()
    authors.require_person_at_console(instance, "erase")
    if matching == "-":
        matching = sys.stdin.read().rstrip("\r\n")
    check_scope(project, everything)
    end = None if before is None else parse_period(before, datetime.now().astimezone()).start
    check_target(target, matching, project, end, everything=everything)
    backend = as_author()
    with daemon_meanwhile(instance):
        capture_everything(instance)  # What is still on its way would arrive afterwards.
        if dry_run or not yes:
            report, matched = backend.call(
                erase, target, matching, project, end, everything=everything, versions=versions
            )
            if matched or checks.has_old_database(instance):
                if end:
                    names = ", ".join(report.projects) or "no project"
                    tell(f"Sessions that ended before {local_time(end)}, in {names}.")
                _show_preview(report)
                if not (dry_run or (yes := _agrees("Erase this for good?"))):
                    raise RecalldError("Nothing was erased. Add --yes to erase this.")
        if (yes or replace_backups) and not dry_run:
            report, matched = backend.call(
                erase,
                target,
                matching,
                project,
                end,
                everything=everything,
                versions=versions,
                yes=yes,
                replace_backups=replace_backups,
            )
        if yes and not dry_run:
            report.out_of_reach.other.extend(checks.follow_erasure(instance, matching))
    print_json(report) if as_json else _show(report, matched=matched)


def _show_preview(preview: Forgotten) -> None:
    tell(f"To erase: {_extent(preview)}.")
    for sample in preview.samples:
        tell(f"  {sample.kind}: {one_line(sample.text, 90)}")
    for old in preview.versions_left:
        tell(f"An earlier version stays, without --versions: {one_line(old.text, 90)}")


@contextmanager
def daemon_meanwhile(instance: Instance) -> Iterator[None]:
    """The queue's files can be cleared only while it runs. It is left as it was found."""
    was_running = control.is_running(instance)
    try:
        control.start(instance, tell)
        yield
    finally:
        if not was_running:
            control.stop(instance)


def _agrees(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def _extent(report: Forgotten) -> str:
    notes, messages = counted(len(report.notes), "note"), counted(report.messages, "message")
    sessions = f"{counted(report.sessions, 'session')}, " if report.sessions else ""
    return f"{sessions}{notes} and {messages}, in {counted(report.records, 'record')}"


def _show(report: Forgotten, *, matched: bool) -> None:
    files, left = report.out_of_reach.files, report.out_of_reach
    places = [f"the agent's own file {path}" for path in files[:_PATHS_SHOWN]]
    if len(files) > _PATHS_SHOWN:
        places.append(f"{len(files) - _PATHS_SHOWN:,} more of the agents' files (see --json)")
    places += [*(f"the backup {path}" for path in left.backups), *left.other]
    places += [f"the earlier version {old.id[:12]}" for old in report.versions_left]
    if matched:
        say(f"{'Erased' if report.erased else 'Would erase'} {_extent(report)}.")
        places.append("any export, and any copy of an older backup")
    else:
        say("No note or message matches.")
    if places:
        say("\n  ".join(["Out of reach:", *places]))


@app.command()
def rebuild(as_json: AsJson = False) -> None:
    """Make sessions, messages and the search index again from the log."""
    with progress("Rebuilding") as show:
        total = connect().call(rebuild_projections, show)
    print_json({"records": total}) if as_json else say(f"Rebuilt from {counted(total, 'record')}.")


@app.command("rescrub")
def scrub_again(as_json: AsJson = False) -> None:
    """Apply the current redaction rules to what is already stored."""
    instance = Instance()
    control.require_hub(instance)
    with daemon_meanwhile(instance), progress("Scrubbing sources") as show:
        changed, left = rescrub(instance, show)
    if as_json:
        print_json({"changed": changed, "out_of_reach": left})
        return
    say(f"Redacted more in {counted(changed, 'record')}.")
    if changed:
        places = ", ".join(["the agents' own files", "earlier backups", *left])
        say(f"The old text is still in: {places}.")
