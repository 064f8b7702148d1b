"""`recalld brief`."""

from typing import Annotated

import typer

from recalld.api.hooks.payloads import call_for, from_top
from recalld.backend import connect
from recalld.briefs.calls import Brief
from recalld.cli.common import AsJson, Project, print_json, say, say_table, tell
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.core.text import counted
from recalld.daemon import control
from recalld.service.briefs import ask_brief

app = typer.Typer()


@app.command()
def brief(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="PROMPT", help="Default: a session's start.")
    ] = None,
    command: Annotated[str | None, typer.Option(help="Before this shell command runs.")] = None,
    error: Annotated[
        str | None, typer.Option(help="After --command has failed with this output.")
    ] = None,
    file: Annotated[list[str] | None, typer.Option(help="Before this file is edited.")] = None,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Preview what a hook would put in front of the agent, and why. Nothing is recorded."""
    if not control.serving(Instance()):
        tell("The daemon is not running, so hooks inject nothing. `recalld start` starts it.")
    files = list(from_top(file or [], working_folder(), local=True))
    call = call_for(" ".join(words) if words else None, command, files, error=error)
    found = connect(working_folder()).call(ask_brief, call, project)
    print_json(found) if as_json else _show(found)


def _show(found: Brief) -> None:
    if found.items:
        say(f"{found.text}\n")
        rows = [(item.id[:12], item.kind or item.type, item.why) for item in found.items]
        say_table(("id", "what", "why"), rows)
    elif not found.left_out:
        say("Nothing is relevant, so nothing would be injected.")
    if found.refused:
        say("\nThe call would be refused, with that as the reason.")
    if found.left_out:
        say(f"\n{counted(found.left_out, 'item')} did not fit. See [briefs] in config.toml.")
    for notice in found.notices:
        tell(notice)
