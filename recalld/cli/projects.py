"""`projects`: list, rename and merge."""

from pathlib import Path

import typer

from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.core.instance import Instance

app = typer.Typer()
commands = typer.Typer(help="List, rename and merge projects.")
app.add_typer(commands, name="projects")


@commands.callback(invoke_without_command=True)
def _by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_projects(as_json)


@commands.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List the projects, the latest first."""
    from recalld.daemon.access import database
    from recalld.history import projects

    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        found = Hub(instance).listed("/v1/projects", "projects", projects.Project)
    else:
        with database(instance) as connection:
            found = projects.projects(connection)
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
    from recalld.daemon.access import database
    from recalld.history import projects

    with database(Instance()) as connection:
        projects.rename(connection, project, name, Path.cwd())
    print_json({"name": name}) if as_json else say(f"{project} is now {name}.")


@commands.command()
def merge(project: str, into: str, as_json: AsJson = False) -> None:
    """Make PROJECT, with its past and future sessions, part of INTO."""
    from recalld.daemon.access import database
    from recalld.history import projects

    with database(Instance()) as connection:
        projects.merge(connection, project, into, Path.cwd())
    print_json({"into": into}) if as_json else say(f"{project} is now part of {into}.")
