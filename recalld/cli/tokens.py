"""`token`: credentials for scripts and for agents that use HTTP."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table, tell
from recalld.core.invocation import working_folder
from recalld.service import credentials

app = typer.Typer()
commands = typer.Typer(help="Create, list and revoke tokens for HTTP.", no_args_is_help=True)
app.add_typer(commands, name="token")

OnlyProjects = Annotated[
    list[str] | None,
    typer.Option("--project", "-p", help="Only this project or folder. May be repeated."),
]
OnlyTenant = Annotated[str | None, typer.Option(help="Only this tenant's projects.")]


@commands.command()
def create(
    name: str,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
    project: OnlyProjects = None,
    tenant: OnlyTenant = None,
    as_json: AsJson = False,
) -> None:
    """Make a token and print it, this once."""
    token = connect(working_folder()).call(
        credentials.create_token, name, project or [], tenant, read_only=read_only
    )
    if as_json:
        print_json({"name": name, "token": token})
    else:
        say(token)
        tell("It is not shown again. Send it as `Authorization: Bearer TOKEN`.")


@commands.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens, with their limits and last use."""
    found = connect().call(credentials.list_tokens)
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
    connect().call(credentials.revoke_token, name)
    print_json({"revoked": name}) if as_json else say(f"Revoked {name}.")
