"""`backup`, `restore` and `backups`."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from recalld.cli.common import AsJson, Yes, local_time, print_json, say, say_table, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.daemon.backup import archive, manual, restores

app = typer.Typer()
group = typer.Typer(help="List the backups, or replace recalld's own with a fresh one.")
app.add_typer(group, name="backups")

File = Annotated[Path, typer.Argument(help="The backup's file.")]


@app.command()
def backup(file: File, as_json: AsJson = False) -> None:
    """Write everything to one checked file. Keep it private: it has your history and key."""
    manifest = manual.back_up(Instance(), file)
    size = file.stat().st_size
    rows = {table.name: table.rows for table in manifest.contents.tables}
    if as_json:
        print_json({"path": str(file.resolve()), "bytes": size, "rows": rows})
    else:
        say(f"Backed up {_summary(rows)} to {file} ({size / 1e6:.1f} MB).")


@app.command()
def restore(file: File, yes: Yes = False, as_json: AsJson = False) -> None:
    """Replace the database with a backup. Transcripts still on disk come back too."""
    instance = Instance()
    if not yes:
        with archive.read(file) as (manifest, _):
            question = f"Replace the database with the backup of {local_time(manifest.created_at)}?"
        if not (sys.stdin.isatty() and typer.confirm(question, err=True)):
            raise RecalldError("Nothing was changed. Add --yes to replace the database.")
    restored = restores.restore(instance, file, tell)
    if as_json:
        print_json(restored)
        return
    say(f"Restored {_summary(restored.rows)} from {local_time(restored.created_at)}.")
    if restored.previous:
        say(f"What was there before is in {restored.previous}.")
    say("`recalld sync` brings back everything newer that still has a file.")


@group.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_backups(as_json)


@group.command("list")
def list_backups(as_json: AsJson = False) -> None:
    """List the backups that recalld knows of."""
    files = {str(path): path.stat() for path in manual.kept(Instance())}
    rows = sorted((datetime.fromtimestamp(s.st_mtime, UTC), s.st_size, p) for p, s in files.items())
    if as_json:
        print_json({"backups": [{"path": p, "bytes": size, "at": at} for at, size, p in rows]})
    elif rows:
        say_table(("made", "MB", "file"), [(at, f"{size / 1e6:.1f}", p) for at, size, p in rows])
    else:
        say("No backups yet. `recalld backup FILE` makes one.")


@group.command("replace")
def replace_backups(as_json: AsJson = False) -> None:
    """Make a fresh backup, then delete the older ones that recalld made by itself."""
    fresh, before = manual.replace_all(Instance())
    left = [str(path) for path in before if path.exists()]
    if as_json:
        print_json({"path": str(fresh), "removed": len(before) - len(left), "left": left})
        return
    say(f"Wrote {fresh}, and removed {counted(len(before) - len(left), 'older backup')}.")
    for path in left:
        say(f"  {path} is yours to delete.")


def _summary(rows: dict[str, int]) -> str:
    return f"{rows.get('sessions', 0):,} sessions and {rows.get('messages', 0):,} messages"
