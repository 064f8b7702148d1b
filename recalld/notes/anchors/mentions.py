"""Whether a note's text is about its anchor, so that the anchor says something of the note."""

import re
from pathlib import PurePosixPath

from recalld.notes.anchors.anchor import Anchor

_GENERIC = frozenset(
    """
    a add all an and any api app apps are as at base be bin build by call can check class cli
    client close code common config core create data default delete dev do doc docs error errors
    file files find for from function get go handle handler has helper helpers http id if in index
    init input is it item items js key lib list load log main make method mod model models module
    name new next no node not now of on once one only open or output package parse path process read
    request requests result run save send server service set setup should source src start state
    stop test testing tests that the this time to tool tools type types up update url use user
    util utils value we when which will with write
    """.split()  # noqa: SIM905
)
_EVERYDAY = _GENERIC | frozenset(
    """
    array async buffer byte cache cloud color colors command context copy crypto date debug diff
    dotenv duration env event field filter flag form format fs hash history image json label link
    lock match math memory message net number object option os page pattern plugin pointer query
    queue random regex resolve retry route rule schema session shell signal slice sort stream string
    style sync sys table task template term text theme token trace tree version watch yaml
    """.split()  # noqa: SIM905
)
"""Also the names of packages, but in a sentence far more often words."""
_CHOOSING = (
    r"\b(?:uses?|using|used|adopt(?:ed)?|add(?:ed)?|keep|prefer|chose|choose|pick(?:ed)?|pin"
    r"|import|to|on|with|via|through|in|by|is|and|or)"
)
_SEPARATORS = re.compile(r"[-_.]+")


def is_about(anchor: Anchor, text: str) -> bool:
    """Whether the text names the dependency, file or symbol, as a word of its own."""
    if anchor.kind == "dep":
        return any(_names(text, name, loose=True) for name in _package_names(anchor.name or ""))
    if anchor.kind == "file":
        return _names_file(text, PurePosixPath(anchor.path or ""))
    parts = re.findall(r"[\w$]+", anchor.name or "")
    qualified = r"\)?(?:\.|::|\.?#)".join(map(re.escape, parts[-2:]))
    if len(parts) > 1 and re.search(rf"(?<![\w$]){qualified}(?![\w$])", text):
        return True
    return any(_names(text, name, loose=False) for name in parts[-1:])


def is_named(dependency: str, text: str) -> bool:
    """Stricter than `is_about`, for an anchor that nobody asked for.

    A name that could be a plain word must be set off as a name, or be the very thing chosen.
    """
    for name in _package_names(dependency):
        word = re.escape(name)
        signs = [rf"`{word}[`.@/]", rf"\b{word} (?:package|library|crate|module)\b"]
        if not name.isalpha():
            signs.append("")
        elif not {name.lower(), name.lower().removesuffix("s")} & _EVERYDAY:
            signs += [rf"^{word}\b", rf"{_CHOOSING} {word}\b", rf"(?<![a-z ]) ?{word}\b"]
        capital = re.search(rf"(?<=[a-z,] )(?=[A-Z])(?i:{word})\b", text)
        marked = capital or any(re.search(sign, text, re.IGNORECASE) for sign in signs)
        if marked and _names(text, name, loose=True):
            return True
    return False


def _package_names(name: str) -> list[str]:
    """A Go module goes by its last part, and `@prisma/client` by its scope."""
    scope, _, last = re.sub(r"[/.]v\d+$", "", name).rpartition("/")
    if scope.startswith("@"):
        if scope == "@types":
            return [name]
        return [name, scope[1:] if last in _GENERIC else f"{scope[1:]}-{last}"]
    return [name, last]


def _names_file(text: str, path: PurePosixPath) -> bool:
    """The whole path, or an end of it, but not the end of some other path."""
    for start in range(len(path.parts)):
        ending = "/".join(path.parts[start:])
        if ending.lower() in _GENERIC:
            ending += "/"
        before = r"(?<![\w.-])" if start == 0 and "/" in ending else r"(?<![\w./-])(?:\./)?"
        after = "" if ending.endswith("/") else r"(?![\w-]|\.\w)"
        if re.search(before + re.escape(ending) + after, text, re.IGNORECASE | re.ASCII):
            return True
    return False


def _names(text: str, name: str, loose: bool) -> bool:
    """An everyday word counts only where it is set off as a name."""
    word = re.escape(name)
    if name.lower() in _GENERIC or len(name) < 2:
        marked = (
            rf"[`'\"]{word}[`'\"(]|(?<![\w$]){word}(?:\(|\.js\b|[=@]=?\d)"
            rf"|\b{word} (?:package|library|crate|module|function|method|class)\b"
            rf"|\b(?:uses?|using|imports?|depends? on) {word}\b(?![-\w])"
        )
        capitalised = rf"(?<=[a-z,] ){re.escape(name.capitalize())}\b"
        return bool(re.search(marked, text, re.IGNORECASE) or re.search(capitalised, text))
    if loose:
        word = "[-_. ]".join(map(re.escape, _SEPARATORS.split(name)))
        pattern = rf"(?<![\w@])(?<!\w[-.]){word}(?![\w]|-(?!based\b|style\b)\w)"
    else:
        pattern = rf"(?<![\w$]){word}(?![\w$])"
    # ASCII word boundaries let a name stand in unspaced Chinese or Japanese.
    return any(
        not _is_latin(text[found.start() - 1 : found.start()] + text[found.end() :][:1])
        for found in re.finditer(pattern, text, re.IGNORECASE | re.ASCII)
    )


def _is_latin(neighbours: str) -> bool:
    return any(letter.isalpha() and letter < "\u0250" for letter in neighbours)
