"""`export` and `sql`: reading the store whole."""

import sys
from typing import Annotated

import msgspec
import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say_table
from recalld.service.export import export, run_sql

app = typer.Typer()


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
