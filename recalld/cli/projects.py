"""`projects`, and `tenants`: named groups of them, whose notes reach no others."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.core.invocation import working_folder
from recalld.service import projects

app = typer.Typer()
commands = typer.Typer(help="List, rename and merge projects.")
app.add_typer(commands, name="projects")
tenant_app = typer.Typer(help="Group projects, such as an employer's, to share notes among them.")
app.add_typer(tenant_app, name="tenants")
Projects = Annotated[
    list[str] | None,
    typer.Argument(metavar="PROJECT", help="Names or folders. Default: this folder's."),
]


@commands.callback(invoke_without_command=True)
def _by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_projects(as_json)


@commands.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects, the latest first."""
    found = connect().call(projects.list_projects).projects
    if as_json:
        print_json({"projects": found})
    elif found:
        rows = [(p.name, p.sessions, p.last_at, ", ".join(p.tools), p.id) for p in found]
        say_table(("name", "sessions", "last used", "tools", "identity"), rows)
    else:
        say("No projects yet.")


@commands.command()
def rename(project: str, name: str, as_json: AsJson = False) -> None:
    """Give a project another name."""
    connect().call(projects.rename_project, project, name, working_folder())
    print_json({"name": name}) if as_json else say(f"{project} is now {name}.")


@commands.command()
def merge(project: str, into: str, as_json: AsJson = False) -> None:
    """Make PROJECT, with its past and future sessions, part of INTO."""
    connect().call(projects.merge_projects, project, into, working_folder())
    print_json({"into": into}) if as_json else say(f"{project} is now part of {into}.")


@tenant_app.callback(invoke_without_command=True)
def _tenants_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_tenants(as_json)


@tenant_app.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants and their projects."""
    _show(connect().call(projects.list_tenants), as_json)


@tenant_app.command()
def add(name: str, names: Projects = None, as_json: AsJson = False) -> None:
    """Put projects in the tenant NAME, which is made if it is new."""
    _show(connect().call(projects.assign_tenant, names or [], name, working_folder()), as_json)


@tenant_app.command()
def remove(names: Projects = None, as_json: AsJson = False) -> None:
    """Take projects out of their tenant. Its notes stay, and no longer reach them."""
    _show(connect().call(projects.assign_tenant, names or [], None, working_folder()), as_json)


def _show(found: projects.Tenants, as_json: bool) -> None:
    if as_json:
        print_json(found)
    elif found.tenants:
        say_table(("tenant", "projects"), [(t.name, ", ".join(t.projects)) for t in found.tenants])
    else:
        say("No tenants. `recalld tenants add NAME` puts this folder's project in one.")
