"""Reading commits and decision documents out of a repository's objects."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from recalld.core.git import commands
from recalld.core.git.checkout import Checkout
from recalld.core.git.config import read_text
from recalld.core.text import TRIM_MARK, storable
from recalld.history.repository_items import DependencyChange, RepositoryItem
from recalld.notes import anchors
from recalld.notes.anchors.files import decoded
from recalld.notes.anchors.manifests import is_foreign

_LARGEST_OBJECT = 2 * 1024**2
_MOST_FILES = _MOST_MANIFESTS = 20
_LAST_SECOND = 2**33
_SCHEMA = re.compile(
    r"(?i)(?:^|/)(?:migrations?|migrate|alembic/versions)/"
    r"|(?:^|/)(?:schema|structure)\.(?:sql|rb|graphql)$|\.(?:prisma|proto|avsc)$"
)
_DOCUMENT = re.compile(
    r"(?i)(?:(?:^|/)(?:adrs?|rfcs?|(?:[\w-]*[-_])?decisions?(?:[-_](?:records?|log))?)/.+"
    r"|(?:^|/)(?:adr[-_]?\d[^/]*|(?:[\w-]*[-_])?decisions?(?:[-_]log)?|architecture|design))"
    r"\.(?:md|mdx|markdown|rst|adoc|txt)$"
)
_AUTHOR = re.compile(rb"(?m)^author (.*) (\d+) [+-]\d+$")
_ENCODING = re.compile(rb"(?m)^encoding ([\w-]+)$")

log = structlog.get_logger()


class _Change(NamedTuple):
    path: str
    before: str
    after: str


def commit_ids(checkout: Checkout, limit: int) -> list[str]:
    """The newest commits of the local branches, newest first. An empty repository has none."""
    arguments = f"--max-count={limit}", "--ignore-missing", "HEAD", "--branches", "--"
    return commands.run(checkout.common, "rev-list", *arguments).decode().split()


def shallow_ends(checkout: Checkout) -> set[str]:
    """The commits whose parents were not cloned, so that what they changed is not known."""
    return set(read_text(checkout.common / "shallow").split())


def commits(checkout: Checkout, ids: Sequence[str]) -> Iterator[RepositoryItem]:
    raw = commands.objects(checkout.common, ids, _LARGEST_OBJECT)
    changes, blobs = _changes(checkout, ids)
    for commit in ids:
        header, _, message = raw.get(commit, b"\n\n" + TRIM_MARK.encode()).partition(b"\n\n")
        author, changed = _AUTHOR.search(header), changes.get(commit, [])
        paths = [change.path for change in changed]
        yield RepositoryItem(
            kind="commit",
            name=commit,
            text=storable(_text(header, message)).strip(),
            at=_time(author[2] if author else b"0"),
            commit=commit,
            files=tuple(paths[:_MOST_FILES]),
            schemas=tuple(filter(_SCHEMA.search, paths))[:_MOST_FILES],
            dependencies=tuple(_dependencies(changed, blobs)),
            binding=not (author and b"[bot]" in author[1]),
        )


def documents(checkout: Checkout) -> dict[str, str]:
    """The blob of each decision document at HEAD, by its path."""
    if not commands.run(checkout.common, "rev-list", "-1", "--ignore-missing", "HEAD", "--"):
        return {}
    found = {}
    listing = commands.run(checkout.common, "ls-tree", "-rz", "HEAD")
    for entry in listing.decode(errors="replace").split("\0"):
        details, _, path = entry.partition("\t")
        if details.startswith("100") and _is_document(path):
            found[path] = details.split()[2]
    return found


def document(checkout: Checkout, path: str, blob: str) -> RepositoryItem:
    """It is dated by the commit that last changed it."""
    last = commands.run(checkout.common, "rev-list", "-1", "--timestamp", "HEAD", "--", path)
    seconds, commit = last.split() or (b"0", b"")
    content = commands.objects(checkout.common, [blob], _LARGEST_OBJECT).get(blob)
    text = TRIM_MARK if content is None else storable(decoded(content)).replace("\r\n", "\n")
    return RepositoryItem("document", path, text, _time(seconds), commit.decode() or None)


def _is_document(path: str) -> bool:
    if not path.lower().endswith(("md", "mdx", "markdown", "rst", "adoc", "txt")):
        return False
    folders = path.split("/")[:-1]
    foreign = (is_foreign("/".join(folders[: end + 1])) for end in range(len(folders)))
    return bool(_DOCUMENT.search(path)) and "template" not in path.lower() and not any(foreign)


def _time(seconds: bytes) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), _LAST_SECOND), UTC)


def _text(header: bytes, message: bytes) -> str:
    named = _ENCODING.search(header)
    try:
        return message.decode(named[1].decode() if named else "utf-8", "replace")
    except (LookupError, UnicodeError):
        return message.decode(errors="replace")


def _changes(
    checkout: Checkout, ids: Sequence[str]
) -> tuple[dict[str, list[_Change]], dict[str, bytes]]:
    """What each commit with one parent changed, and both versions of its manifests."""
    changes: dict[str, list[_Change]] = {}
    try:
        output = commands.run(checkout.common, "diff-tree", "--stdin", "-r", "-z", lines=ids)
        fields, commit = iter(output.decode(errors="replace").split("\0")), ""
        for field in fields:
            if field.startswith(":"):
                changes.setdefault(commit, []).append(_Change(next(fields), *field.split()[2:4]))
            else:
                commit = field.strip()
        manifests = (change for changed in changes.values() for change in _manifests(changed))
        blobs = (blob for change in manifests for blob in change[1:] if blob.strip("0"))
        return changes, commands.objects(checkout.common, blobs, _LARGEST_OBJECT)
    except commands.GitError as error:
        if not any((checkout.common / "objects/pack").glob("*.promisor")):
            raise
        # A partial clone lacks them, and nothing is fetched. The messages are still good.
        log.warning("changes_unknown", repository=str(checkout.top), error=str(error))
        return changes, {}


def _manifests(changed: list[_Change]) -> list[_Change]:
    return [change for change in changed if anchors.is_manifest(change.path)][:_MOST_MANIFESTS]


def _dependencies(changed: list[_Change], blobs: dict[str, bytes]) -> Iterator[DependencyChange]:
    """A manifest that is added or deleted whole is skipped: that is a move or a new package."""
    for path, *versions in _manifests(changed):
        old, new = (anchors.dependencies(path, blobs[v]) if v in blobs else None for v in versions)
        if old is not None and new is not None and old != new:
            yield DependencyChange(path, tuple(sorted(new - old)), tuple(sorted(old - new)))
