"""Showing candidates, and going through them with one key each."""

import os
import sys
import termios
import tty
from collections.abc import Collection, Sequence

import typer

from recalld.backend import Backend
from recalld.cli.common import local_time, say, tell
from recalld.cli.note_display import tell_notices
from recalld.core.errors import RecalldError
from recalld.core.text import counted, one_line, printable
from recalld.distil.inbox import Candidate
from recalld.distil.shapes import FindingEvidence
from recalld.distil.status import Figures
from recalld.service import inbox

_KEYS = {
    "a": "accept",
    "e": "edit",
    "r": "reject",
    "s": "skip",
    "!": "reject the rest",
    "q": "quit",
}
_BOTH = {"b": "accept and keep both"}
_UNDO = {"u": "undo"}
_QUOTED, _RECOGNISED = 500, 100
_END_OF_INPUT = "\x04"


def show_candidate(candidate: Candidate) -> None:
    facts = [
        candidate.id[:12],
        candidate.kind.replace("_", " "),
        candidate.project,
        local_time(candidate.at),
    ]
    typer.secho(printable("  ".join(filter(None, [*facts, f"({candidate.signal})"]))), dim=True)
    typer.secho(printable(f"  {candidate.text}"), bold=True)
    for evidence in candidate.evidence:
        # What has just been read need only be recognised.
        is_read = " ".join(evidence.quote.split()) in candidate.text
        show_evidence(evidence, _RECOGNISED if is_read else _QUOTED)
    if candidate.triggers:
        say(f"    shown before a command with: {', '.join(candidate.triggers)}")
    if candidate.anchors:
        say(f"    about {', '.join(candidate.anchors)}")
    if old := candidate.supersedes:
        say(f"    would supersede {old.id[:12]} of {local_time(old.at)}: {one_line(old.text, 200)}")
        if old.pinned:
            say("    and be pinned in its place")
        if old.refuse:
            say("    and end its refusal of commands")
    say()


def show_evidence(evidence: FindingEvidence, characters: int = _QUOTED) -> None:
    commit = evidence.commit and f"commit {evidence.commit[:10]}"
    session = evidence.session_id and f"session {evidence.session_id}"
    where = evidence.url or evidence.path or commit or session or "a note"
    say(f'    {one_line(where, 200)}: "{one_line(evidence.quote, characters)}"')


def show_figures(figures: Figures) -> None:
    stages = ", ".join(f"{stage} {count:,}" for stage, count in figures.dropped.items() if count)
    thrown = f"{sum(figures.dropped.values()):,} thrown away" + f" ({stages})" * bool(stages)
    ruled = f"{figures.accepted:,} accepted, {figures.rejected:,} rejected"
    parts = f"{thrown}, {ruled} and {figures.waiting:,} waiting"
    say(f"Proposed so far: {figures.proposed:,}. Of those, {parts}.")
    if figures.cut:
        say(f"Of {counted(figures.cut, 'very long turn')}, only the start was read.")


def review(backend: Backend, listed: Sequence[Candidate]) -> None:
    candidates, place, ruled = list(listed), 0, list[int]()
    while place < len(candidates):
        candidate = candidates[place]
        show_candidate(candidate)
        keys = _KEYS | (_BOTH if candidate.supersedes else {}) | (_UNDO if ruled else {})
        choices = "  ".join(f"[{key}] {meaning}" for key, meaning in keys.items())
        key = _pressed(f"{place + 1} of {len(candidates)}  {choices} ", keys)
        say(key)
        if key == "q":
            return
        try:
            if key == "!":
                ids = backend.call(inbox.reject_candidates, [c.id for c in candidates[place:]])
                say(f"Rejected {len(ids):,}. `recalld inbox undo` takes that back.")
                return
            if key == "u":
                backend.call(inbox.undo_verdicts, [candidates[ruled[-1]].id])
                place = ruled.pop()
                continue
            say(_act(backend, candidate, key) + "\n")
            ruled += [] if key == "s" else [place]
        except RecalldError as error:
            tell(f"{error}\n")
            waiting = backend.call(inbox.list_candidates, everything=True).inbox.candidates
            now = {each.id: each for each in waiting}
            rest = [now[each.id] for each in candidates[place:] if each.id in now]
            candidates[place:] = rest  # Some were changed, or decided elsewhere.
            continue
        place += key not in "u!"


def _pressed(question: str, keys: Collection[str]) -> str:
    """`typer.getchar` would drop a key that is pressed just as the question appears."""
    terminal = sys.stdin.fileno()
    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal, termios.TCSANOW)
    try:
        typer.echo(question, nl=False)
        while (key := os.read(terminal, 1).decode(errors="replace").lower()) not in keys:
            if key in ("", _END_OF_INPUT):
                return "q"
            if key == "\x1b":  # An arrow key's sequence ends in a letter.
                termios.tcflush(terminal, termios.TCIFLUSH)
            typer.echo("\a", nl=False)
        return key
    finally:
        termios.tcsetattr(terminal, termios.TCSANOW, before)


def _act(backend: Backend, candidate: Candidate, key: str) -> str:
    if key == "s":
        return "Skipped."
    if key == "r":
        backend.call(inbox.reject_candidate, candidate.id)
        return "Rejected."
    text = _edited(candidate.text) if key == "e" else None
    saved = backend.call(
        inbox.accept_candidate,
        candidate.id,
        text,
        supersede=key != "b",
        revision=candidate.revision,
    )
    tell_notices(saved)
    return f"Saved as note {saved.id[:12]}."


def _edited(text: str) -> str:
    """On the line itself. Where the terminal's library cannot fill it in, it starts empty."""
    import readline  # Importing it may write control sequences to the terminal.

    readline.set_startup_hook(lambda: readline.insert_text(printable(text)))
    try:
        return input("> ")
    finally:
        readline.set_startup_hook()
