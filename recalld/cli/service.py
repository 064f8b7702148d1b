"""`service install`, `service uninstall` and `service status`."""

import typer

from recalld.cli.common import AsJson, print_json, say, tell
from recalld.core.instance import Instance
from recalld.daemon.install import service
from recalld.daemon.install.service import ServiceStatus

app = typer.Typer()
service_app = typer.Typer(help="Run the daemon under systemd or launchd.", no_args_is_help=True)
app.add_typer(service_app, name="service")


@service_app.command()
def install(as_json: AsJson = False) -> None:
    """Start the daemon now, at each login and after a crash."""
    _show(service.install(Instance(), tell), as_json)


@service_app.command()
def uninstall(as_json: AsJson = False) -> None:
    """Stop the daemon and remove the service. Your data stays."""
    after = service.uninstall(Instance())
    if as_json:
        print_json(after)
    else:
        say("No service is installed now. Your data stays.")


@service_app.command()
def status(as_json: AsJson = False) -> None:
    """Show the service's state. Exits 1 unless it is installed and the daemon runs."""
    current = service.status(Instance())
    _show(current, as_json)
    raise typer.Exit(0 if current.installed and current.running else 1)


def _show(current: ServiceStatus, as_json: bool) -> None:
    if as_json:
        print_json(current)
    else:
        describe(current)


def describe(current: ServiceStatus) -> None:
    if current.installed:
        say(f"The service is installed: {current.path}")
    else:
        say("No service is installed. `recalld service install` adds one.")
    if current.installed and not current.available:
        say(
            f"No service manager ({current.manager}) is running for this user, so nothing will"
            " start recalld at login or after a crash. Use `recalld start` then."
        )
    if current.active:
        say(f"The daemon is running under {current.manager}.")
    elif current.running:
        say(f"The daemon is running in the background, not under {current.manager}.")
    else:
        say("The daemon is not running. `recalld start` starts it.")
