"""`connect` and `disconnect`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from recalld.cli.common import AsJson, print_json, say, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.daemon.control import is_running
from recalld.daemon.install.agents import NAMES, Rewired, installed, rewire

app = typer.Typer()

Agents = Annotated[
    list[str] | None,
    typer.Argument(help=f"{', '.join(NAMES)}. Default: all that are installed."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]


@app.command()
def connect(agents: Agents = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Add recalld's hooks and MCP server to agents' user settings."""
    instance = Instance()
    if not (names := agents or installed(instance)):
        raise RecalldError("No agent was found. Name one, as in `recalld connect claude-code`.")
    results = rewire(instance, names, connecting=True, dry_run=dry_run)
    print_json({"agents": results}) if as_json else show_changes(
        results, connecting=True, dry_run=dry_run
    )
    if not (dry_run or is_running(instance)):
        tell("The daemon is not running, so hooks inject nothing yet. `recalld start` starts it.")
    exit_on_errors(results)


@app.command()
def disconnect(agents: Agents = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove what `connect` added. Capture goes on."""
    instance = Instance()
    results = rewire(instance, agents or installed(instance), connecting=False, dry_run=dry_run)
    if as_json:
        print_json({"agents": results})
    elif results:
        show_changes(results, connecting=False, dry_run=dry_run)
    else:
        say("No agent was found, so there is nothing to disconnect.")
    exit_on_errors(results)


def show_changes(results: Sequence[Rewired], *, connecting: bool, dry_run: bool) -> None:
    state = "connected" if connecting else "disconnected"
    for result in results:
        if result.error:
            continue
        if not result.changed:
            say(f"{result.agent} is {state} already.")
        elif dry_run:
            say(f"{result.agent} would be {state} by:\n{result.diff}")
        else:
            say(f"{result.agent} is {state}, from its next session: {', '.join(result.changed)}")
        if result.advice:
            say(f"  {result.advice}")


def exit_on_errors(results: Sequence[Rewired]) -> None:
    if errors := [f"recalld: {r.agent}: {r.error}" for r in results if r.error]:
        tell("\n".join(errors))
        raise typer.Exit(2)
