"""Dropping case and accents from whole messages, which can be megabytes of mostly ASCII."""

import re
from collections.abc import Callable
from functools import lru_cache

from recalld.search.index.terms import fold

_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


def fold_text(text: str) -> str:
    return _folded(text, _fold_run)


def fold_in_place(text: str) -> str:
    """Like `fold_text`, but every character keeps its offset."""
    return _folded(text, _fold_each)


def _folded(text: str, fold_run: Callable[[re.Match[str]], str]) -> str:
    """Line by line, since a line of ASCII needs no scan."""
    lines = [text] if text.isascii() else text.splitlines(keepends=True)
    return "".join(
        (line if line.isascii() else _BEYOND_ASCII.sub(fold_run, line)).lower() for line in lines
    )


def _fold_run(run: re.Match[str]) -> str:
    return fold(run[0])


def _fold_each(run: re.Match[str]) -> str:
    return "".join(map(_fold_character, run[0]))


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    return fold(character)[:1] or character
