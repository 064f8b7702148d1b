"""`projects`: list, rename and merge."""

from pathlib import Path

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table
from recalld.service import projects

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
    connect().call(projects.rename_project, project, name, Path.cwd())
    print_json({"name": name}) if as_json else say(f"{project} is now {name}.")


@commands.command()
def merge(project: str, into: str, as_json: AsJson = False) -> None:
    """Make PROJECT, with its past and future sessions, part of INTO."""
    connect().call(projects.merge_projects, project, into, Path.cwd())
    print_json({"into": into}) if as_json else say(f"{project} is now part of {into}.")
