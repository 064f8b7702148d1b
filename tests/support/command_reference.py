"""Writes docs/commands.md from the commands: `python -m tests.support.command_reference`."""

from pathlib import Path

import typer

from recalld.cli import app
from recalld.cli.commands import JOBS, load

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
REGENERATE = "python -m tests.support.command_reference"


def helps(name, command, parent):
    """The name and `--help` of a command and of each one below it."""
    context = typer.Context(command, parent, command.name, terminal_width=100)
    yield name, command.get_help(context)
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from helps(f"{name} {inner}", subcommand, context)


def page():
    root = typer.Context(typer.main.get_command(app.app), info_name="recalld")
    root.help_option_names = []
    parts = ["# Commands", f"What `--help` prints for each. `{REGENERATE}` writes this page."]
    for heading, job in JOBS.items():
        parts.append(f"## {heading}")
        for shown in (name for name, (_, summary) in job.items() if summary):
            for name, text in helps(shown, load(shown), root):
                parts += [f"### recalld {name}", f"```text\n{text}\n```"]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
