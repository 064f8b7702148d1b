"""`forget`: erasing for good."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from recalld.cli.capture import capture_everything
from recalld.cli.common import AsJson, Yes, print_json, say, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.text import counted, one_line

if TYPE_CHECKING:
    from recalld.service.forget import Forgotten

app = typer.Typer()
_PATHS_SHOWN = 10


@app.command()
def forget(
    target: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A note, a message or a session.")
    ] = None,
    matching: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="All that holds this text. `-` reads standard input."),
    ] = None,
    project: Annotated[
        str | None, typer.Option("--project", "-p", help="A project's sessions and notes.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the preview.")] = False,
    replace_backups: Annotated[
        bool, typer.Option("--replace-backups", help="Renew the backups even if nothing matches.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase something for good, after a preview."""
    from recalld.daemon import access
    from recalld.notes.callers import require_person
    from recalld.service import authors
    from recalld.service import forget as forgetting

    instance = Instance()
    if not instance.membership:
        access.require_hub(instance)
    require_person(authors.console_author(instance), "erase")
    if matching == "-":
        matching = sys.stdin.read().rstrip("\r\n")
    forgetting.check_target(target, matching, project)
    asked = _Asked(target, matching, project, dry_run, yes)
    with daemon_meanwhile(instance):
        capture_everything(instance)  # What is still on its way would arrive afterwards.
        if instance.membership:
            report, matched = _through_hub(instance, asked)
        else:
            report, matched = _here(instance, asked, replace_backups=replace_backups)
    print_json(report) if as_json else _show(report, matched=matched)


class _Asked(NamedTuple):
    id: str | None
    matching: str | None
    project: str | None
    dry_run: bool
    yes: bool

    def goes_ahead(self, preview: Forgotten) -> bool:
        tell(f"To erase: {_extent(preview)}.")
        for sample in preview.samples:
            tell(f"  {sample.kind}: {one_line(sample.text, 90)}")
        if not (self.dry_run or self.yes or _agrees("Erase this for good?")):
            raise RecalldError("Nothing was erased. Add --yes to erase this.")
        return not self.dry_run


def _here(instance: Instance, asked: _Asked, *, replace_backups: bool) -> tuple[Forgotten, bool]:
    """The report, and whether anything matched."""
    from recalld.daemon import access
    from recalld.daemon.backup import backups
    from recalld.service import forget as forgetting

    with access.database(instance) as connection:
        plan = forgetting.plan(connection, asked.id, asked.matching, asked.project, Path.cwd())
        report = forgetting.preview(instance, connection, plan)
        if plan.ids and asked.goes_ahead(report):
            report = forgetting.forget(instance, connection, plan)
        if replace_backups and not asked.dry_run:
            forgetting.outdate_backups(instance)
        if not asked.dry_run:
            left = backups.replace_outdated(instance, connection, always=replace_backups)
            report.out_of_reach.other.extend(left)
        kept = backups.kept(instance, connection) if plan.ids else []
    report.out_of_reach.backups.extend(str(path) for path in kept if not backups.is_own(path))
    return report, bool(plan.ids)


def _through_hub(instance: Instance, asked: _Asked) -> tuple[Forgotten, bool]:
    from recalld.backend.http import Hub
    from recalld.daemon.member import handover, remote_checks

    forget = partial(Hub(instance, Path.cwd()).forget, asked.id, asked.matching, asked.project)
    report = forget(yes=False)
    matched = bool(report.notes or report.messages or report.records)
    if (matched or asked.yes or handover.has_history(instance)) and asked.goes_ahead(report):
        report = forget(yes=True)
        report.out_of_reach.other.extend(
            remote_checks.erase_from_old_database(instance, asked.matching)
        )
        capture_everything(instance)  # It blanks this machine's journal, and renews its briefs.
    return report, matched or report.erased


@contextmanager
def daemon_meanwhile(instance: Instance) -> Iterator[None]:
    """The queue's files can be cleared only while it runs. It is left as it was found."""
    from recalld.daemon import control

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
    return f"{notes} and {messages}, in {counted(report.records, 'record')}"


def _show(report: Forgotten, *, matched: bool) -> None:
    files, left = report.out_of_reach.files, report.out_of_reach
    places = [f"the agent's own file {path}" for path in files[:_PATHS_SHOWN]]
    if len(files) > _PATHS_SHOWN:
        places.append(f"{len(files) - _PATHS_SHOWN:,} more of the agents' files (see --json)")
    places += [*(f"the backup {path}" for path in left.backups), *left.other]
    if matched:
        say(f"{'Erased' if report.erased else 'Would erase'} {_extent(report)}.")
        places.append("any export, and any copy of an older backup")
    else:
        say("No note or message matches.")
    if places:
        say("\n  ".join(["Out of reach:", *places]))
