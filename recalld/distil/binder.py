"""Tying a finding to the dependency, symbol or file that it is about. When unsure, to none."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import structlog

from recalld.core.errors import RecalldError
from recalld.core.git import commands
from recalld.core.git.checkout import find_checkout
from recalld.distil import claims
from recalld.distil.pick_rules import CHOSEN_OVER
from recalld.distil.sentences import REASON
from recalld.distil.shapes import Finding
from recalld.notes import anchors
from recalld.notes.anchors import Anchor

_MOST = 3
_PATH = re.compile(r"(?<![\w/.-])(?:[\w.-]+/)*[\w-][\w.-]*\.[A-Za-z]\w{0,7}\b")
_SYMBOL = re.compile(r"`([A-Za-z_][\w.]*)(?:\(\))?`|\b(\w+)\(\)|\b([A-Za-z]*[a-z][A-Z_]\w+)")

log = structlog.get_logger()


class Binder:
    """Reads one checkout, and only when a finding needs it."""

    def __init__(self, top: Path) -> None:
        self._top = top

    def bind(self, finding: Finding, touched: Callable[[], Sequence[str]]) -> tuple[str, ...]:
        """`touched` gives the files that were worked on when it was said.

        What a finding gives up is never its anchor: the note would go stale by being obeyed.
        """
        claim = claims.read(finding.statement)
        own = finding.statement if finding.form == "prompt" else finding.text  # Not its context.
        text = REASON.split(own)[0].partition(CHOSEN_OVER)[0]
        given_up = frozenset().union(*claim.given_up)

        def is_kept(name: str) -> bool:
            return not claims.content(name) <= given_up

        files = [
            path for name in _PATH.findall(text) if is_kept(name) and (path := self._file(name))
        ]
        names = filter(is_kept, map("".join, _SYMBOL.findall(_PATH.sub(_unless_a_name, text))))
        found = [] if claim.negated else list(self._symbols(list(names), files, touched))
        found += [Anchor("file", p) for p in files if all(p != anchor.path for anchor in found)]
        chosen_in = REASON.split(finding.statement)[0]
        for name in () if claim.negated else self._dependencies:
            is_chosen = any(claims.content(name) & taken for taken in claim.taken)
            if is_chosen and is_kept(name) and anchors.is_named(name, chosen_in):
                found.append(Anchor("dep", name=name))
        return tuple(dict.fromkeys(map(str, filter(self._holds, found))))[:_MOST]

    def _holds(self, anchor: Anchor) -> bool:
        try:
            parsed = anchors.parse(str(anchor), self._top, self._top)
        except RecalldError as error:
            log.debug("anchor_refused", error=str(error))
            return False
        return anchors.check(parsed, self._top).state == "holds"

    @cached_property
    def _dependencies(self) -> list[str]:
        return sorted(anchors.all_dependencies(self._top))

    @cached_property
    def _tracked(self) -> list[str]:
        checkout = find_checkout(self._top)
        try:
            listing = commands.run(checkout.private, "ls-files", "-z") if checkout else b""
        except commands.GitError as error:
            log.info("files_not_listed", repository=str(self._top), error=str(error))
            return []
        return listing.decode(errors="replace").split("\0")

    def _file(self, name: str) -> str | None:
        """A whole path, or the end of exactly one."""
        if self._holds(Anchor("file", name)):
            return name.removeprefix("./")
        matches = [path for path in self._tracked if path.endswith(f"/{name}")]
        return matches[0] if len(matches) == 1 else None

    def _symbols(
        self, names: list[str], files: list[str], touched: Callable[[], Sequence[str]]
    ) -> Iterator[Anchor]:
        """A name that exactly one of the files at hand defines."""
        paths = files or [p.removeprefix(f"{self._top}/") for p in (touched() if names else ())]
        for name in names[: 2 * _MOST]:
            defining = [
                a for p in dict.fromkeys(paths) if self._holds(a := Anchor("symbol", p, name))
            ]
            if len(defining) == 1:
                yield defining[0]


def _unless_a_name(path: re.Match[str]) -> str:
    """`Cart.total` in backticks looks like a file, and is a symbol."""
    return path[0] if path.string[path.start() - 1 : path.start()] == "`" else " "
