"""Whether a command that has just run met an earlier failure's error, and its fix would apply."""

import re

from recalld.episodes import failures
from recalld.episodes.records import Failure

_PATH = re.compile(r"[\w@.~-]*(?:/[\w@.~-]+)+")
_PLACE = re.compile(r"^\S+?(?::\d+|\(\d+,\d+\))+:? ")
_NUMBER = re.compile(r"[0-9a-f]{7,}|\d+")
_ONLY_OF_A_PATH = re.compile(
    r"no such file|not found|cannot (?:find|access|open|stat)|does(?: not|n't) exist|did not match"
    r"|permission denied|is a directory|not a directory|imported and not used|could not import",
    re.I,
)
_OWN_COMPLAINT = re.compile(r"(?:fatal|error|usage): ", re.I)


def error_of(command: str, output: str, *, failed: bool) -> list[str]:
    """Where the agent does not say that it `failed`, a command may have only shown an error."""
    told = failures.telling_lines(output)
    if failed:
        return told
    if failures.parts(command):
        return list(filter(failures.is_error, told))
    program = next(iter(command.split(maxsplit=1)), "")
    first = output.lstrip()[:200]
    complains = first.startswith(f"{program}: ") or (
        program == "git" and _OWN_COMPLAINT.match(first)
    )
    return told if complains else []


def shared_line(failure: Failure, met: list[str]) -> str | None:
    """A line that both have, and that one of them leads with: later lines often only sum up."""
    earlier = list(zip(failure.signatures, failure.error.split("\n"), strict=False))
    for place, line in enumerate(met):
        signature = failures.signature(line)
        for other, then in earlier[: 1 if place else None]:
            if other == signature and _subjects(then) == _subjects(line):
                return then
    return None


def _subjects(line: str) -> list[str]:
    """Where a path is all that an error is about, its last part tells one error from another."""
    if not _ONLY_OF_A_PATH.search(line):
        return []
    paths = _PATH.findall(_PLACE.sub("", line))
    return [_NUMBER.sub("", path.rpartition("/")[2]) for path in paths[-1:]]


def applies(failure: Failure, command: str) -> bool:
    """A corrected command helps only a command that has the same fault."""
    if not (command and (corrected := failures.corrected(failure))):
        return True
    wrong, right, now = map(arguments, (failure.command, corrected, command))
    return bool((wrong - right) & now) or (bool(wrong & right & now) and not right - wrong <= now)


def arguments(command: str) -> set[str]:
    """Its words, without those that differ each time, such as hashes and numbers."""
    words = (word.strip("'\"") for piece in failures.bare(command) for word in piece.split())
    return {word for word in words if not _NUMBER.fullmatch(word)}
