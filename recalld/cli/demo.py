"""`demo`: capture, a dead letter and a search, in an instance that is thrown away."""

import os
import shlex
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import typer

from recalld.cli.common import say, tell
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.daemon import control

app = typer.Typer()

_SAMPLES = {
    "claude-code.jsonl": ".claude/projects/-demo-shop/5b0c7a52-3d1e-4c7b-9a10-6f2e8d4c1a01.jsonl",
    "codex.jsonl": ".codex/sessions/"
    "rollout-2026-03-03T14-00-00-7c1d8b63-4e2f-4d8c-8b21-7a3f9e5d2b02.jsonl",
}
_STEPS = (
    ("Capture one Claude Code session and one Codex session. A line is damaged.", "sync"),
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
def demo() -> None:
    """Show capture, a dead letter and a search on samples. Your own data is untouched."""
    with tempfile.TemporaryDirectory(prefix="recalld-demo-") as folder:
        instance = _throwaway(Path(folder))
        try:
            control.start(instance, tell)
            for explanation, command in _STEPS:
                say(f"\n# {explanation}")
                typer.secho(f"$ recalld {command}", bold=True)
                arguments = [sys.executable, "-m", "recalld", *shlex.split(command)]
                if subprocess.run(arguments, env=instance.environ, cwd=folder).returncode:
                    raise RecalldError(f"The demo failed at `recalld {command}`.")
        finally:
            control.stop(instance)
    say("\nThe demo's instance is gone. `recalld sync` captures your own history.")


def _throwaway(folder: Path) -> Instance:
    for name, place in _SAMPLES.items():
        path = folder / place
        path.parent.mkdir(parents=True)
        path.write_bytes(files("recalld.cli").joinpath("samples", name).read_bytes())
    environ = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_KEPT) or name.lower().endswith("_proxy")
    }
    places = {"HOME": folder, "RECALLD_HOME": folder / "recalld", "RECALLD_CACHE": Instance().cache}
    instance = Instance(environ | {name: str(path) for name, path in places.items()})
    instance.folder("run")
    instance.config_path.write_text(_CONFIG)
    return instance
