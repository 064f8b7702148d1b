"""The entry point: runs a command and turns errors into exit codes."""

import os
import sys
from typing import Annotated

import typer

from recalld.cli.commands import LazyGroup
from recalld.cli.common import print_json, say, tell
from recalld.core.errors import RecalldError
from recalld.core.logs import log_to_terminal

app = typer.Typer(
    cls=LazyGroup,
    help="Memory for AI coding agents that you can verify.",
    epilog="`recalld COMMAND --help` tells more of each.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They print local variables, which may be unredacted.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"recalld {version('recalld')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    log_to_terminal()


def main() -> None:
    os.umask(0o077)
    try:
        app(prog_name="recalld")
    except SystemExit as ending:
        if ending.code == 2 and (usage := getattr(ending.__context__, "format_message", None)):
            _fail_in_json(usage())  # The parser has said it on standard error.
        raise
    except Exception as error:  # noqa: BLE001 - exit 1 would mean "a problem was found"
        message = _explain(error)
        tell(f"recalld: {message}")
        _fail_in_json(message)
        sys.exit(2)


def _fail_in_json(message: str) -> None:
    if "--json" in sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None]:
        print_json({"error": message})


def _explain(error: Exception) -> str:
    if isinstance(error, RecalldError | OSError):
        return str(error)
    if type(error).__module__.startswith("psycopg"):
        return f"The database failed: {str(error).strip()}\nSee `recalld status`."
    sys.excepthook(type(error), error, error.__traceback__)
    return f"This is a bug in recalld: {type(error).__name__}"
