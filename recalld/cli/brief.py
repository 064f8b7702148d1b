"""`recalld brief`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from recalld.cli.common import AsJson, Project, print_json, say, say_table, tell
from recalld.core.instance import Instance
from recalld.core.text import counted

if TYPE_CHECKING:
    from recalld.briefs.calls import Brief, Call

app = typer.Typer()


@app.command()
def brief(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[PROMPT]", help="Default: a session's start.")
    ] = None,
    command: Annotated[str | None, typer.Option(help="Before this shell command runs.")] = None,
    file: Annotated[list[str] | None, typer.Option(help="Before this file is edited.")] = None,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Preview what a hook would put in front of the agent, and why. Nothing is recorded."""
    from recalld.api.hooks.payloads import call_for, from_top
    from recalld.briefs.calls import Brief, abridged
    from recalld.client import local

    instance, folder = Instance(), Path.cwd()
    prompt = abridged(" ".join(words)) if words else None
    files = list(from_top(file or [], folder, local=True))
    asked = {"prompt": prompt, "project": project, "command": command, "files": files}
    try:
        answer = local.ask(instance, "/v1/brief", asked, folder=folder)
        found = msgspec.json.decode(answer.body, type=Brief)
    except local.NotRunningError as away:
        call = call_for(prompt, command, files)
        if not instance.membership:
            tell("The daemon is not running, so hooks inject nothing. `recalld start` starts it.")
            found = _without_daemon(instance, call, project)
        elif project is None:
            from recalld.api.hooks.relay import Relay

            tell(str(away))
            found = Relay(instance).from_cache(call, folder)
        else:
            raise
    print_json(found) if as_json else _show(found)


def _without_daemon(instance: Instance, call: Call, name: str | None) -> Brief:
    from contextlib import closing

    from recalld.briefs.composer import Composer
    from recalld.daemon.access import database_url
    from recalld.history import projects
    from recalld.search.searcher import Searcher
    from recalld.service import authors
    from recalld.store.pool import Pool

    with database_url(instance) as url, closing(Pool(url)) as pool:
        with pool.connection() as connection:
            project = projects.scope(connection, name, folder=Path.cwd())
        composer = Composer(
            pool.connection,
            lambda connection: authors.reader(instance, connection, None, Path.cwd()),
            Searcher(instance),
            instance.settings.briefs,
            instance.identity.machine,
            project,
        )
        return composer.answer(call)


def _show(found: Brief) -> None:
    if found.items:
        say(f"{found.text}\n")
        rows = [(item.id[:12], item.kind or item.type, item.why) for item in found.items]
        say_table(("id", "what", "why"), rows)
    elif not found.left_out:
        say("Nothing is relevant, so nothing would be injected.")
    if found.refused:
        say("\nThe call would be refused, with that as the reason.")
    if found.left_out:
        say(f"\n{counted(found.left_out, 'item')} did not fit. See [briefs] in config.toml.")
    for notice in found.notices:
        tell(notice)
