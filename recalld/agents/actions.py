"""What a tool call did, in terms that all agents share, read back from its stored text."""

import posixpath
import re
from collections.abc import Iterator

import msgspec

from recalld.agents.values import as_dict, as_list, as_text, decoded

HEREDOC = re.compile(
    r"<<-? ?(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)(?P<rest>[^\n]*)\n"
    r"(?P<body>.*?)(?:^\t*(?P=end)$|\Z)",
    re.S | re.M,
)
_CAT_INTO = re.compile(r"\b(?:cat *(>>?)|tee( -a)? ) *['\"]?([^\s'\"<>|;&$]+)['\"]?(?:\s|$)")
_DISCARDING = re.compile(
    r"(?:^|&& |; )(?:rm|git restore(?! --staged)|git checkout(?: HEAD)? --) ([^;&|<>\n]+)", re.M
)
_OPENING_CD = re.compile(r"cd +['\"]?([^'\"\n;&|$]+?)['\"]? *(?:&&|;|\n)")
_BLOCK = re.compile(
    r"^[-<]{3,} SEARCH>?\r?\n(.*?)^={3,}\r?\n(.*?)^[+>]{3,} REPLACE>?\r?$", re.M | re.S
)
_PATCH_HEADER = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+))?", re.M
)


class Edit(msgspec.Struct, frozen=True):
    """A change to one file. Both texts are empty if the agent does not record them."""

    path: str
    old: str = ""
    new: str = ""
    whole: bool = False
    """`new` is all that the file now holds."""
    moved_to: str | None = None


class Discard(msgspec.Struct, frozen=True):
    """A file that a command removed, or set back to its last commit."""

    path: str


class Command(msgspec.Struct, frozen=True):
    line: str


class Plan(msgspec.Struct, frozen=True):
    """Markdown that the agent put forward for approval."""

    text: str


class Checklist(msgspec.Struct, frozen=True):
    """The agent's own list of steps, as it now stands."""

    left: tuple[str, ...]


Action = Edit | Discard | Command | Plan | Checklist


def arguments(text: str, *keys: str) -> dict[str, str]:
    """Undo `values.call_text`, given every key that the tool has. The main one is under ""."""
    starts = sorted((at, key) for key in keys if (at := text.find(f"\n{key}: ")) >= 0)
    ends = [at for at, _ in starts] + [len(text)]
    found = {
        key: text[at + len(key) + 3 : end] for (at, key), end in zip(starts, ends[1:], strict=True)
    }
    return found | {"": text[: ends[0]].partition(": ")[2]}


def replacement(text: str, old: str, new: str, *others: str) -> list[Action]:
    """A call that replaces one text by another in the file that is its main argument."""
    given = arguments(text, old, new, *others)
    return [Edit(given[""], given.get(old, ""), given.get(new, ""))]


def replacements(text: str, old: str, new: str) -> list[Action]:
    """As `replacement`, for a list under `edits`."""
    given = arguments(text, "edits")
    edits = map(as_dict, as_list(decoded(given.get("edits"))))
    return [Edit(given[""], as_text(e.get(old)) or "", as_text(e.get(new)) or "") for e in edits]


def whole_file(text: str, content: str, *others: str) -> list[Action]:
    given = arguments(text, content, *others)
    return [Edit(given[""], new=given.get(content, ""), whole=True)]


def checklist(listed: str | None, label: str) -> list[Action]:
    steps = map(as_dict, as_list(decoded(listed)))
    left = (step.get(label) for step in steps if step.get("status") in ("pending", "in_progress"))
    return [Checklist(tuple(filter(None, map(as_text, left))))]


def shell(line: str, folder: str = "") -> list[Action]:
    """A command, after the files that it discards or writes with a patch or a here-document."""
    if moved := _OPENING_CD.match(line):
        folder = posixpath.join(folder, moved[1])
    if "*** Begin Patch" in line:
        return patch(line, folder)
    listed = (found for found in _DISCARDING.findall(line) if "<<" not in line)
    paths = (path.strip("'\"") for found in listed for path in found.split())
    discards = [Discard(posixpath.join(folder, path)) for path in paths if path[:1] != "-"]
    return [*_here_documents(line, folder), *discards, Command(line)]


def _here_documents(line: str, folder: str) -> Iterator[Edit]:
    for document in HEREDOC.finditer(line):
        before = line[line.rfind("\n", 0, document.start()) + 1 : document.start()]
        if into := _CAT_INTO.search(before + document["rest"]):
            appends = into[1] == ">>" or bool(into[2])
            yield Edit(posixpath.join(folder, into[3]), new=document["body"], whole=not appends)


def patch(text: str, folder: str = "") -> list[Action]:
    """The edits of an `apply_patch` text."""
    pieces = _PATCH_HEADER.split(text.partition("\n*** End Patch")[0])[1:]
    edits: list[Action] = []
    for at in range(0, len(pieces), 4):
        verb, path, target, body = pieces[at : at + 4]
        moved_to = target and posixpath.join(folder, target.strip())
        path = posixpath.join(folder, path.strip())
        edits.append(Edit(path, *sides(body), whole=verb != "Update", moved_to=moved_to))
    return edits


def blocks(path: str, text: str) -> list[Action]:
    """The edits of a text with SEARCH and REPLACE blocks."""
    return [Edit(path, old, new) for old, new in _BLOCK.findall(text)]


def sides(difference: str) -> tuple[str, str]:
    """What the hunks of a diff remove, and what they add."""
    lines = difference.split("\n")
    return (
        "".join(f"{line[1:]}\n" for line in lines if line.startswith("-")),
        "".join(f"{line[1:]}\n" for line in lines if line.startswith("+")),
    )
