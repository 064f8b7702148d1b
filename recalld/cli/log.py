"""`log`: what capture has been doing."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.service import capture

app = typer.Typer()


@app.command()
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000)] = 30,
    failures: Annotated[bool, typer.Option("--failures", help="Leave out what went well.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show recent captures, failures and repairs."""
    found = connect().call(capture.read_log, limit, failures=failures)
    if as_json:
        print_json(found)
    elif found.events:
        rows = [(e.at, e.event, e.tool, f"{e.count:,}", e.detail) for e in reversed(found.events)]
        say_table(("time", "event", "tool", "count", "detail"), rows)
    else:
        say("Nothing has failed." if failures else "Nothing has been captured yet.")
