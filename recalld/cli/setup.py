"""`setup`: the whole first run."""

import sys
from typing import Annotated

import msgspec
import typer

from recalld.cli.common import AsJson, print_json, say, tell
from recalld.cli.connect import exit_on_errors, show_changes
from recalld.cli.judge_offer import offer_judge
from recalld.cli.report import say_health
from recalld.cli.service import describe
from recalld.cli.sync import capture_everything
from recalld.core.instance import Instance
from recalld.daemon.install import agents
from recalld.daemon.install.service import install

app = typer.Typer()


@app.command()
def setup(
    yes: Annotated[bool, typer.Option("--yes", help="Connect the agents without asking.")] = False,
    service: Annotated[bool, typer.Option(help="Start recalld at each login.")] = True,
    as_json: AsJson = False,
) -> None:
    """The whole first run: install the service, capture the history and connect agents."""
    instance = Instance()
    installed = install(instance, tell) if service else None
    if installed and not as_json:
        describe(installed)
    report = capture_everything(instance)
    found = agents.installed(instance)
    agreed = [name for name in found if yes or _agrees_to_connect(name)]
    results = agents.rewire(instance, agreed, connecting=True, dry_run=False)
    offer_judge(instance, lambda question: not yes and _agrees(question, usually=False))
    left = [name for name in found if name not in agreed]
    dealt_with = {f"recalld connect {name}" for name in found}
    notices = [notice for notice in report.notices if notice.fix not in dealt_with]
    report = msgspec.structs.replace(report, notices=notices)
    if as_json:
        print_json({"service": installed, "agents": results, "unconnected": left, "health": report})
    else:
        show_changes(results, connecting=True, dry_run=False)
        if left:
            say(f"Not connected, so they get no memory yet: `recalld connect {' '.join(left)}`.")
        elif not found:
            say("No agent was found. Once there is one, `recalld connect` gives it this memory.")
        say()
        say_health(report)
    exit_on_errors(results)


def _agrees_to_connect(name: str) -> bool:
    shown = agents.display_name(name)
    return _agrees(f"Add recalld's hooks and MCP server to the settings of {shown}?", usually=True)


def _agrees(question: str, *, usually: bool) -> bool:
    """An answer may be piped in. With none, nothing is changed."""
    try:
        return typer.confirm(question, default=usually and sys.stdin.isatty(), err=True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        tell("")
        return False
