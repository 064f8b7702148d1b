"""Reading git's settings as text, which is quick and can run nothing."""

import errno
import os
import re
import stat
from pathlib import Path

from recalld.core.errors import RecalldError

Entry = tuple[str, str, str, str]
"""A section, a subsection, a key and a value."""

_LARGEST_FILE = 16 << 20
_LINE = re.compile(
    r"""(?mx) ^[ \t]*+
    (?: \[ (?P<section>[\w-]++)
        (?: \.(?P<old>[\w.-]++) | [ \t]++"(?P<sub>(?>[^"\\\n]|\\.)*+)" )? \] )?
    [ \t]*+
    (?: (?P<key>[\w-]++) [ \t]*+ =
        (?P<value> (?> "(?>[^"\\\n]|\\[\s\S])*+" | \\[\s\S] | [^"\\\n#;] )*+ ) )?
    """
)


class UnreadableRepositoryError(RecalldError, OSError):
    """Git's files cannot be read. It is never treated as a folder outside any repository."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            f"Cannot read {path} ({cause}), so its project is not known. Make it readable."
        )


def read_text(path: Path, *, only_a_file: bool = False) -> str:
    """A file of a repository, or nothing if there is none. A pipe in its place does not block."""
    try:
        if stat.S_ISREG(mode := path.stat().st_mode):
            with path.open("rb") as file:
                return os.fsdecode(file.read(_LARGEST_FILE)).removeprefix("\ufeff")
    except ValueError:  # No file can have such a name.
        return ""
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            return ""
        raise UnreadableRepositoryError(path, error.strerror) from error
    if only_a_file and not stat.S_ISCHR(mode):  # `/dev/null` is a usual way to say "no settings".
        raise UnreadableRepositoryError(path, "it is not an ordinary file")
    return ""


def read_config(path: Path, includes: int = 3) -> list[Entry]:
    entries: list[Entry] = []
    section = subsection = ""
    for line in _LINE.finditer(read_text(path, only_a_file=True).replace("\r\n", "\n")):
        if line["section"]:
            section, subsection = (
                line["section"].lower(),
                _unquoted(line["sub"] or line["old"] or ""),
            )
        if not line["key"]:
            continue
        key, value = line["key"].lower(), _unquoted(line["value"].strip())
        if (section, key) == ("include", "path") and includes and len(entries) < 1000:
            entries += read_config(path.parent / os.path.expanduser(value), includes - 1)  # noqa: PTH111
        entries.append((section, subsection, key, value))
    return entries


def _unquoted(value: str) -> str:
    return re.sub(r'\\\n|\\(.)|"', lambda found: found[1] or "", value)


def remote_urls(config: Path) -> list[str]:
    """A repository's remotes: `origin`, then `upstream`, then the rest by name."""
    entries = read_config(config)
    urls: dict[str, str] = {}
    for section, name, key, value in entries:
        if (section, key) == ("remote", "url") and value:
            urls.setdefault(name, value)
    names = sorted(urls, key=lambda name: (name != "origin", name != "upstream", name))
    return [_expanded(urls[name], entries) for name in names]


def _expanded(url: str, entries: list[Entry]) -> str:
    """Spell out a shorthand such as `gh:acme/api`.

    A full address stays as it is, since a rule for one leads to a mirror or a proxy.
    """
    if "://" in url or "@" in url:
        return url
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    own = read_config(home / ".config/git/config") + read_config(home / ".gitconfig")
    rules = [
        (len(short), base)
        for section, base, key, short in own + entries
        if (section, key) == ("url", "insteadof") and url.startswith(short)
    ]
    length, base = max(rules, default=(0, ""))
    return base + url[length:]
