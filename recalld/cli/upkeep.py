"""`rebuild` and `rescrub`: going over the whole store again."""

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, print_json, say
from recalld.cli.forget import daemon_meanwhile
from recalld.cli.progress import progress
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.daemon import control
from recalld.daemon.backup.rescrub import rescrub
from recalld.service.rebuild import rebuild_projections

app = typer.Typer()


@app.command()
def rebuild(as_json: AsJson = False) -> None:
    """Make sessions, messages and the search index again from the log."""
    with progress("Rebuilding") as show:
        total = connect().call(rebuild_projections, show)
    print_json({"records": total}) if as_json else say(f"Rebuilt from {counted(total, 'record')}.")


@app.command("rescrub")
def scrub_again(as_json: AsJson = False) -> None:
    """Apply the current redaction rules to what is already stored."""
    instance = Instance()
    control.require_hub(instance)
    with daemon_meanwhile(instance), progress("Scrubbing sources") as show:
        changed, left = rescrub(instance, show)
    if as_json:
        print_json({"changed": changed, "out_of_reach": left})
        return
    say(f"Redacted more in {counted(changed, 'record')}.")
    if changed:
        places = ", ".join(["the agents' own files", "earlier backups", *left])
        say(f"The old text is still in: {places}.")
