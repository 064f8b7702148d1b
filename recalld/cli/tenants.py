"""`tenants`: named groups of projects, whose notes reach no others."""

from pathlib import Path
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.service import tenants

app = typer.Typer()
commands = typer.Typer(help="Group projects, such as an employer's, to share notes among them.")
app.add_typer(commands, name="tenants")

Projects = Annotated[
    list[str] | None,
    typer.Argument(metavar="PROJECT", help="Names or folders. Default: this folder's."),
]


@commands.callback(invoke_without_command=True)
def _by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_tenants(as_json)


@commands.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants and their projects."""
    _show(connect().call(tenants.list_tenants), as_json)


@commands.command()
def add(name: str, projects: Projects = None, as_json: AsJson = False) -> None:
    """Put projects in the tenant NAME, which is made if it is new."""
    _show(connect().call(tenants.assign_tenant, projects or [], name, Path.cwd()), as_json)


@commands.command()
def remove(projects: Projects = None, as_json: AsJson = False) -> None:
    """Take projects out of their tenant. Its notes stay, and no longer reach them."""
    _show(connect().call(tenants.assign_tenant, projects or [], None, Path.cwd()), as_json)


def _show(found: tenants.Tenants, as_json: bool) -> None:
    if as_json:
        print_json(found)
    elif found.tenants:
        say_table(("tenant", "projects"), [(t.name, ", ".join(t.projects)) for t in found.tenants])
    else:
        say("No tenants. `recalld tenants add NAME` puts this folder's project in one.")
