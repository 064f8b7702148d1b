"""`distil`, `inbox`, `scan` and `profile`: finding decisions, and ruling on them."""

import sys
from typing import Annotated

import typer
from msgspec.structs import asdict

from recalld.backend import connect, several_calls
from recalld.cli.candidates import review, show_candidate, show_evidence, show_figures
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Project,
    check_scope,
    print_json,
    progress,
    say,
    say_table,
    tell,
)
from recalld.cli.judge_offer import cost
from recalld.cli.note_display import show_saved, tell_notices
from recalld.cli.notes import as_author
from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.git.checkout import is_folder
from recalld.core.instance import Instance, expanded
from recalld.core.invocation import working_folder
from recalld.core.text import counted, one_line
from recalld.daemon import control
from recalld.daemon.reconcile import checks
from recalld.distil.profile_files import ProfileFile
from recalld.service import inbox, repositories
from recalld.service.distil import DistilReport, check_project, distil_now, estimate_calls

_IDS = "Candidates' ids, or unique prefixes."
Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=_IDS)]

app = typer.Typer()
inbox_app = typer.Typer(invoke_without_command=True)
app.add_typer(inbox_app, name="inbox")

Id = Annotated[str, typer.Argument(metavar="ID", help="Its id, or a unique prefix of it.")]
Wording = Annotated[str | None, typer.Option("--text", help="Other words for the note.")]

_PLACES = {
    "document": "a document",
    "pull_request": "a pull request",
    "issue": "an issue",
    "commit": "only a commit message",
    "session": "only a session",
}
profile_app = typer.Typer(invoke_without_command=True)
app.add_typer(profile_app, name="profile")


def _capture(project: str | None, everything: bool) -> None:
    """This machine reads its transcripts and clones, and the backend distils what is stored."""
    instance = Instance()
    if is_folder(folder := expanded(project or ".").absolute()):
        repositories.introduce(instance, folder)
    if control.serving(instance):
        if project:
            connect(working_folder()).call(check_project, project)
        with progress("Capturing") as show:
            checks.sync(instance, show)
    else:
        tell("The daemon is not running, so only what was captured so far is read.")


def _distilled(project: str | None, everything: bool) -> DistilReport:
    _capture(project, everything)
    with progress("Distilling") as show:
        backend = connect(working_folder(), show_progress=show)
        report = backend.call(distil_now, project, everything=everything)
    if report.run.dead_letters:
        tell(f"{counted(report.run.dead_letters, 'bad answer')}: see `recalld dead list`.")
    return report


@app.command()
def distil(
    project: Project = None,
    everything: AllProjects = False,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Only tell the calls and tokens that a model would take."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find decisions in new sessions, commits and documents, and put them in the inbox."""
    check_scope(project, everything)
    if dry_run:
        _capture(project, everything)
        estimate = connect(working_folder()).call(estimate_calls, project, everything=everything)
        free = "The judge `rules` makes no call. " * (estimate.judge == "rules")
        print_json(estimate) if as_json else say(free + cost(estimate))
        return
    report = _distilled(project, everything)
    result, waiting, figures = report.run, report.totals.waiting, report.totals
    if result.model_down:
        raise UnavailableError(" ".join([*result.notices, "Run `recalld distil` to go on."]))
    for notice in result.notices:
        tell(notice)
    if as_json:
        print_json(asdict(result) | {"waiting": waiting, "totals": figures})
        return
    calls = f" in {counted(result.model_calls, 'call')}" if result.model_calls else ""
    left = f" {result.left:,} left for later." if result.left else ""
    read = counted(result.folded, "new or changed source")
    say(f"Read {read} with the judge `{result.judge}`{calls}.{left}")
    show_figures(figures)
    if result.recorded:
        say(f"Recorded {counted(result.recorded, 'note')} without review, as unverified.")
    say(
        f"{counted(waiting, 'candidate')} in the inbox."
        + " Review with `recalld inbox`." * bool(waiting)
    )


@inbox_app.callback()
def review_inbox(
    context: typer.Context,
    project: Project = None,
    everything: AllProjects = False,
    only_list: Annotated[bool, typer.Option("--list", help="List them, and ask nothing.")] = False,
    rejected: Annotated[bool, typer.Option("--rejected", help="List the rejected ones.")] = False,
    as_json: AsJson = False,
) -> None:
    """Accept, edit or reject what distillation found, with one key each."""
    if context.invoked_subcommand:
        return
    check_scope(project, everything)
    backend = as_author()
    if rejected:
        listed = backend.call(inbox.rejected_candidates, project, everything=everything)
        for candidate in () if as_json else listed:
            show_candidate(candidate)
        told = (
            f"{counted(len(listed), 'rejected candidate')}. `recalld inbox undo ID` restores one."
        )
        print_json({"candidates": listed}) if as_json else say(told)
        return
    found, narrowed = backend.call(inbox.list_candidates, project, everything=everything)
    if as_json:
        print_json(found)
    elif not found.candidates:
        where = " for this project. --all covers every one" if narrowed else ""
        say(f"The inbox is empty{where}. `recalld distil` looks for more.")
    elif only_list or not (sys.stdin.isatty() and sys.stdout.isatty()):
        for candidate in found.candidates:
            show_candidate(candidate)
        say("Decide with `recalld inbox accept ID…`, `reject ID…` or `reject --all`.")
    else:
        review(backend, found.candidates)


@inbox_app.command()
def accept(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help=_IDS)],
    text: Wording = None,
    anchor: Annotated[
        list[str] | None,
        typer.Option(help="In place of the proposed anchors; '' for none. May be repeated."),
    ] = None,
    supersede: Annotated[
        bool | None,
        typer.Option(
            "--supersede/--keep-old",
            help="The note that it contradicts. It is superseded, unless it is the younger.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make candidates notes, signed off by you."""
    if len(ids) == 1:
        anchors = list(filter(None, anchor)) if anchor else None
        saved = as_author().call(
            inbox.accept_candidate, ids[0], text, anchors=anchors, supersede=supersede
        )
        tell_notices(saved)
        print_json(saved) if as_json else show_saved(saved)
        return
    if text is not None or anchor:
        raise RecalldError("--text and --anchor edit one candidate. Give one id with them.")
    notes = as_author().call(inbox.accept_candidates, ids, supersede=supersede)
    for saved in notes:
        tell_notices(saved)
    if len(notes) < len(set(ids)):
        tell(f"Passed over {len(set(ids)) - len(notes):,} that said the same as another.")
    if as_json:
        print_json({"notes": notes})
    for saved in () if as_json else notes:
        show_saved(saved)


@inbox_app.command()
def reject(
    ids: Ids = None,
    rest: Annotated[bool, typer.Option("--all", help="All that are left in the project.")] = False,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Reject candidates. They are not proposed again, unless you undo it."""
    if bool(ids) == rest or (ids and project):
        raise RecalldError("Give either candidates' ids, or --all for all that are left.")
    backend = as_author()
    whole = (
        backend.call(inbox.reject_candidates, ids)
        if ids
        else backend.call(inbox.reject_rest, project)
    )
    one = {"id": whole[0]} if len(whole) == 1 else {}
    if as_json:
        print_json(one | {"ids": whole, "rejected": True})
    elif one:
        say(f"Rejected {whole[0][:12]}.")
    else:
        say(f"Rejected {counted(len(whole), 'candidate')}. `recalld inbox undo` takes that back.")


@inbox_app.command()
def undo(ids: Ids = None, project: Project = None, as_json: AsJson = False) -> None:
    """Take back the verdicts on these candidates, or else the latest. Their notes are withdrawn."""
    whole = as_author().call(inbox.undo_verdicts, ids or [], project)
    told = f"Undid the verdict on {counted(len(whole), 'candidate')}."
    print_json({"ids": whole}) if as_json else say(told)


@app.command()
def scan(
    project: Project = None,
    everything: AllProjects = False,
    listed: Annotated[bool, typer.Option("--list", help="Show each decision too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count a repository's decisions by where they are written."""
    check_scope(project, everything)
    with several_calls():
        report = _distilled(project, everything)
        found = connect(working_folder()).call(inbox.scan_decisions, project, everything=everything)
    for notice in report.run.notices:
        tell(f"{notice} The counts may be too low.")
    if as_json:
        print_json(found)
        return
    if not found.total:
        say("No decisions were found.")
        return
    say(f"{counted(found.total, 'decision')} found by the judge `{report.run.judge}`")
    rows = [(_PLACES[place], n, f"{n / found.total:.0%}") for place, n in found.places.items()]
    say_table(("written in", "decisions", "share"), rows)
    if not report.reads_github:
        say("GitHub was not read: `distil.github.repositories` turns that on.")
    if listed:
        say()
        rows_listed = [(d.place, d.at, one_line(d.text, 120)) for d in found.decisions]
        say_table(("written in", "when", "decision"), rows_listed)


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


@profile_app.command("reject")
def reject_rule(id: Id, as_json: AsJson = False) -> None:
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
