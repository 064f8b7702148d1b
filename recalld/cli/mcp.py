"""`mcp`: the server that agents start."""

import typer

from recalld.api.mcp import stdio, stdio_tools
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Serve MCP on standard input and output, for the project of the agent's folder."""
    try:
        folder = stdio_tools.named_folder(Instance()).absolute()
    except FileNotFoundError:
        raise RecalldError("The current folder was deleted, so it names no project.") from None
    stdio.serve(str(folder))
