"""`blame`: the episodes that wrote a line, a file or a commit."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, Project, local_time, print_json, say, tell
from recalld.core.invocation import working_folder
from recalld.core.text import one_line, printable
from recalld.service import blame as service

app = typer.Typer()


@app.command()
def blame(
    target: Annotated[str, typer.Argument(help="PATH, PATH:LINE, PATH:FROM-TO or a commit.")],
    project: Project = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100, help="How many.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Tell which sessions wrote a line, a file or a commit, and why."""
    found = connect(working_folder()).call(service.blame, target, project, limit)
    if as_json:
        print_json(found)
        return
    for notice in found.notices:
        tell(notice)
    wrote = [_block(episode) for episode in found.episodes if not episode.dropped]
    typer.echo("\n\n".join(wrote) or "no session found")
    if dropped := [_block(episode) for episode in found.episodes if episode.dropped]:
        say("\nTried here and dropped:\n")
        typer.echo("\n\n".join(dropped))
    if found.left_out:
        tell(f"\nThere may be {found.left_out:,} more: raise --limit, or give a line.")


def _block(episode: service.BlamedEpisode) -> str:
    ask = one_line(episode.ask, 300)
    rows = (
        ("session", f"{episode.session_id} ({episode.tool}, {local_time(episode.started_at)})"),
        ("asked", ask),
        ("then", episode.request if episode.request != ask else ""),
        ("concluded", episode.conclusion or "(nothing that names these lines)"),
        ("evidence", "; ".join(episode.evidence)),
        ("fate", f"{episode.fate}: {episode.fate_reason}"),
        ("open", episode.show),
    )
    shown = [f"  {label:<10}{_line(value)}" for label, value in rows if value]
    return "\n".join([typer.style(_line(episode.title), bold=True), *shown])


def _line(text: str) -> str:
    return printable(text).replace("\n", " ")
