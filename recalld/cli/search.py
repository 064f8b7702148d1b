"""`recalld search`."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AllProjects, AsJson, Project, check_scope, print_json
from recalld.cli.hits import show_episodes, show_results
from recalld.core.errors import RecalldError
from recalld.core.invocation import working_folder
from recalld.service.search import Asked, search_memory

app = typer.Typer()

_TIME = "such as `yesterday`, `last week`, `36h` or `2025-05-03`"


@app.command()
def search(
    words: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Words, a name, or a "quoted phrase".')
    ],
    project: Project = None,
    everything: AllProjects = False,
    sessions: Annotated[
        bool, typer.Option("--sessions", help="Only the best result of each session.")
    ] = False,
    episodes: Annotated[
        bool, typer.Option("--episodes", help="What was asked for and what came of it.")
    ] = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many results.")] = 10,
    tool: Annotated[str | None, typer.Option(help="Only this agent, such as `codex`.")] = None,
    machine: Annotated[str | None, typer.Option(help="Only this machine.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only this git branch.")] = None,
    file: Annotated[str | None, typer.Option(help="Only sessions that touched this file.")] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(help="Only these kinds, such as `prompt,note,commit`."),
    ] = None,
    since: Annotated[str | None, typer.Option(help=f"From this time, {_TIME}.")] = None,
    until: Annotated[str | None, typer.Option(help="Up to the end of this time.")] = None,
    during: Annotated[str | None, typer.Option(help="Within this time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search the notes and the history, by words and by meaning.

    Put `--` before a query that starts with a dash: recalld search -- --force
    """
    filters = tool, machine, branch, file, kind, since, until, during
    asked = Asked(" ".join(words), limit, sessions, *filters, episodes=episodes)
    if not asked.q.strip():
        raise RecalldError("The query is empty. Give some words to search for.")
    check_scope(project, everything)
    found = connect(working_folder()).call(search_memory, asked, project, everything=everything)
    if as_json:
        print_json(found.json)
    else:
        (show_episodes if episodes else show_results)(bytes(found.json), narrowed=found.narrowed)
