"""`setup`, `connect` and `disconnect`."""

import shutil
import sys
from collections.abc import Sequence
from typing import Annotated

import msgspec
import typer

from recalld.agents import MODULES
from recalld.cli.common import AsJson, print_json, say, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance

app = typer.Typer()

Agents = Annotated[
    list[str] | None,
    typer.Argument(
        help=f"{', '.join(sorted(MODULES.keys() - {'generic'}))}. Default: all that are installed."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")]


class Rewired(msgspec.Struct, frozen=True):
    agent: str
    changed: list[str] = []
    diff: str = ""
    advice: str = ""
    error: str | None = None


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", help="Connect the agents without asking.")] = False,
    service: Annotated[bool, typer.Option(help="Start recalld at each login.")] = True,
    as_json: AsJson = False,
) -> None:
    """The whole first run: install the service, capture the history, connect agents, report."""
    from recalld.cli.capture import capture_everything
    from recalld.cli.report import say_health
    from recalld.cli.service import describe
    from recalld.daemon.install.service import install

    instance = Instance()
    installed = install(instance, tell) if service else None
    if installed and not as_json:
        describe(installed)
    report = capture_everything(instance)
    found = _installed(instance)
    agreed = [name for name in found if yes or _agrees(name)]
    results = _rewire(instance, agreed, connecting=True, dry_run=False)
    left = [name for name in found if name not in agreed]
    dealt_with = {f"recalld connect {name}" for name in found}
    notices = [notice for notice in report.notices if notice.fix not in dealt_with]
    report = msgspec.structs.replace(report, notices=notices)
    if as_json:
        print_json({"service": installed, "agents": results, "unconnected": left, "health": report})
    else:
        _show(results, connecting=True, dry_run=False)
        if left:
            say(f"Not connected, so they get no memory yet: `recalld connect {' '.join(left)}`.")
        elif not found:
            say("No agent was found. Once there is one, `recalld connect` gives it this memory.")
        say()
        say_health(report)
    _finish(results)


@app.command()
def connect(agents: Agents = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Add recalld's hooks and MCP server to agents' user settings."""
    from recalld.daemon.control import is_running

    instance = Instance()
    if not (names := agents or _installed(instance)):
        raise RecalldError("No agent was found. Name one, as in `recalld connect claude-code`.")
    results = _rewire(instance, names, connecting=True, dry_run=dry_run)
    print_json({"agents": results}) if as_json else _show(results, connecting=True, dry_run=dry_run)
    if not (dry_run or is_running(instance)):
        tell("The daemon is not running, so hooks inject nothing yet. `recalld start` starts it.")
    _finish(results)


@app.command()
def disconnect(agents: Agents = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove what `connect` added. Capture goes on."""
    instance = Instance()
    results = _rewire(instance, agents or _installed(instance), connecting=False, dry_run=dry_run)
    if as_json:
        print_json({"agents": results})
    elif results:
        _show(results, connecting=False, dry_run=dry_run)
    else:
        say("No agent was found, so there is nothing to disconnect.")
    _finish(results)


def _installed(instance: Instance) -> list[str]:
    from recalld.agents.hooks import wirings
    from recalld.core.git.checkout import is_folder

    return [
        name
        for name, wiring in wirings().items()
        if is_folder(wiring.folder(instance.user_home, instance.environ))
        or shutil.which(wiring.program, path=instance.environ.get("PATH", ""))
    ]


def _agrees(name: str) -> bool:
    """An answer may be piped in. With none, nothing is changed."""
    from recalld.agents.registry import facts

    shown = facts(name).display_name
    question = f"Add recalld's hooks and MCP server to the settings of {shown}?"
    try:
        return typer.confirm(question, default=sys.stdin.isatty(), err=True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        tell("")
        return False


def _rewire(
    instance: Instance, names: Sequence[str], *, connecting: bool, dry_run: bool
) -> list[Rewired]:
    """One agent's trouble does not stop the others."""
    from recalld.agents.hooks import additions, launcher, settings_files, wirings
    from recalld.agents.hooks.contract import Hookup
    from recalld.api.sockets import hook_socket_path

    if unknown := [name for name in names if name not in wirings()]:
        raise RecalldError(f"There is no agent {unknown[0]!r}. There are: {', '.join(wirings())}.")
    if names and connecting and not dry_run:
        instance.check_owner()
        launcher.install(instance, hook_socket_path(instance.home))
    mcp, results = [sys.executable, "-P", "-m", "recalld", "mcp"], []
    for name in dict.fromkeys(names):
        wiring = wirings()[name]
        hookup = Hookup(launcher.command(instance, name), mcp, {"RECALLD_HOME": str(instance.home)})
        try:
            undo = wiring.edits(instance.user_home, instance.environ, None)
            edits = (
                wiring.edits(instance.user_home, instance.environ, hookup) if connecting else undo
            )
            changes = settings_files.plan(edits)
            if connecting and not dry_run:
                additions.connect(instance, name, edits, undo)
            elif not dry_run:
                additions.disconnect(instance, name, edits)
        except (RecalldError, OSError) as error:
            results.append(Rewired(name, error=str(error)))
        else:
            paths = [str(change.edit.path) for change in changes]
            diff = "\n".join(change.diff() for change in changes if dry_run)
            results.append(Rewired(name, paths, diff, wiring.advice if connecting else ""))
    return results


def _show(results: Sequence[Rewired], *, connecting: bool, dry_run: bool) -> None:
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


def _finish(results: Sequence[Rewired]) -> None:
    if errors := [f"recalld: {r.agent}: {r.error}" for r in results if r.error]:
        tell("\n".join(errors))
        raise typer.Exit(2)
