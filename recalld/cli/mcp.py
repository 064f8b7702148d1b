"""`mcp`: the server that agents start."""

import typer

from recalld.api.mcp import stdio
from recalld.core.instance import Instance

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Serve MCP on standard input and output, for the project of the agent's folder."""
    stdio.serve(Instance())
