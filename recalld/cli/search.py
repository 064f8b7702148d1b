"""`recalld search`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from recalld.cli.common import AllProjects, AsJson, Project
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance

if TYPE_CHECKING:
    from recalld.service.search import Asked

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
    from recalld.cli.hits import show_results
    from recalld.client import local
    from recalld.service.search import Asked

    filters = tool, machine, branch, file, kind, since, until, during
    asked = Asked(" ".join(words), limit, sessions, *filters)
    if not asked.q.strip():
        raise RecalldError("The query is empty. Give some words to search for.")
    if project and everything:
        raise RecalldError("Give either --project or --all, not both.")
    instance, fields = Instance(), msgspec.structs.asdict(asked)
    found = local.search(instance, Path.cwd(), project=project, all=everything, **fields)
    json, narrowed = found or _without_daemon(instance, asked, project, everything)
    if as_json:
        sys.stdout.buffer.write(json + b"\n")
    else:
        show_results(json, narrowed=narrowed)


def _without_daemon(
    instance: Instance, asked: Asked, project: str | None, everything: bool
) -> tuple[bytes, bool]:
    from recalld.daemon.access import database
    from recalld.history import projects
    from recalld.search.searcher import Searcher
    from recalld.service import authors
    from recalld.service import search as searching

    with database(instance) as connection:
        scope = projects.scope(connection, project, everything=everything, folder=Path.cwd())
        scopes = frozenset([scope]) if scope else None
        reader = authors.reader(instance, connection, scopes, Path.cwd())
        results = searching.search(connection, Searcher(instance), asked, reader)
    return msgspec.json.encode(results), scope is not None
