"""`demo`: capture, a dead letter and a search, in an instance that is thrown away."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from recalld.cli import demo_project
from recalld.cli.common import say, tell
from recalld.cli.open_page import browse
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.daemon import control

app = typer.Typer()

_STEPS = (
    ("Capture a small shop's Claude Code and Codex sessions. A line is damaged.", "sync"),
    ("The damaged line was not dropped. It is a dead letter, which can be replayed.", "dead list"),
    (
        "One search covers both agents. The demo fetches no model, so it goes by words alone.",
        "search 'rounding cents' --all",
    ),
    ("Secrets are redacted before anything is stored.", "search 'staging database' --all"),
)
# What is needed to download the servers. No agent's variable, so no real transcript is read.
_KEPT = ("PATH", "LANG", "LC_", "TERM", "NO_COLOR", "TZ", "TMPDIR", "SSL_", "PYTHONPATH", "CONDA_")
_CONFIG = "[embeddings]\nenabled = false\n[notify]\ndesktop = false\n"


@app.command()
def demo(
    page: Annotated[
        bool, typer.Option("--open", help="Then show the samples on the web page, until Enter.")
    ] = False,
) -> None:
    """Show capture, a dead letter and a search on samples. Your own data is untouched."""
    with tempfile.TemporaryDirectory(prefix="recalld-demo-") as folder:
        instance = _throwaway(Path(folder))
        try:
            control.start(instance, tell)
            for explanation, command in _STEPS:
                say(f"\n# {explanation}")
                typer.secho(f"$ recalld {command}", bold=True)
                arguments = [sys.executable, "-P", "-m", "recalld", *shlex.split(command)]
                if subprocess.run(arguments, env=instance.environ, cwd=folder).returncode:
                    raise RecalldError(f"The demo failed at `recalld {command}`.")
            if page:
                _show_page(instance)
        finally:
            control.stop(instance)
    say("\nThe demo's instance is gone. `recalld sync` captures your own history.")


def _show_page(instance: Instance) -> None:
    """The browser is started from here, where the user's own home and desktop are known."""
    arguments = [sys.executable, "-P", "-m", "recalld", "open", "--json"]
    opened = subprocess.run(arguments, env=instance.environ, stdout=subprocess.PIPE)
    if opened.returncode:
        raise RecalldError("The demo failed at `recalld open`.")
    url = json.loads(opened.stdout)["url"]
    say(f"\n# The page has the shop's timeline, its sessions and its files' blame.\n{url}")
    browse(url)
    tell("Press Enter to end the demo.")
    sys.stdin.readline()


def _throwaway(folder: Path) -> Instance:
    environ = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_KEPT) or name.lower().endswith("_proxy")
    }
    places = {"HOME": folder, "RECALLD_HOME": folder / "recalld", "RECALLD_CACHE": Instance().cache}
    instance = Instance(environ | {name: str(path) for name, path in places.items()})
    instance.folder("run")
    instance.config_path.write_text(_CONFIG)
    demo_project.write(folder, instance.environ)
    return instance
