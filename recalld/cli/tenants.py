"""`tenants`: named groups of projects, whose notes reach no others."""

from pathlib import Path
from typing import Annotated

import typer

from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.core.errors import NotFoundError
from recalld.core.instance import Instance

app = typer.Typer()
commands = typer.Typer(help="Group projects, such as an employer's, to share notes among them.")
app.add_typer(commands, name="tenants")

Projects = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PROJECT]...", help="Names or folders. Default: this folder's."),
]


@commands.callback(invoke_without_command=True)
def _by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_tenants(as_json)


@commands.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants and their projects."""
    from recalld.daemon.access import database
    from recalld.history import directory

    with database(Instance()) as connection:
        found = directory.tenants(connection)
    if as_json:
        print_json({"tenants": found})
    elif found:
        say_table(("tenant", "projects"), [(t.name, ", ".join(t.projects)) for t in found])
    else:
        say("No tenants. `recalld tenants add NAME` puts this folder's project in one.")


@commands.command()
def add(name: str, projects: Projects = None, as_json: AsJson = False) -> None:
    """Put projects in the tenant NAME, which is made if it is new."""
    _assign(projects, name)
    list_tenants(as_json)


@commands.command()
def remove(projects: Projects = None, as_json: AsJson = False) -> None:
    """Take projects out of their tenant. Its notes stay, and no longer reach them."""
    _assign(projects, None)
    list_tenants(as_json)


def _assign(names: list[str] | None, tenant: str | None) -> None:
    from functools import partial

    from recalld.daemon.access import database
    from recalld.history import projects
    from recalld.notes import tenants
    from recalld.service import authors
    from recalld.service.recorder import record

    instance, here = Instance(), Path.cwd()
    with database(instance) as connection:
        repositories = [] if names else [authors.repository_at(here)]
        for name in names or ():
            found = projects.scope(connection, name, folder=here)
            repository = authors.locate(connection, found, name, here)[0] if found else None
            if repository is None:
                raise NotFoundError(f"There is no project {name!r}. `recalld projects` lists them.")
            repositories.append(repository)
        tenants.assign(connection, partial(record, instance, connection), repositories, tenant)
