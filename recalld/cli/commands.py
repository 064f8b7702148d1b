"""Every command, so that `--help` imports none of their modules and a command only its own."""

from importlib import import_module
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup


class Command(NamedTuple):
    module: str
    summary: str | None
    """The first paragraph of its help, or None if it is hidden."""


COMMANDS = {
    "setup": Command(
        "setup",
        "The whole first run: install the service, capture the history, connect agents, report.",
    ),
    "connect": Command("connect", "Add recalld's hooks and MCP server to agents' user settings."),
    "disconnect": Command("connect", "Remove what `connect` added. Capture goes on."),
    "run": Command("daemon", "Run the daemon in the foreground, until it is interrupted."),
    "start": Command("daemon", "Start the daemon in the background, and return when it is ready."),
    "stop": Command(
        "daemon", "Stop the daemon and its servers, and return when all of it has ended."
    ),
    "status": Command(
        "daemon", "Show the daemon's processes and addresses. Exits 1 if it is not running."
    ),
    "sync": Command(
        "capture", "Start the daemon if need be, and return once nothing is pending or missing."
    ),
    "first-run": Command("capture", None),
    "health": Command(
        "capture",
        "Compare the transcripts on disk with the database. Exits 1 if anything is wrong.",
    ),
    "sources": Command(
        "capture", "List the agents' folders that were found, with the coverage of each."
    ),
    "log": Command("log", "Show recent captures, failures and repairs."),
    "search": Command("search", "Search the notes and the history, by words and by meaning."),
    "recent": Command("history", "List the latest sessions, and what came of them."),
    "show": Command("history", "Show a session, an episode or a commit."),
    "blame": Command("blame", "Tell which sessions wrote a line, a file or a commit, and why."),
    "resume": Command(
        "resume",
        "Carry a session on in its folder, even if its transcript has gone, or in another agent.",
    ),
    "stats": Command("overview", "Count sessions, messages and tokens, by agent and project."),
    "standup": Command("overview", "Tell what was done, decided, dropped and left open."),
    "digest": Command("overview", "Write the week's work as Markdown."),
    "open": Command("open_page", "Open the web page. Starts the daemon if need be."),
    "brief": Command(
        "brief",
        "Preview what a hook would put in front of the agent, and why. Nothing is recorded.",
    ),
    "remember": Command("remember", "Write a note in this folder's project."),
    "correct": Command(
        "remember", "Write down a mistake and what is right. It outranks all else on its subject."
    ),
    "notes": Command(
        "notes", "List the current notes, with their trust checked against this checkout now."
    ),
    "why": Command(
        "notes", "Tell who wrote a note, how it earned its trust, and all that happened to it."
    ),
    "confirm": Command("notes", "Sign a note off: you have read it, and it is true."),
    "verify": Command("notes", "Confirm a note by a command that passes. Exits 1 if it fails."),
    "pin": Command("notes", "Keep a note in tier 1, which every session starts with."),
    "unpin": Command("notes", "Let use and age decide a note's tier again."),
    "distil": Command(
        "distil",
        "Look for decisions in new sessions, commits and documents, and put them in the inbox.",
    ),
    "scan": Command("distil", "Count a repository's decisions by where they are written."),
    "forget": Command("forget", "Erase something for good, after a preview."),
    "import": Command(
        "imports", "Import claude-mem's store, Markdown files or folders, or what `export` wrote."
    ),
    "mcp": Command(
        "mcp", "Serve MCP on standard input and output, for the project of the agent's folder."
    ),
    "join": Command(
        "hub", "Make this instance a machine of a hub, and send its history and notes there."
    ),
    "rebuild": Command(
        "upkeep", "Make sessions, messages and the search index again from the log."
    ),
    "rescrub": Command("upkeep", "Apply the current redaction rules to what is already stored."),
    "export": Command("export", "Print everything, one JSON object a line."),
    "sql": Command("export", "Run one read-only SQL query."),
    "backup": Command(
        "backup",
        "Write everything to one checked file. Keep it private: it holds your history and key.",
    ),
    "restore": Command(
        "backup",
        "Replace the database with a backup. Transcripts that are still on disk come back too.",
    ),
    "eval": Command(
        "evaluation", "Score search on your own history, so that broken recall is noticed."
    ),
    "demo": Command(
        "demo",
        "Show capture, a dead letter and a search on bundled samples. Your own data is untouched.",
    ),
    "service": Command("service", "Run the daemon under systemd or launchd."),
    "inbox": Command(
        "distil", "Accept, edit or reject what distillation found, with one key each."
    ),
    "profile": Command(
        "profile",
        "Propose rules that were seen in two or more projects, and list the approved ones.",
    ),
    "tenants": Command(
        "tenants", "Group projects, such as an employer's, to share notes among them."
    ),
    "token": Command("tokens", "Create, list and revoke tokens for HTTP."),
    "hub": Command("hub", "Let other machines share this memory."),
    "machines": Command("fleet", "List and retire the machines of this hub."),
    "dead": Command("dead", "List, replay and dismiss dead letters."),
    "projects": Command("projects", "List, rename and merge projects."),
    "backups": Command("backup", "List the backups, or replace recalld's own with a fresh one."),
}


def load(name: str) -> Any:
    module = import_module(f"recalld.cli.{COMMANDS[name].module}")
    return typer.main.get_group(module.app).commands[name]


class LazyGroup(TyperGroup):
    """Holds a placeholder for each command until that command is run or completed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(typer.core.TyperCommand(name, help=summary, hidden=summary is None))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.commands[args[0]] = load(args[0])
        return super().resolve_command(ctx, args)
