"""`health`, `sources` and `log`: is everything captured?"""

from typing import Annotated, NoReturn

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say, say_table, tell
from recalld.cli.fleet import health_of_all
from recalld.cli.report import COVERAGE_HEADINGS, coverage_cells, say_health
from recalld.core.errors import HubAwayError, RecalldError, RevokedError
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.daemon import control
from recalld.daemon.reconcile import checks
from recalld.service import capture

app = typer.Typer()


@app.command()
def health(
    deep: Annotated[bool, typer.Option("--deep", help="Read unchanged files again too.")] = False,
    everywhere: Annotated[bool, typer.Option("--all", help="Every machine of the hub.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare the transcripts on disk with the database. Exits 1 if anything is wrong."""
    instance = Instance()
    if everywhere:
        if "producers" in control.roles_of(instance):  # The other disks are as last reported.
            checks.health(instance, deep=deep)
        health_of_all(as_json)
    try:
        report = checks.health(instance, deep=deep)
    except (HubAwayError, RevokedError) as error:
        _cannot_tell(error, as_json)
    print_json(report) if as_json else say_health(report)
    raise typer.Exit(0 if report.ok else 1)


def _cannot_tell(error: RecalldError, as_json: bool) -> NoReturn:
    """There are no counts, as any would be a guess."""
    message = f"This machine cannot tell whether everything is captured. {error}"
    revoked = isinstance(error, RevokedError)
    code, fix = (
        ("revoked", "recalld join INVITE") if revoked else ("hub_unreachable", "recalld sync")
    )
    tell(f"recalld: {message}")
    if as_json:
        problem = {"code": code, "message": message, "fix": fix}
        print_json({"ok": False, "error": message, "problems": [problem]})
    raise typer.Exit(2)


@app.command()
def sources(as_json: AsJson = False) -> None:
    """List the agents' folders that were found, with the coverage of each."""
    found = checks.sources(Instance())
    if as_json:
        print_json(found)
        return
    if found.sources:
        rows = [[s.tool, s.path, *coverage_cells(s), s.excluded_sources] for s in found.sources]
        say_table(("tool", "folder", *COVERAGE_HEADINGS, "excluded"), rows)
    else:
        say("No agent's folder was found. `[roots]` in config.toml adds one.")
    _say_list("Looked for, and not there", [f"{r.path} ({r.tool})" for r in found.not_found])
    _say_list(
        f"Not read by any module: {counted(found.unclaimed, 'file')}", [*found.unclaimed_examples]
    )
    _say_list("Sessions that had gone before the install", found.gone_before_install)


def _say_list(heading: str, lines: list[str]) -> None:
    if lines:
        say("\n  ".join([f"\n{heading}", *lines]))


@app.command()
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100_000)] = 30,
    failures: Annotated[bool, typer.Option("--failures", help="Leave out what went well.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show recent captures, failures and repairs."""
    found = connect().call(capture.read_log, limit, failures=failures)
    if as_json:
        print_json(found)
    elif found.events:
        rows = [(e.at, e.event, e.tool, f"{e.count:,}", e.detail) for e in reversed(found.events)]
        say_table(("time", "event", "tool", "count", "detail"), rows)
    else:
        say("Nothing has failed." if failures else "Nothing has been captured yet.")
