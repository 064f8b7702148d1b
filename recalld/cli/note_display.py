"""Notes on the console. Trust never appears without how it was earned."""

import typer

from recalld.cli.common import local_time, say, say_table, tell, trust_colour
from recalld.core.text import counted, printable
from recalld.notes.additions import Saved
from recalld.notes.story import Story
from recalld.notes.views import Note


def show_note(note: Note) -> None:
    kind = f"{note.severity} {note.kind}" if note.severity in ("critical", "high") else note.kind
    home = {"global": "everywhere", "tenant": f"tenant {note.tenant}"}.get(note.scope, note.project)
    session = f"session {note.session_id or 'unknown'}" if note.scope == "session" else None
    tier = "pinned" if note.pinned else f"tier {note.tier}"
    heading = (note.id[:12], kind, home, session, local_time(note.at), tier)
    typer.secho(_line("  ".join(filter(None, heading))), bold=True)
    for line in printable(note.text).split("\n"):
        say(f"    {line}")
    colour = trust_colour(note.earned_by, stale=note.stale)
    typer.secho(_line(f"  {note.trust_label}: {note.trust_reason}"), fg=colour)
    details = {
        "anchors": ", ".join(note.anchors),
        "checked in": note.checked_in,
        _use_of_triggers(note): ", ".join(note.triggers),
        "superseded by": _successor(note),
    }
    for name, value in details.items():
        if value:
            typer.secho(_line(f"  {name}: {value}"), dim=True)
    say()


def _use_of_triggers(note: Note) -> str:
    if note.refuses:
        return "refuses"
    return "would refuse, if confirmed" if note.refuse and not note.superseded_by else "triggers"


def _successor(note: Note) -> str:
    if note.superseded_by == note.id:
        return "nothing: it was withdrawn"
    return "a note that was forgotten" if note.successor_gone else (note.superseded_by or "")[:12]


def tell_notices(saved: Saved) -> None:
    for notice in saved.notices:
        tell(notice)


def show_saved(saved: Saved) -> None:
    if saved.duplicate:
        say("This was known already:")
    show_note(saved)
    if saved.similar:
        say("It is close to the following. To replace one, run this again with --supersedes ID.\n")
    for note in saved.similar:
        show_note(note)


def show_story(story: Story) -> None:
    show_note(story)
    rows = [
        (h.at, h.who, h.tool or h.origin, h.machine, h.session_id, (h.commit or "-")[:7], h.what)
        for h in story.history
    ]
    say_table(("when", "who", "through", "machine", "session", "commit", "what"), rows)
    say(f"\nRead {counted(story.reads, 'time')}; {story.helpful} helpful, {story.unhelpful} not.")
    offers = story.injections
    states = ("delivered", "pending", "missing", "unverifiable")
    fates = ", ".join(f"{count} {state}" for state in states if (count := getattr(offers, state)))
    say(f"Offered to agents {counted(offers.offered, 'time')}{': ' if fates else ''}{fates}.")
    for offer in offers.latest:
        place = f"{offer.tool} session {offer.session_id} on {offer.machine}"
        say(_line(f"  {local_time(offer.at)}  {offer.state}, at {offer.moment}, in {place}"))
    for check in story.checks:
        state = "never resolved" if check.never_held else f"now {check.state}"
        say(_line(f"Anchor {check.anchor}, {state}: {check.reason}"))
    for evidence in story.evidence:
        source = evidence.session_id or evidence.commit or story.source or "its source"
        say(_line(f"Evidence from {source}: {evidence.quote}"))
    if story.supersedes:
        say("\nIt superseded:\n")
    for old in story.supersedes:
        show_note(old)


def _line(text: str) -> str:
    return printable(text).replace("\n", " ")
