"""`run`, `start`, `stop` and `status`."""

import os
from typing import Annotated

import typer

from recalld.cli.common import AsJson, print_json, say, tell
from recalld.core.instance import Instance, Status
from recalld.core.logs import without_passwords
from recalld.core.settings import ROLES, ROLES_VARIABLE
from recalld.core.text import time_left
from recalld.daemon import control
from recalld.daemon.processes import DAEMON, environment_of, python

app = typer.Typer()


@app.command()
def run(
    role: Annotated[
        list[str] | None,
        typer.Option(help="Run only producers, consumers or api. May be repeated."),
    ] = None,
) -> None:
    """Run the daemon in the foreground, until it is interrupted."""
    instance = Instance()
    environment = environment_of(instance)
    if role:
        roles = {name.strip() for names in role for name in names.split(",")}
        control.check_roles(instance, roles)
        environment[ROLES_VARIABLE] = ",".join(name for name in ROLES if name in roles)
    command = python(DAEMON)
    os.execve(command[0], command, environment)


@app.command()
def start(as_json: AsJson = False) -> None:
    """Start the daemon in the background, and return when it is ready."""
    started = control.start(Instance(), tell)
    if as_json:
        print_json(started)
    else:
        say(f"recalld is running (pid {started.pids['daemon']}). `recalld stop` ends it.")


@app.command()
def stop(as_json: AsJson = False) -> None:
    """Stop the daemon and its servers, and return when all of it has ended."""
    instance = Instance()
    control.stop(instance)
    if as_json:
        print_json(control.status(instance))
    else:
        say("recalld is stopped.")


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the daemon's processes and addresses. Exits 1 if it is not running."""
    current = control.status(Instance())
    if as_json:
        print_json(current)
    else:
        _describe(current)
    raise typer.Exit(0 if current.running else 1)


def _describe(current: Status) -> None:
    alive = ", ".join(f"{name} {pid}" for name, pid in current.pids.items() if pid)
    if current.ready:
        say("recalld is running.")
    elif current.running:
        say(f"recalld is running, but not all of it is up. See {current.home}/logs.")
    else:
        say("recalld is not running. `recalld start` starts it.")
    for label, value in (
        ("home", current.home),
        ("joined", current.hub and f"{current.hub} as {current.machine}, at {current.hub_url}"),
        ("roles", ", ".join(current.roles) if current.roles != ROLES else None),
        ("processes", alive),
        ("database", current.database_url),
        ("nats", current.nats_url),
        ("api", current.api_url),
        ("hub", None if current.hub else current.hub_url),
        ("metrics", current.metrics_url),
        ("embedding", (left := current.embedding_seconds_left) and time_left(left)),
    ):
        if value:
            say(f"  {label:<10} {without_passwords(value)}")
