"""`profile`: rules that recur across projects."""

from typing import Annotated

import typer

from recalld.backend import connect, several_calls
from recalld.cli.candidates import show_evidence
from recalld.cli.common import AsJson, print_json, say, tell
from recalld.cli.distil import Id, Wording
from recalld.cli.notes import as_author
from recalld.core.instance import Instance
from recalld.core.text import counted, one_line
from recalld.distil.profile_files import ProfileFile
from recalld.service import inbox

app = typer.Typer()
profile_app = typer.Typer(invoke_without_command=True)
app.add_typer(profile_app, name="profile")


@profile_app.callback()
def proposals(context: typer.Context, as_json: AsJson = False) -> None:
    """Propose rules that were seen in two or more projects, and list the approved ones."""
    if context.invoked_subcommand:
        return
    with several_calls():
        found, files = connect().call(inbox.proposed_rules), _write_files()
    if as_json:
        print_json({"proposals": found, "files": files})
        return
    for pattern in found:
        say(f"{pattern.id[:12]}  {one_line(pattern.text, 500)}")
        say(f"    seen in {', '.join(pattern.projects)}")
        for evidence in pattern.evidence[:3]:
            show_evidence(evidence)
        say()
    if found:
        say("Decide with `recalld profile approve ID` or `recalld profile reject ID`.")
    else:
        say("No new rule was seen in two or more projects. `recalld distil --all` looks for more.")
    _show_files(files)


@profile_app.command()
def approve(
    id: Id,
    project: Annotated[
        list[str] | None,
        typer.Option("--project", "-p", help="Only for this project. May be repeated."),
    ] = None,
    text: Wording = None,
    as_json: AsJson = False,
) -> None:
    """Approve a rule, for every project unless some are named."""
    with several_calls():
        saved = as_author().call(inbox.approve_rule, id, project or (), text)
        files = _write_files()
    print_json({"notes": saved, "files": files}) if as_json else _show_files(files)


@profile_app.command()
def reject(id: Id, as_json: AsJson = False) -> None:
    """Reject a rule. It is never proposed again."""
    whole = as_author().call(inbox.reject_rule, id)
    print_json({"id": whole, "rejected": True}) if as_json else say(f"Rejected {whole[:12]}.")


def _write_files() -> list[ProfileFile]:
    return inbox.write_profile(Instance(), connect().call(inbox.approved_rules))


def _show_files(files: list[ProfileFile]) -> None:
    for file in files:
        say(f"\n{counted(len(file.rules), 'rule')} for {file.project or 'every project'}")
        for rule in file.rules:
            say(f"  {rule.note[:12]}  {one_line(rule.text, 200)}")
        if file.written:
            say(f"In CLAUDE.md, add the line: @{file.path}")
            say(f"In AGENTS.md, add the line: Read and follow {file.path}")
        else:
            tell(f"{file.path} was not written by recalld, so it is left alone. Move it away.")
