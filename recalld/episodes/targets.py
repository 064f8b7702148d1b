"""What `blame` is asked about, read from the checkout: lines of a file, or a commit's changes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from difflib import SequenceMatcher
from pathlib import Path

from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.git import commands
from recalld.core.git.checkout import Checkout, is_folder, real
from recalld.core.git.commands import GitError
from recalld.core.text import counted
from recalld.episodes import lines

LONGEST_TARGET = 1000
_LARGEST_FILE = 2 * 1024**2
_MOST_FILES = 300
_LONGEST_COMPARED = 5000
_BLAME_SECONDS = 5
_RANGE = re.compile(r"(.+?):(\d{1,18})(?:-(\d{1,18})|:\d+)?", re.S | re.A)
_BLAMED = re.compile(rb"([0-9a-f]{40,64}) \d+ \d+.*")


@dataclass(frozen=True)
class GitCommit:
    hash: str
    subject: str
    author: str
    authored: datetime
    committed: datetime
    """Later than `authored` after a rebase, a squash or an amendment."""

    @property
    def by_a_bot(self) -> bool:
        return self.author.lower().endswith(("[bot]", "-bot", " bot"))


@dataclass
class File:
    path: str
    text: list[bytes]
    asked: list[int]
    """Places in `text`, from 0."""
    origins: dict[int, GitCommit] = field(default_factory=dict)
    """The commit that brought each line. An uncommitted line has none."""
    former_paths: set[str] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    """Marks of the lines that the commit took out."""


@dataclass
class Target:
    files: list[File]
    commit: GitCommit | None = None
    whole_file: bool = False
    notices: list[str] = field(default_factory=list)
    missing: RecalldError | None = None
    """There is no such file. That is an error unless a session once wrote it."""


def read(checkout: Checkout, folder: Path, target: str) -> Target:
    """A path starts at `folder`, or else at the repository's top. A file goes before a commit."""
    if not target or len(target) > LONGEST_TARGET or "\0" in target:
        raise RecalldError("Give a PATH, PATH:LINE, PATH:FROM-TO or a commit.")
    try:
        return _read(checkout, folder, target)
    except (GitError, OSError) as error:
        raise RecalldError(f"The checkout {checkout.top} cannot be read: {error}") from error


def _read(checkout: Checkout, folder: Path, target: str) -> Target:
    def located(name: str) -> Path:
        places = [real(folder / name), real(checkout.top / name)]
        return next(filter(os.path.exists, places), places[0])

    ranged = None if os.path.exists(located(target)) else _RANGE.fullmatch(target)  # noqa: PTH110
    place = located(ranged[1] if ranged else target)
    if not place.is_relative_to(checkout.top) or place.is_relative_to(checkout.top / ".git"):
        raise RecalldError(f"{target!r} is outside the repository {checkout.top}.")
    path = place.relative_to(checkout.top).as_posix()
    if is_folder(place) or not os.path.isfile(place):  # noqa: PTH113
        if not ranged and (found := _commit_named(checkout, target)):
            return _changes(checkout, *found)
        if is_folder(place):
            raise RecalldError(f"{target!r} is a folder. Give a file or a commit.")
        hint = " The clone is shallow: `git fetch --unshallow` completes it."
        missing = NotFoundError(
            f"{target!r} is neither a file nor a commit of this clone."
            + hint * _is_shallow(checkout)
        )
        if ranged:
            raise missing
        return Target([File(path, [], [])], whole_file=True, missing=missing)
    text = _text(place, path)
    first, last = (int(ranged[2]), int(ranged[3] or ranged[2])) if ranged else (1, len(text))
    if ranged and not 1 <= first <= last:
        raise RecalldError("Lines count from 1, and a range goes upward: PATH:FROM-TO.")
    if last > len(text):
        raise RecalldError(f"{path} has {counted(len(text), 'line')}, so no line {last}.")
    file = File(path, text, list(range(first - 1, last)))
    return Target([file], whole_file=not ranged, notices=list(_trace(checkout, file)))


def _text(place: Path, path: str) -> list[bytes]:
    if place.stat().st_size > _LARGEST_FILE:
        raise RecalldError(f"{path} is larger than the {_LARGEST_FILE >> 20} MiB that blame reads.")
    if _is_binary(content := place.read_bytes()):
        raise RecalldError(f"{path} is a binary file, and has no lines.")
    return _split(content)


def _is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000]


def _split(content: bytes) -> list[bytes]:
    content = content.removeprefix(b"\xef\xbb\xbf")
    return content.removesuffix(b"\n").split(b"\n") if content else []


def _is_shallow(checkout: Checkout) -> bool:
    return (checkout.common / "shallow").exists()


def _git(checkout: Checkout, *arguments: str) -> bytes:
    return commands.run(checkout.private, *arguments)


def _trace(checkout: Checkout, file: File) -> Iterator[str]:
    """Fill in what git knows of each line, and yield what it could not tell.

    It blames HEAD and not the file on disk, which git would pass through the clone's filters.
    """
    if _is_shallow(checkout):
        yield "The clone is shallow, so older lines are matched by their text alone."
    if not _commit_named(checkout, "HEAD") or not _git(
        checkout, "ls-tree", "HEAD", "--", file.path
    ):
        return
    options = ("-w", "--line-porcelain", "--no-textconv", "--ignore-revs-file=")
    try:
        output = commands.run(
            checkout.private,
            *("-c", "core.quotePath=false", "blame", *options, "HEAD", "--", file.path),
            seconds=_BLAME_SECONDS,
        )
    except GitError as error:
        yield f"`git blame` failed, so lines are matched by their text alone: {error}"
        return
    committed: list[tuple[bytes, GitCommit]] = []
    about: dict[bytes, bytes] = {}
    for row in output.split(b"\n"):
        if row.startswith(b"\t"):
            fields = (b"hash", b"summary", b"author", b"author-time", b"committer-time")
            committed.append((row[1:].strip(), _commit(*(about.get(key, b"") for key in fields))))
            file.former_paths.add(os.fsdecode(about[b"filename"]))
        elif found := _BLAMED.fullmatch(row):
            about = {b"hash": found[1]}
        else:
            key, _, about[key] = row.partition(b" ")
    now = [line.strip() for line in file.text]
    for then, place in _same_lines([line for line, _ in committed], now):
        file.origins[place] = committed[then][1]


def _same_lines(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int]]:
    """Comparing is quadratic at worst, so a long changed stretch counts as uncommitted."""
    head = _same_start(old, new)
    tail = _same_start(old[head:][::-1], new[head:][::-1])
    yield from ((at, at) for at in range(head))
    yield from ((len(old) - back, len(new) - back) for back in range(1, tail + 1))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) <= _LONGEST_COMPARED:
        for a, b, size in SequenceMatcher(None, old, new).get_matching_blocks():
            yield from ((head + a + at, head + b + at) for at in range(size))


def _same_start(old: list[bytes], new: list[bytes]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _commit(name: bytes, subject: bytes, author: bytes, *times: bytes) -> GitCommit:
    authored, committed = (datetime.fromtimestamp(int(at or 0), UTC) for at in times)
    texts = (text.decode(errors="replace") for text in (name, subject, author))
    return GitCommit(next(texts), next(texts), next(texts), authored, max(authored, committed))


def _commit_named(checkout: Checkout, name: str) -> tuple[GitCommit, list[str]] | None:
    """With its parents."""
    if not name.isprintable():
        return None
    try:
        found = commands.run(
            checkout.private, "cat-file", "--batch-check", lines=[f"{name}^{{commit}}"]
        ).split()
    except GitError:  # It refuses some names, such as a branch's upstream that is not set.
        return None
    if found[-1] == b"ambiguous":
        raise RecalldError(f"More than one commit starts with {name!r}. Give more of its hash.")
    if found[-1] == b"missing":
        return None
    shape = "--format=%H%x00%s%x00%an%x00%at%x00%ct%x00%P"
    row = _git(checkout, "rev-list", "-1", shape, found[0].decode()).split(b"\n")[1]
    *fields, parents = row.split(b"\0")
    return _commit(*fields), parents.decode().split()


def _changes(checkout: Checkout, commit: GitCommit, parents: list[str]) -> Target:
    """A merge is asked about what it has of its own, or else about all that it brought in."""
    if not parents and _is_shallow(checkout):
        raise RecalldError(
            f"This shallow clone starts at {commit.hash[:7]}, so what that commit changed is not"
            " known. `git fetch --unshallow` completes it."
        )
    sides = [_against(checkout, commit, parent) for parent in parents[:2] or ["--root"]]
    target = sides[0]
    if len(sides) > 1:
        other = {file.path: set(file.asked) for file in sides[1].files}
        own = {f.path: sorted(other.get(f.path, set()).intersection(f.asked)) for f in target.files}
        if any(own.values()):
            target.files = [
                File(f.path, f.text, own[f.path], f.origins, f.former_paths) for f in target.files
            ]
    return target


def _against(checkout: Checkout, commit: GitCommit, parent: str) -> Target:
    listing = ("diff-tree", "-r", "-z", "-M", "--no-commit-id", parent, commit.hash)
    words = iter(os.fsdecode(_git(checkout, *listing)).split("\0")[:-1])
    changed = []
    for row in words:
        *_, old, new, status = row.split()
        former = next(words)
        changed.append((old, new, former, next(words) if status[0] in "RC" else former))
    target = Target([], commit)
    if len(changed) > _MOST_FILES:
        target.notices.append(f"Only {_MOST_FILES} of its {len(changed):,} files were compared.")
        changed = changed[:_MOST_FILES]
    names = [name for row in changed for name in row[:2]]
    blobs = commands.objects(checkout.private, names, _LARGEST_FILE)
    contents = {name: blob for name, blob in blobs.items() if not _is_binary(blob)}
    marks = {name: lines.marks(contents.get(name, b"")) for name in names}
    # Lines that only moved to another file were not written for this commit.
    left = set[int]().union(*(marks[old] - marks[new] for old, new, _, _ in changed))
    came = set[int]().union(*(marks[new] - marks[old] for old, new, _, _ in changed))
    for old, new, former, path in changed:
        text, fresh = _split(contents.get(new, b"")), marks[new] - marks[old] - left
        squeezed = lines.squeezed(b"\n".join(text))
        asked = [at for at, line in enumerate(squeezed) if lines.mark(line) in fresh]
        origins, removed = dict.fromkeys(asked, commit), marks[old] - marks[new] - came
        target.files.append(File(path, text, asked, origins, {former}, removed))
    return target
