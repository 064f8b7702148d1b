"""`resume`: carrying a session on."""

import os
from typing import Annotated

import typer

from recalld.backend import connect, resumption
from recalld.cli.common import print_json, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder

app = typer.Typer()


@app.command()
def resume(
    session: Annotated[
        str | None, typer.Argument(metavar="[SESSION]", help="Default: this project's latest.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option("--in", metavar="AGENT", help="Hand the work to another agent.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Prepare all, start nothing, and print the command.")
    ] = False,
) -> None:
    """Carry a session on, even if its transcript has gone, or in another agent."""
    here = working_folder()
    ready = resumption.prepare(
        Instance(), connect(here), here, session, agent, to_start=not as_json
    )
    for line in (*ready.notices, *ready.obstacles):
        tell(line)
    if as_json:
        print_json(ready)
        return
    folder = ready.folder or str(here)
    tell(f"Carrying on {ready.session_id} in {folder}: {ready.title}")
    try:
        os.chdir(folder)
        os.execvpe(
            ready.command[0], ready.command, os.environ | ready.environment | {"PWD": folder}
        )
    except OSError as error:
        raise RecalldError(f"`{ready.command[0]}` cannot be started: {error}") from error
