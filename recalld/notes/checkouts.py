"""The checkouts in which anchors are checked, and what their default branches show."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import structlog
from msgspec.structs import replace

from recalld.core.errors import RecalldError
from recalld.core.git.checkout import Checkout, find_checkout, is_folder, real
from recalld.core.git.config import UnreadableRepositoryError
from recalld.core.git.identity import describe
from recalld.history.directory import Directory, Reach
from recalld.notes import anchors
from recalld.notes.anchors.commits import git
from recalld.notes.anchors.files import UnreadableFileError
from recalld.notes.callers import Fallback, NoteReader, RemoteCheckout, Where
from recalld.notes.events import BranchCheck, NoteAnchor, Observed
from recalld.notes.states import NoteState

log = structlog.get_logger()

_ROOT = re.compile("commit:[0-9a-f]+")


class CheckoutState(NamedTuple):
    """A checkout as it is now."""

    checkout: Checkout | RemoteCheckout
    identity: str
    identities: set[str]
    """All that it is or was known as, after merges."""
    position: anchors.Position
    clone: str


class CheckoutStates:
    """Looks at each folder once, so it lasts for one read."""

    def __init__(self, directory: Directory, machine: str) -> None:
        self._directory, self._machine = directory, machine
        self._sites: dict[Where | str, CheckoutState | None] = {}

    def at(self, folder: Where | str) -> CheckoutState | None:
        if isinstance(folder, RemoteCheckout):
            known = {self._directory.effective(folder.identity)}
            return CheckoutState(folder, folder.identity, known, folder.position, folder.clone)
        if folder not in self._sites:
            try:
                self._sites[folder] = self._find(real(folder))
            except UnreadableRepositoryError as error:  # Its anchors say that none was looked at.
                log.warning("checkout_unreadable", error=str(error))
                self._sites[folder] = None
        return self._sites[folder]

    def of(self, note: NoteState, folder: Where | str | None) -> CheckoutState | None:
        """The checkout that holds `folder`, if it is one of the note's repository."""
        repository = note.written.repository
        site = self.at(folder) if folder and repository else None
        same = (
            site
            and repository
            and self._directory.effective(repository.identity) in site.identities
        )
        return site if same else None

    def home(self, note: NoteState) -> CheckoutState | None:
        """The clone that the note was written in, if it is here."""
        repository = note.written.repository
        return self.of(note, repository.folder) if repository else None

    def judging(
        self, note: NoteState, folder: Where | None, fallback: Fallback | None
    ) -> CheckoutState | None:
        """The checkout in which a reader's note is judged. With none, it goes by the record."""
        if (own := self.of(note, folder)) or fallback == "default-branch":
            return own
        home = self.home(note)
        return home if home and (fallback == "home" or home.position.on_default_branch) else None

    def _find(self, folder: Path) -> CheckoutState | None:
        checkout = find_checkout(folder) if is_folder(folder) else None
        if checkout is None or checkout.top == checkout.common:
            return None
        position = anchors.position(checkout.top)
        config = checkout.common / "config"
        stamp = (position.commit, config.stat().st_ctime_ns if config.exists() else 0)
        clone = blake2b(self._machine.encode() + bytes(checkout.common), digest_size=8).hexdigest()
        try:
            identity = _identity(checkout, stamp)
        except UnreadableRepositoryError:  # Its files can be checked all the same.
            if not (recorded := self._directory.in_folder(str(checkout.top))):
                raise
            identity = max(recorded)
        known = {identity} | _former_identities(self._directory, checkout, identity)
        return CheckoutState(
            checkout, identity, set(map(self._directory.effective, known)), position, clone
        )


@lru_cache(maxsize=256)
def _identity(checkout: Checkout, _stamp: object) -> str:
    return describe(checkout).identity


def check(site: CheckoutState, anchor: str, baseline: str | None) -> anchors.Check:
    """An anchor in the working tree."""
    return _checked(site, anchor, baseline, tip=False)


def check_tip(site: CheckoutState, anchor: str, baseline: str | None) -> anchors.Check:
    """An anchor at the tip of the default branch."""
    return _checked(site, anchor, baseline, tip=True)


def parse(site: CheckoutState, text: str, folder: Where) -> anchors.Anchor:
    """An anchor as it was typed in `folder`."""
    if isinstance(site.checkout, RemoteCheckout):
        return anchors.load(site.checkout.typed.get(text, text))
    assert isinstance(folder, Path)
    return anchors.parse(text, site.checkout.top, folder)


def _checked(site: CheckoutState, anchor: str, baseline: str | None, *, tip: bool) -> anchors.Check:
    if isinstance(site.checkout, RemoteCheckout):
        return site.checkout.check(anchor, baseline, tip=tip)
    how = anchors.check_default_branch if tip else anchors.check
    try:
        return how(anchors.load(anchor), site.checkout.top, baseline)
    except RecalldError as error:  # One from a newer version, or that redaction has changed.
        return anchors.Check("unknown", str(error))


def first_check(site: CheckoutState, anchor: str) -> anchors.Check:
    """An anchor in the working tree, with what was probably meant if it does not resolve."""
    found = check(site, anchor, None)
    if found.state == "broken" and isinstance(site.checkout, Checkout):
        return replace(found, nearest=anchors.nearest(anchors.load(anchor), site.checkout.top))
    return found


def reason_of(found: anchors.Check, recorded: NoteAnchor) -> str:
    """A small edit to a symbol may leave a note true. A rewrite seldom does."""
    much = found.state == "broken" and anchors.has_changed_much(recorded.sketch, found.sketch)
    return f"{found.reason}, and by much: most of its code is different" if much else found.reason


def snapshot(site: CheckoutState, anchor: str, *, about: bool) -> NoteAnchor:
    """Take an anchor as it is now for the measure of later checks."""
    here = first_check(site, anchor)
    tip, commit = check_tip(site, anchor, here.fingerprint), site.position.default_commit
    held = commit is not None and here.state == tip.state == "holds"
    default = BranchCheck("holds", commit, site.clone) if commit and held else None
    reason = "" if here.state == "holds" else here.reason
    return NoteAnchor(
        anchor, here.state, about, reason, here.fingerprint, default, here.sketch, here.nearest
    )


def observe(note: NoteState, sites: Iterable[CheckoutState]) -> Iterator[Observed]:
    """What these clones' default branches show that is not on record: a break or a recovery."""
    clones = {site.clone: site for site in sites}.values()
    for recorded in note.anchors:
        baseline, last = recorded.baseline, recorded.default
        for site in clones:
            commit = site.position.default_commit
            if commit is None or (last and last.commit == commit):
                continue
            tip = check_tip(site, recorded.anchor, baseline)
            expected = last.state if last else "broken"
            if tip.state in ("unknown", expected) or (last and not _is_news(site, commit, last)):
                continue
            reason = reason_of(tip, recorded) if tip.state == "broken" else ""
            baseline = baseline or tip.fingerprint
            last = BranchCheck(tip.state, commit, site.clone, reason)
            yield Observed(recorded.anchor, last, baseline)


def _is_news(site: CheckoutState, commit: str, last: BranchCheck) -> bool:
    """A clone that is behind another must not undo what that one saw."""
    return site.clone == last.clone or has_passed(site, commit, last.commit)


def has_passed(site: CheckoutState, commit: str, other: str) -> bool:
    if isinstance(site.checkout, RemoteCheckout):
        return other not in site.checkout.behind
    return _ask(site.checkout, "merge-base", "--", commit, other) not in ("", commit)


@lru_cache(maxsize=256)
def _ask(checkout: Checkout, *arguments: str) -> str:
    """Ask git about commits, once. The answer is empty if it does not have them."""
    try:
        return git(checkout, *arguments).decode(errors="replace").strip()
    except UnreadableFileError as error:
        log.debug("commit_unknown", repository=str(checkout.top), error=str(error))
        return ""


def _former_identities(directory: Directory, checkout: Checkout, identity: str) -> set[str]:
    """What a repository was known as before its first commit, or before it had a remote."""
    return {
        project
        for project in directory.in_folder(str(checkout.main)) - {identity}
        if project.startswith("path:")
        or (_ROOT.fullmatch(project) and _ask(checkout, "cat-file", "-t", project[7:]))
    }


def reach(directory: Directory, reader: NoteReader) -> Reach:
    """The reader's projects, with the notes that its own repository got under another identity."""
    site = reader.projects and reader.folder and CheckoutStates(directory, "").at(reader.folder)
    if reader.projects and site and directory.effective(site.identity) in reader.projects:
        return directory.reach(reader.projects | site.identities)
    return directory.reach(reader.projects)


def readable(directory: Directory, reader: NoteReader, notes: list[NoteState]) -> list[NoteState]:
    covers = reach(directory, reader).covers
    return [note for note in notes if covers(note.written.project, note.written.tenant)]
