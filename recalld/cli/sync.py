"""`sync`. It starts the daemon before its own slow imports, so that the two overlap."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.common import AsJson, ShowProgress, print_json, progress, say, tell
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.daemon import control
from recalld.daemon.processes import LEAN_VARIABLES

if TYPE_CHECKING:
    from recalld.health.reports import Health

app = typer.Typer()


def capture_everything(instance: Instance) -> "Health":
    def load() -> "Callable[[Instance, ShowProgress], Health]":
        from recalld.daemon.reconcile import checks

        return checks.sync

    control.start(instance, tell, meanwhile=load)
    with progress("Capturing records") as show:
        return load()(instance, show)


@app.command()
def sync(
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Wait for those too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Start the daemon if need be, and return once nothing is pending or missing."""
    os.environ.update(LEAN_VARIABLES | dict(os.environ))
    instance = Instance()
    report = capture_everything(instance)
    if embeddings:
        from recalld.daemon.reconcile import checks

        with progress("Embedding messages") as show:
            checks.embed(instance, show)
        report = capture_everything(instance)
    print_json(report) if as_json else _say(report)


@app.command(hidden=True)
def first_run() -> None:
    """What `make run` does: capture the history, report, and say what to do next."""
    report = capture_everything(Instance())
    _say(report)
    program = Path(sys.argv[0])
    if program.is_relative_to(working_folder()):
        program = program.relative_to(working_folder())
    name = "recalld" if shutil.which("recalld") == sys.argv[0] else shlex.quote(str(program))
    steps = [
        ('search "some words" --all', "search every session"),
        ("health", "check that nothing is missing"),
        ("stop", "stop the daemon"),
    ]
    if not report.records.total:
        steps.insert(0, ("demo", "see it work on bundled samples"))
    say("\nThe daemon goes on capturing in the background. No agent's settings were changed.\n")
    for command, purpose in steps:
        say(f"  {name} {command:<28}# {purpose}")


def _say(report: "Health") -> None:
    from recalld.cli.report import say_health

    say_health(report)
