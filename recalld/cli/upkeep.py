"""`rebuild`, `rescrub`, `export` and `sql`: the store as a whole."""

import sys
from typing import Annotated

import msgspec
import typer

from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.cli.forget import daemon_meanwhile
from recalld.cli.progress import progress
from recalld.core.instance import Instance
from recalld.core.text import counted

app = typer.Typer()


@app.command()
def rebuild(as_json: AsJson = False) -> None:
    """Make sessions, messages and the search index again from the log."""
    from recalld.consumers import projector
    from recalld.consumers.projections import reset_everything
    from recalld.daemon.access import database
    from recalld.episodes import writer as episodes

    with database(Instance()) as connection, progress("Rebuilding") as show:
        reset_everything(connection)  # If this command is cut short, the daemon finishes the job.
        total = projector.pending(connection)
        projector.drain(connection, lambda left: show(total - left, total))
        episodes.drain(connection)
    print_json({"records": total}) if as_json else say(f"Rebuilt from {counted(total, 'record')}.")


@app.command()
def rescrub(as_json: AsJson = False) -> None:
    """Apply the current redaction rules to what is already stored."""
    from recalld.daemon.access import require_hub
    from recalld.daemon.backup.rescrub import rescrub

    instance = Instance()
    require_hub(instance)
    with daemon_meanwhile(instance), progress("Scrubbing sources") as show:
        changed, left = rescrub(instance, show)
    if as_json:
        print_json({"changed": changed, "out_of_reach": left})
        return
    say(f"Redacted more in {counted(changed, 'record')}.")
    if changed:
        places = ", ".join(["the agents' own files", "earlier backups", *left])
        say(f"The old text is still in: {places}.")


@app.command()
def export(_as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False) -> None:
    """Print everything, one JSON object a line."""
    from recalld.daemon.access import database
    from recalld.service import export as exporting

    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        sys.stdout.buffer.writelines(Hub(instance).export())
        return
    with database(instance) as connection:
        sys.stdout.buffer.writelines(exporting.lines(connection))


@app.command()
def sql(query: str, as_json: AsJson = False) -> None:
    """Run one read-only SQL query."""
    from recalld.daemon.access import database
    from recalld.store import user_sql

    with database(Instance()) as connection:
        table = user_sql.query(connection, query)
    if as_json:
        print_json(msgspec.to_builtins(table, enc_hook=str))
    else:
        say_table(table.columns, table.rows)
