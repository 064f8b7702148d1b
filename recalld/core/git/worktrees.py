"""Evidence of which repository a folder that has gone was a worktree of."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path

import structlog

from recalld.core.git.checkout import Checkout, checkout_at, children, is_folder
from recalld.core.git.config import UnreadableRepositoryError

log = structlog.get_logger()

_LEVELS = 3
_MOST_SIBLINGS = 500
_COMMON_BRANCHES = {"HEAD", "main", "master", "develop", "development", "dev", "trunk", "staging"}


def gone_folders(folder: Path) -> list[Path]:
    """The folder and those above it, as far up as they no longer exist."""
    return list(takewhile(lambda path: not is_folder(path), (folder, *folder.parents)))


class WorktreeFinder:
    """Looks at `known` repositories and those near a folder. It reads each of them once."""

    def __init__(self) -> None:
        self._known = cache(lambda folder: _readable_checkout(Path(folder)))
        self._inside = cache(_checkouts_in)
        self._worktrees = cache(Checkout.worktrees)
        self._main = cache(lambda checkout: checkout.main)

    def on_record(self, folder: Path, known: Iterable[str]) -> tuple[Path, Checkout] | None:
        """The worktree that held the folder, if a repository still lists it."""
        gone = gone_folders(folder)
        for checkout in self._candidates(gone, known):
            for worktree in self._worktrees(checkout):
                if worktree in gone:
                    return worktree, checkout
        return None

    def by_branch(self, folder: Path, branch: str | None, known: Iterable[str]) -> list[Checkout]:
        """The repositories that have the branch, where the folder's name agrees as well."""
        if not branch or branch in _COMMON_BRANCHES:
            return []
        gone = gone_folders(folder)
        return [
            checkout
            for checkout in self._candidates(gone, known)
            if _is_named_for(gone, self._main(checkout), branch) and checkout.knows_branch(branch)
        ]

    def _candidates(self, gone: list[Path], known: Iterable[str]) -> Iterator[Checkout]:
        if gone:
            yield from filter(None, map(self._known, known))
            for parent in gone[-1].parents[:_LEVELS]:
                yield from self._inside(parent)


def _checkouts_in(folder: Path) -> list[Checkout]:
    return list(filter(None, map(_readable_checkout, children(folder)[:_MOST_SIBLINGS])))


def _readable_checkout(top: Path) -> Checkout | None:
    """Other users' folders are passed over without a warning, as they are only guesses."""
    try:
        return checkout_at(top)
    except UnreadableRepositoryError as error:
        log.debug("neighbour_passed_over", error=str(error))
        return None


def _is_named_for(gone: list[Path], main: Path, branch: str) -> bool:
    """Whether a path is named as worktrees are: for the repository, or for the branch."""
    name = main.name.removesuffix(".git")
    parts = gone[0].parts
    if name in parts and any("worktree" in part for part in parts):
        return True
    parent = gone[-1].parent
    if main.parent not in (parent, parent.parent):
        return False
    prefixes = tuple(name + separator for separator in "-_.+@")
    if any(path.name.startswith(prefixes) for path in (*gone, parent)):
        return True
    endings = (branch.replace("/", "-"), branch.replace("/", "_"), branch.rpartition("/")[2])
    return any(f"-{path.name}".endswith(f"-{ending}") for path in gone for ending in endings)
