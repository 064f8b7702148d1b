"""What an anchor is, and how it is written."""

import os
import re
from pathlib import Path
from typing import Literal

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.git.checkout import find_checkout, real
from recalld.core.text import one_line, printable

_LONGEST = 1000
_FORMS = "Write dep:NAME, file:PATH or symbol:PATH:NAME."
_DEPENDENCY = re.compile(r"@?\w[\w.~+/-]*")
_SYMBOL = re.compile(r"(?P<path>.*[^:]):(?P<name>[^:](?:[^:]|::)*)")
_SYMBOL_NAME = re.compile(r"(?:\(\*?\w+\)|#?[\w$]+)(?:(?:\.|::|\.?#)[\w$]+)*")


class Anchor(msgspec.Struct, frozen=True):
    kind: Literal["dep", "file", "symbol"]
    path: str | None = None
    """From the top of the checkout, with forward slashes."""
    name: str | None = None

    def __str__(self) -> str:
        return ":".join(part for part in (self.kind, self.path, self.name) if part)


def top(folder: Path) -> Path | None:
    """The top of the working tree that holds `folder`."""
    checkout = find_checkout(real(folder))
    return checkout.top if checkout and checkout.top != checkout.private else None


def load(text: str) -> Anchor:
    """An anchor as it is written, without a look at the disk: the inverse of `str`."""
    if len(text) > _LONGEST:
        raise _refusal(text, f"is longer than {_LONGEST:,} characters.")
    if printable(text) != text or "\n" in text.strip():
        raise _refusal(text, "holds a control character.")
    kind, _, rest = (part.strip() for part in text.partition(":"))
    match kind.lower():
        case "dep" if _DEPENDENCY.fullmatch(rest):
            return Anchor("dep", name=rest)
        case "dep":
            raise _refusal(text, "needs a package's name, with no version, as in dep:vitest.")
        case "file" if rest:
            return Anchor("file", rest)
        case "file":
            raise _refusal(text, "needs a path, as in file:src/app.ts.")
        case "symbol":
            found = _SYMBOL.fullmatch(rest)
            name = found["name"].strip().removesuffix("()") if found else ""
            if found and _SYMBOL_NAME.fullmatch(name):
                return Anchor("symbol", found["path"].strip(), name)
            raise _refusal(text, "needs a path and a name, as in symbol:src/cart.py:Cart.total.")
    raise _refusal(text, f"is of no known kind. {_FORMS}")


def parse(text: str, checkout: Path, cwd: Path) -> Anchor:
    """An anchor as a user typed it in `cwd`. What it names need not exist."""
    anchor = load(text)
    if anchor.path is None:
        return anchor
    root, here = real(checkout), real(cwd)
    typed = os.path.expanduser(anchor.path) if anchor.path.startswith("~/") else anchor.path  # noqa: PTH111
    bases = (here, root) if here.is_relative_to(root) else (root,)
    if typed.startswith(("./", "../")):
        bases = bases[:1]
    candidates = [base / form for form in (typed, typed.replace("\\", "/")) for base in bases]
    path = next(filter(os.path.lexists, candidates), candidates[len(bases)])
    # A link keeps its own name, so that pointing it elsewhere is seen.
    named = real(path) if path.name == ".." else real(path.parent) / path.name
    if not (real(path).is_relative_to(root) and named.is_relative_to(root)):
        linked = Path(os.path.normpath(path)).is_relative_to(root)
        how = "leads through a symbolic link to a place" if linked else "is"
        raise _refusal(text, f"{how} outside the repository {root}. Name a path inside it.")
    relative = named.relative_to(root)
    if not relative.parts or ".git" in relative.parts:
        raise _refusal(text, "names the repository itself. Name a file in its working tree.")
    return msgspec.structs.replace(anchor, path=relative.as_posix())


def _refusal(text: str, cause: str) -> RecalldError:
    return RecalldError(f"The anchor '{one_line(printable(text), 120)}' {cause}")
