"""Every command by its job, so that `--help` imports no module and a command only its own."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

Listing = tuple[str, str | None]
"""A command's module, and the first paragraph of its help or None if it is hidden."""

# fmt: off
JOBS: dict[str, dict[str, Listing]] = {
    "Start here": {
        "setup": ("setup",
            "The whole first run: install the service, capture the history and connect agents."),
        "search": ("search", "Search the notes and the history, by words and by meaning."),
        "remember": ("notes", "Write a note in this folder's project."),
        "health": ("capture",
            "Compare the transcripts on disk with the database. Exits 1 if anything is wrong."),
        "open": ("open_page", "Open the web page. Starts the daemon if need be."),
        "demo": ("demo",
            "Show capture, a dead letter and a search on samples. Your own data is untouched."),
    },
    "Read the history": {
        "recent": ("history", "List the latest sessions, and what came of them."),
        "show": ("history", "Show a session, an episode or a commit."),
        "resume": ("resume",
            "Carry a session on, even if its transcript has gone, or in another agent."),
        "blame": ("blame", "Tell which sessions wrote a line, a file or a commit, and why."),
        "standup": ("overview", "Tell what was done, decided, dropped and left open."),
        "digest": ("overview", "Write the week's work as Markdown."),
        "stats": ("overview", "Count sessions, messages and tokens, by agent and project."),
        "brief": ("brief",
            "Preview what a hook would put in front of the agent, and why. Nothing is recorded."),
    },
    "Keep notes": {
        "correct": ("notes",
            "Write down a mistake and what is right. It outranks all else on its subject."),
        "notes": ("notes",
            "List the current notes, with their trust checked against this checkout now."),
        "why": ("notes",
            "Tell who wrote a note, how it earned its trust, and all that happened to it."),
        "confirm": ("notes", "Sign a note off: you have read it, and it is true."),
        "verify": ("notes", "Confirm a note by a command that passes. Exits 1 if it fails."),
        "pin": ("notes", "Keep a note in tier 1, which every session starts with."),
        "unpin": ("notes", "Let use and age decide a note's tier again."),
    },
    "Find decisions": {
        "distil": ("distil",
            "Find decisions in new sessions, commits and documents, and put them in the inbox."),
        "inbox": ("distil", "Accept, edit or reject what distillation found, with one key each."),
        "scan": ("distil", "Count a repository's decisions by where they are written."),
        "profile": ("distil",
            "Propose rules that were seen in two or more projects, and list the approved ones."),
    },
    "Check the capture": {
        "sync": ("sync",
            "Start the daemon if need be, and return once nothing is pending or missing."),
        "sources": ("capture",
            "List the agents' folders that were found, with the coverage of each."),
        "log": ("capture", "Show recent captures, failures and repairs."),
        "dead": ("dead", "List, replay and dismiss dead letters."),
        "eval": ("evaluation",
            "Score search on your own history, so that broken recall is noticed."),
        "first-run": ("sync", None),
    },
    "Connect agents and scripts": {
        "connect": ("connect", "Add recalld's hooks and MCP server to agents' user settings."),
        "disconnect": ("connect", "Remove what `connect` added. Capture goes on."),
        "mcp": ("mcp",
            "Serve MCP on standard input and output, for the project of the agent's folder."),
        "token": ("tokens", "Create, list and revoke tokens for HTTP."),
    },
    "Run the daemon": {
        "start": ("daemon", "Start the daemon in the background, and return when it is ready."),
        "stop": ("daemon", "Stop the daemon and its servers, and return when all of it has ended."),
        "status": ("daemon",
            "Show the daemon's processes and addresses. Exits 1 if it is not running."),
        "run": ("daemon", "Run the daemon in the foreground, until it is interrupted."),
        "service": ("service", "Run the daemon under systemd or launchd."),
    },
    "Look after the data": {
        "projects": ("projects", "List, rename and merge projects."),
        "tenants": ("projects",
            "Group projects, such as an employer's, to share notes among them."),
        "forget": ("forget", "Erase something for good, after a preview."),
        "rescrub": ("forget", "Apply the current redaction rules to what is already stored."),
        "backup": ("backup",
            "Write everything to one checked file. Keep it private: it has your history and key."),
        "backups": ("backup", "List the backups, or replace recalld's own with a fresh one."),
        "restore": ("backup",
            "Replace the database with a backup. Transcripts still on disk come back too."),
        "import": ("imports",
            "Import claude-mem's store, Markdown files or folders, or what `export` wrote."),
        "export": ("imports", "Print everything, one JSON object a line."),
        "sql": ("imports", "Run one read-only SQL query."),
        "rebuild": ("forget", "Make sessions, messages and the search index again from the log."),
    },
    "Share among machines": {
        "hub": ("hub", "Let other machines share this memory."),
        "join": ("hub",
            "Make this instance a machine of a hub, and send its history and notes there."),
        "machines": ("fleet", "List and retire the machines of this hub."),
    },
}
# fmt: on
COMMANDS = {name: listing for job in JOBS.values() for name, listing in job.items()}


def load(name: str) -> Any:
    app = import_module(f"recalld.cli.{COMMANDS[name][0]}").app
    app.rich_markup_mode = None
    return _with_plain_help(typer.main.get_group(app).commands[name])


def _with_plain_help(command: Any) -> Any:
    """Help names a value, and not its type or range. One out of range is still refused."""
    command.short_help = command.help.partition("\n\n")[0]
    for each in command.params:
        each.min = each.max = None
        if each.param_type_name == "argument":
            each.display_type_rich = lambda ctx: None
        elif not each.type_descriptor.is_choice:
            each.metavar = each.metavar or max(each.opts, key=len).lstrip("-").upper()
    for subcommand in getattr(command, "commands", {}).values():
        _with_plain_help(subcommand)
    return command


class LazyGroup(TyperGroup):
    """Holds a placeholder for each command until that command is run or completed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary, hidden=summary is None))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.commands[args[0]] = load(args[0])
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, job in JOBS.items():
            with formatter.section(heading):
                formatter.write_dl([(n.ljust(width), text) for n, (_, text) in job.items() if text])
