"""Runs a command and turns errors into exit codes, in its own process or in the daemon."""

import sys
from typing import Annotated

import typer

from recalld import __version__
from recalld.cli.commands import LazyGroup
from recalld.cli.common import print_json, say, tell
from recalld.client.delegation import DeclinedError
from recalld.core.errors import RecalldError
from recalld.core.invocation import DELEGATED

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
        say(f"recalld {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    try:
        app(arguments, prog_name="recalld")
    except SystemExit as ending:
        if ending.code == 2 and (usage := getattr(ending.__context__, "format_message", None)):
            if DELEGATED.get():  # The parser fits it to the terminal of its own process.
                raise DeclinedError from None
            _fail_in_json(usage(), arguments)  # The parser has said it on standard error.
        return int(ending.code or 0)
    except DeclinedError:
        raise
    except Exception as error:  # noqa: BLE001 - exit 1 would mean "a problem was found"
        return fail(error, arguments)
    return 0


def fail(error: Exception, arguments: list[str]) -> int:
    message = _explain(error)
    tell(f"recalld: {message}")
    _fail_in_json(message, arguments)
    return 2


def _fail_in_json(message: str, arguments: list[str]) -> None:
    if "--json" in arguments[: arguments.index("--") if "--" in arguments else None]:
        print_json({"error": message})


def _explain(error: Exception) -> str:
    if isinstance(error, RecalldError | OSError):
        return str(error)
    if type(error).__module__.startswith("psycopg"):
        return f"The database failed: {str(error).strip()}\nSee `recalld status`."
    sys.excepthook(type(error), error, error.__traceback__)
    return f"This is a bug in recalld: {type(error).__name__}"
