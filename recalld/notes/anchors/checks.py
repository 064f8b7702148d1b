"""Whether an anchor holds, in a working tree or at the tip of the default branch."""

import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from recalld.core.git.checkout import find_checkout, is_folder, real
from recalld.core.text import printable
from recalld.notes.anchors.anchor import Anchor
from recalld.notes.anchors.commits import CommitTree
from recalld.notes.anchors.files import AbsentError, Files, Memo, UnreadableFileError
from recalld.notes.anchors.manifests import Manifest, read_manifest
from recalld.notes.anchors.outline import read_outline
from recalld.notes.anchors.references import position
from recalld.notes.anchors.worktree import WorkingTree

_witnesses: Memo[str] = Memo(4096)
"""The manifest in which a dependency was last seen, which is asked first."""


class Check(msgspec.Struct, frozen=True):
    state: Literal["holds", "broken", "unknown"]
    reason: str
    fingerprint: str | None = None
    """Of a symbol that was found: the baseline to keep with a new note."""
    sketch: tuple[int, ...] = ()
    """Of that symbol as it is now, to tell later how much it has changed."""
    nearest: str | None = None
    """What was probably meant, if a new note's anchor does not resolve."""


def check(anchor: Anchor, checkout: Path, baseline: str | None = None) -> Check:
    """Check against the working tree as it is now."""
    return check_all([(anchor, baseline)], checkout)[0]


def check_all(anchors: Iterable[tuple[Anchor, str | None]], checkout: Path) -> list[Check]:
    """Check anchors with their baselines, walking the checkout's folders at most once."""
    if not is_folder(checkout):
        return [Check("unknown", printable(f"the checkout {checkout} is gone")) for _ in anchors]
    checker = _Checker(WorkingTree(checkout))
    return [checker.check(anchor, baseline) for anchor, baseline in anchors]


def check_default_branch(anchor: Anchor, checkout: Path, baseline: str | None = None) -> Check:
    """Check against what is committed on the default branch."""
    found, where = find_checkout(real(checkout)), position(checkout)
    if found is None or where.default_commit is None:
        return Check("unknown", "there is no default branch with a commit")
    try:
        result = _Checker(CommitTree(found, where.default_commit)).check(anchor, baseline)
    except UnreadableFileError as error:
        result = Check("unknown", f"the repository {error}")
    reason = printable(f"on {where.default_branch}, {result.reason}")
    return msgspec.structs.replace(result, reason=reason)


def all_dependencies(checkout: Path) -> set[str]:
    """Every dependency that a readable manifest of the working tree declares."""
    tree = WorkingTree(checkout)
    return {name for _, manifest in _read(tree, tree.manifests()) for name in manifest.names}


class _Checker:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._unread = _read(files, files.manifests())
        self._manifests: list[tuple[str, Manifest]] = []

    def check(self, anchor: Anchor, baseline: str | None) -> Check:
        path, name = anchor.path or "", anchor.name or ""
        try:
            if anchor.kind == "dep":
                result = self._dependency(name)
            elif anchor.kind == "symbol":
                result = self._symbol(path, name, baseline)
            else:
                self._files.require(path)
                result = Check("holds", f"{path} exists")
        except AbsentError as error:
            result = Check("broken", f"{path} {error}")
        except UnreadableFileError as error:
            result = Check("unknown", f"{path} {error}")
        return msgspec.structs.replace(result, reason=printable(result.reason))

    def _symbol(self, path: str, name: str, baseline: str | None) -> Check:
        outline = self._files.parsed(path, read_outline)
        meant, possible, sketch = outline.fingerprints(name)
        if not meant:
            return Check("broken", f"{name} is not defined in {path}")
        if baseline is None:
            return Check("holds", f"{name} is defined in {path}", ",".join(meant), sketch)
        # A namesake that was added since is an edit elsewhere.
        if set(baseline.split(",")) <= set(possible):
            return Check("holds", f"{name} is unchanged in {path}", baseline)
        return Check("broken", f"{name} has changed in {path}", ",".join(meant), sketch)

    def _dependency(self, name: str) -> Check:
        files = self._files
        key = (files.top, name) if isinstance(files, WorkingTree) else None
        if isinstance(files, WorkingTree) and (witness := _witnesses.get(key)):
            nearby = (path for path in files.manifests(toward=witness) if path == witness)
            if any(manifest.declares(name) for _, manifest in _read(files, nearby, False)):
                return Check("holds", f"{name} is a dependency in {witness}")
        doubt = None
        for path, manifest in self._all_manifests():
            if manifest.declares(name):
                _witnesses.keep(key, path)
                return Check("holds", f"{name} is a dependency in {path}")
            if manifest.problem and not doubt:
                doubt = f"{path} {manifest.problem}, so {name} cannot be checked"
        if doubt:
            return Check("unknown", doubt)
        return Check("broken", f"{name} is not a dependency in any manifest")

    def _all_manifests(self) -> Iterator[tuple[str, Manifest]]:
        """Read no further than the caller goes, and nothing twice."""
        yield from self._manifests
        for item in self._unread:
            self._manifests.append(item)
            yield item


def _read(
    files: Files, paths: Iterable[str], includes: bool = True
) -> Iterator[tuple[str, Manifest]]:
    """Manifests with the files they include. What cannot be read has a `problem`."""
    seen: set[str] = set()
    try:
        for first in paths:
            pending = [first]
            for path in pending:
                if path in seen:
                    continue
                seen.add(path)
                try:
                    manifest = files.parsed(path, read_manifest)
                except (AbsentError, UnreadableFileError) as error:
                    manifest = Manifest("python", problem=str(error))
                yield path, manifest
                for include in manifest.includes if includes else ():
                    folder = posixpath.dirname(path)
                    pending.append(posixpath.normpath(posixpath.join(folder, include)))
    except (UnreadableFileError, OSError) as error:
        yield "the repository", Manifest("python", problem=f"cannot be searched ({error})")
