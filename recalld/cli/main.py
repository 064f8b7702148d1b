"""The entry point. It imports the commands only if the daemon does not run this one."""

import gc
import os
import sys

from recalld.client.delegation import DeclinedError, delegate
from recalld.core.errors import UnavailableError

# The daemon runs what is quick and asks no questions.
READING = {
    "blame", "brief", "dead list", "dead show", "digest", "health", "log", "machines list",
    "notes", "recent", "search", "show", "sources", "standup", "stats", "status", "why",
    "projects list", "tenants list", "token list",
}  # fmt: skip
WRITING = {
    "confirm", "correct", "dead dismiss", "pin", "projects", "remember", "tenants", "token",
    "unpin",
}  # fmt: skip
_NOT_DELEGATED = {"-h", "--help", "--deep"}


def main() -> None:
    os.umask(0o077)
    arguments = sys.argv[1:]
    failure: UnavailableError | None = None
    names = {" ".join(arguments[:1]), " ".join(arguments[:2])}
    try:
        if arguments == ["mcp"] and (folder := _folder()):
            from recalld.api.mcp import stdio

            stdio.serve(folder)
            return
        if names & (READING | WRITING) and _NOT_DELEGATED.isdisjoint(arguments):
            sys.exit(_replay(delegate("command", arguments)))
    except DeclinedError:
        failure = None
    except UnavailableError as error:
        if not names & READING:  # A note must not be written twice.
            failure = UnavailableError(f"{error} The command may have taken effect all the same.")
    except KeyboardInterrupt:
        if names & WRITING and not names & READING:
            print("recalld: The daemon may finish this command all the same.", file=sys.stderr)
        sys.exit(130)

    gc.set_threshold(50_000, 20, 20)  # Imports make many objects and little garbage.
    from recalld.core.logs import log_to_terminal

    log_to_terminal()
    from recalld.cli import app

    code = app.fail(failure, arguments) if failure else app.run(arguments)
    gc.freeze()  # Or the exit spends a tenth of a second on taking the modules apart.
    sys.exit(code)


def _folder() -> str | None:
    try:
        return os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return None


def _replay(result: object) -> int:
    """Print what the command printed, in its order, and return its exit code."""
    assert isinstance(result, dict)
    try:
        for name, characters in result["output"]:
            data = characters.encode("latin-1")
            if name == "pager":
                from recalld.core.pager import page

                page(data.decode(errors="surrogateescape"))
            else:
                with open(1 if name == "stdout" else 2, "wb", closefd=False) as stream:
                    stream.write(data)
    except BrokenPipeError:
        return 1
    except OSError as error:
        print(f"recalld: {error}", file=sys.stderr)
        return 2
    return int(result["code"])
