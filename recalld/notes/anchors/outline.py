"""The symbols of a source file. Tree-sitter is imported when the first one is parsed."""

import functools
import hashlib
import importlib
import re
import zlib
from collections.abc import Collection
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from recalld.notes.anchors.definitions import FINDERS, Definition
from recalld.notes.anchors.files import UnreadableFileError, decoded, refuse_if_large
from recalld.notes.anchors.shapes import shape

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_GRAMMARS = {
    "python": ("python", "language"),
    "javascript": ("javascript", "language"),
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "go": ("go", "language"),
    "rust": ("rust", "language"),
}
_SUFFIXES = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), ("python",)),
    # Type annotations in a JavaScript file are Flow's, which mostly read as TypeScript.
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), ("javascript", "tsx")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("typescript",)),
    ".tsx": ("tsx",),
    ".go": ("go",),
    ".rs": ("rust",),
}
_SKETCH_SIZE = 24
_MUCH_CHANGED = 0.5
_TOKEN = re.compile(r"\w+|[^\w\s,'()\[\]]+")


class Fingerprints(NamedTuple):
    meant: list[str]
    """Of the definitions that a name means today."""
    possible: list[str]
    """Of all that it could have meant."""
    sketch: tuple[int, ...]
    """The lowest hashes of their pairs of tokens: a sample by which two versions are compared."""


def has_changed_much(before: Collection[int], now: Collection[int]) -> bool:
    """Whether the two versions are estimated to share less than half of their code."""
    sample = sorted({*before, *now})[:_SKETCH_SIZE]
    shared = sum(number in before and number in now for number in sample)
    return bool(before and now) and 2 * shared / (len(sample) + shared) < _MUCH_CHANGED


class SymbolTable:
    """The fingerprint of each definition in a file. It holds on to no syntax tree."""

    def __init__(self, path: str, content: bytes) -> None:
        self._path, self._content = path, content
        self._found: dict[tuple[str, ...], Fingerprints] = {}
        self._problem: str | None = None

    def names(self) -> list[str]:
        return symbols(self._path, self._content)

    def fingerprints(self, name: str) -> Fingerprints:
        wanted = tuple(re.findall(r"[\w$]+", name))
        if wanted not in self._found and not self._problem:
            try:
                self._found[wanted] = _fingerprints(self._path, self._content, wanted)
            except UnreadableFileError as error:
                self._problem = str(error)
        if self._problem:
            raise UnreadableFileError(self._problem)
        return self._found[wanted]


def read_outline(path: str, content: bytes) -> SymbolTable:
    return SymbolTable(path, content)


def symbols(path_name: str, content: bytes) -> list[str]:
    """The qualified names that a file defines, in order; none if it cannot be parsed."""
    try:
        refuse_if_large(len(content))
        _, definitions = _definitions(path_name, content)
    except UnreadableFileError:
        return []
    return list(dict.fromkeys(".".join(found.name) for found in definitions))


def _fingerprints(path: str, content: bytes, wanted: tuple[str, ...]) -> Fingerprints:
    language, definitions = _definitions(path, content)
    shapes: dict[tuple[tuple[str, ...], str], list[object]] = {}
    try:
        for found in definitions:
            if found.answers_to(wanted):
                parts = [found.context, *(shape(node, language) for node in found.nodes)]
                shapes.setdefault((found.name, found.trait), []).append(parts)
        texts = {key: ascii((key, parts)) for key, parts in shapes.items()}
    except RecursionError as error:
        raise UnreadableFileError("is nested too deeply") from error
    digests = {key: hashlib.sha256(text.encode()).hexdigest()[:16] for key, text in texts.items()}
    meant = [key for key in texts if key[0] == wanted] or list(texts)
    tokens = [token for key in meant for token in _TOKEN.findall(texts[key])]
    hashes = {zlib.crc32(f"{one} {other}".encode()) >> 12 for one, other in pairwise(tokens)}
    sketch = tuple(sorted(hashes)[:_SKETCH_SIZE])
    return Fingerprints(sorted(map(digests.__getitem__, meant)), sorted(digests.values()), sketch)


@functools.lru_cache(maxsize=4)
def _definitions(path: str, content: bytes) -> tuple[str, list[Definition]]:
    from tree_sitter import Parser

    grammars = _SUFFIXES.get(PurePosixPath(path).suffix.lower())
    if not grammars:
        raise UnreadableFileError("is not Python, JavaScript, TypeScript, Go or Rust")
    source = decoded(content).encode() + b"\n"
    for grammar in grammars:
        root = Parser(_language(grammar)).parse(source).root_node
        if not root.has_error:
            language = grammar if grammar in FINDERS else "javascript"
            try:
                return language, list(FINDERS[language](root, ()))
            except RecursionError as error:
                raise UnreadableFileError("is nested too deeply") from error
    line = source.count(b"\n", 0, _first_error(root).start_byte) + 1
    raise UnreadableFileError(f"has a syntax error near line {line}")


def _first_error(node: "Node") -> "Node":
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node


@functools.cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    package, function = _GRAMMARS[grammar]
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
