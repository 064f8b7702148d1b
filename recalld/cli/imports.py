"""`import`: taking in another memory, or an export."""

from pathlib import Path
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table, tell
from recalld.cli.progress import progress
from recalld.core.text import counted
from recalld.importers.report import ImportReport
from recalld.service.imports import import_files

app = typer.Typer()


@app.command("import")
def import_(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="[claude-mem|markdown|export] PATH",
            help="The kind may be left out. claude-mem needs no path, and `-` is standard input.",
        ),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what is new.")] = False,
    project: Annotated[
        str | None,
        typer.Option("--project", "-p", help="Put all of it in this project (a name or a folder)."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Import claude-mem's store, Markdown files or folders, or what `export` wrote.

    Notes come in redacted, unverified and in tier 3. Importing twice adds nothing.
    """
    with progress("Importing") as show:
        backend = connect(Path.cwd(), show_progress=show)
        report = backend.call(import_files, arguments, project, dry_run=dry_run)
    for notice in report.notices:
        tell(notice)
    print_json(report) if as_json else _show(report)
    if any(group.lost for group in report.skipped):
        raise typer.Exit(1)


def _show(report: ImportReport) -> None:
    if report.preview:
        say_table(
            ("kind", "project", "note"), [(n.kind, n.project, n.text) for n in report.preview]
        )
    amounts = {"note": report.notes, "session": report.sessions, "message": report.messages}
    new = ", ".join(counted(count, noun) for noun, count in amounts.items() if count)
    say(f"{'Would import' if report.dry_run else 'Imported'} {new or 'nothing'}.")
    for name, count in report.projects.items():
        say(f"  {name}: {counted(count, 'note')}")
    for group in report.skipped:
        say(f"{'Could not import' if group.lost else 'Skipped'} {group.count:,}: {group.reason}")
        for where in group.where if group.lost else ():
            say(f"  {where}")
