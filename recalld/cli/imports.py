"""`import`, `export` and `sql`: taking in another memory, and reading the store whole."""

import sys
from typing import Annotated

import msgspec
import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, progress, say, say_table, tell
from recalld.core.invocation import working_folder
from recalld.core.text import counted
from recalld.importers.report import ImportReport
from recalld.service.export import export, run_sql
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
        backend = connect(working_folder(), show_progress=show)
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


@app.command("export")
def print_all(_as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False) -> None:
    """Print everything, one JSON object a line."""
    sys.stdout.buffer.writelines(connect().call(export))


@app.command()
def sql(query: str, as_json: AsJson = False) -> None:
    """Run one read-only SQL query."""
    table = connect().call(run_sql, query)
    if as_json:
        print_json(msgspec.to_builtins(table, enc_hook=str))
    else:
        say_table(table.columns, table.rows)
