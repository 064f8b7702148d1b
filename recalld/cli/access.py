"""`token` and `mcp`: the ways in for agents and scripts."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.common import AsJson, print_json, say, say_table, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance

if TYPE_CHECKING:
    from recalld.store.connection import Connection

app = typer.Typer()
commands = typer.Typer(help="Create, list and revoke tokens for HTTP.", no_args_is_help=True)
app.add_typer(commands, name="token")

OnlyProjects = Annotated[
    list[str] | None,
    typer.Option("--project", "-p", help="Only this project or folder. May be repeated."),
]
OnlyTenant = Annotated[str | None, typer.Option(help="Only this tenant's projects.")]


def limited_to(connection: "Connection", names: list[str] | None, tenant: str | None) -> set[str]:
    """The ids of the projects that `--project` names."""
    from recalld.history import projects

    if "" in (names or ()):
        raise RecalldError("--project is empty. Give a project's name or folder.")
    if names and tenant is not None:
        raise RecalldError("Give either --project or --tenant, not both.")
    return {str(projects.scope(connection, each, folder=Path.cwd())) for each in names or ()}


@commands.command()
def create(
    name: str,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
    project: OnlyProjects = None,
    tenant: OnlyTenant = None,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it, this once."""
    from recalld.auth import tokens
    from recalld.daemon.access import database

    with database(Instance()) as connection:
        ids = limited_to(connection, project, tenant)
        token = tokens.create(connection, name, read_only=read_only, projects=ids, tenant=tenant)
    if as_json:
        print_json({"name": name, "token": token})
    else:
        say(token)
        tell("It is not shown again. Send it as `Authorization: Bearer TOKEN`.")


@commands.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens, with their limits and last use."""
    from recalld.auth import tokens
    from recalld.daemon.access import database

    with database(Instance()) as connection:
        found = tokens.tokens(connection)
    if as_json:
        print_json({"tokens": found})
    elif found:
        rows = [
            (
                token.name,
                "read" if token.read_only else "read, write" + ", capture" * token.machine,
                f"tenant {token.tenant}" if token.tenant else ", ".join(token.projects or ["all"]),
                token.created_at,
                token.used_at,
            )
            for token in found
        ]
        say_table(("name", "may", "projects", "created", "last used"), rows)
    else:
        say("No tokens. `recalld token create NAME` makes one.")


@commands.command()
def revoke(name: str, as_json: AsJson = False) -> None:
    """End a token, or a machine's reading and writing. The next request is refused."""
    from recalld.daemon.access import database
    from recalld.daemon.hub import admission

    instance = Instance()
    with database(instance) as connection:
        admission.revoke(instance, connection, name)
    print_json({"revoked": name}) if as_json else say(f"Revoked {name}.")


@app.command()
def mcp() -> None:
    """Serve MCP on standard input and output, for the project of the agent's folder."""
    from recalld.api.mcp import stdio

    stdio.serve(Instance())
