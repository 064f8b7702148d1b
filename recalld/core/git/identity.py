"""A repository's identity: its remote, else its root commit, else its path."""

import os
import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

import structlog

from recalld.core.events import Repository
from recalld.core.git import commands
from recalld.core.git.checkout import Checkout, checkout_at, find_checkout, is_folder, real
from recalld.core.git.config import UnreadableRepositoryError, read_text, remote_urls
from recalld.core.text import storable

log = structlog.get_logger()

_LONGEST_CHAIN = 8
_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://(?:.*[^/]@(?=[^@/]+/)|[^/]*@)?([^/]*)(.*)", re.S)
_SCP = re.compile(r"(?:[^/]*@)?(\[[^]/]+\]|[^/:@]{2,}):(.*)", re.S)
_HELPER = re.compile(r"\A[A-Za-z0-9+.-]+::")
_SAME_HOST = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}


def find_repository(folder: Path) -> Repository | None:
    """The repository that holds `folder`. Git is run only for one that has no remote."""
    checkout = find_checkout(real(folder))
    return describe(checkout) if checkout else None


def repository_of(folder: Path) -> Repository | None:
    """As `find_repository`, but none for a folder that is not there.

    It looks for the repository first, which tells a folder that is hidden from one that has gone.
    """
    repository = find_repository(folder)
    return repository if is_folder(folder) else None


def describe(checkout: Checkout) -> Repository:
    main = checkout.main
    chain = [checkout]
    for link in chain:
        for url in remote_urls(link.common / "config"):
            if repository := of_remote(url, main):
                return repository
            source = _local_remote(link, url)
            if source and source not in chain and len(chain) < _LONGEST_CHAIN:
                chain.append(source)
                break
    for link in chain:
        if commit := _root_commit(link):
            return Repository(f"commit:{commit}", _name(chain[-1].main), storable(str(main)))
    return of_folder(main)


def of_remote(url: str, folder: Path) -> Repository | None:
    remote = storable(normalise(url) or "")
    if not remote:
        return None
    return Repository(f"remote:{remote}", remote.rpartition("/")[2], storable(str(folder)))


def of_folder(folder: Path) -> Repository:
    path = storable(str(folder))
    return Repository(f"path:{path}", _name(folder), path)


def _name(folder: Path) -> str:
    return storable(folder.name.removesuffix(".git") or str(folder))


def _local_remote(checkout: Checkout, url: str) -> Checkout | None:
    path = local_path(url)
    if not path:
        return None
    folder = real(checkout.main / os.path.expanduser(path))  # noqa: PTH111
    if folder.name == ".git":
        folder = folder.parent
    return checkout_at(folder) or checkout_at(Path(f"{folder}.git"))


def _root_commit(checkout: Checkout) -> str | None:
    """The root along first parents, which merging another history does not change.

    The main checkout decides for all worktrees. Where a shallow clone ends is no root.
    """
    for revision in ("HEAD", "--branches"):
        roots = _git(checkout, "rev-list", "--max-parents=0", "--first-parent", revision, "--")
        shallow = read_text(checkout.common / "shallow").split()
        for root in reversed(roots.split()):
            if root not in shallow or _has_no_parent(checkout, root):
                return root
        if roots:
            break
    return None


def _has_no_parent(checkout: Checkout, commit: str) -> bool:
    header = _git(checkout, "cat-file", "commit", commit).partition("\n\n")[0]
    return header.startswith("tree ") and not re.search("(?m)^parent ", header)


def _git(checkout: Checkout, *arguments: str) -> str:
    try:
        return commands.run(checkout.common, *arguments).decode(errors="replace")
    except commands.GitError as error:
        if isinstance(error.__cause__, subprocess.CalledProcessError):
            log.debug("git_refused", repository=str(checkout.top))  # As with no commit yet.
        elif isinstance(error.__cause__, FileNotFoundError):
            log.warning("git_unavailable", repository=str(checkout.top), error=str(error))
        else:
            raise UnreadableRepositoryError(checkout.common, error) from error
        return ""


def normalise(url: str) -> str | None:
    """`host/path` in lower case, with no credentials, port or `.git`. None for a local path."""
    url = _HELPER.sub("", url.strip())
    parts = _URL.fullmatch(url) if "://" in url else _SCP.fullmatch(url)
    if not parts or url.lower().startswith("file://") or " " in parts[1]:
        return None
    host = re.sub(r":\d*\Z", "", parts[1]).lower().rstrip(".")
    host = _SAME_HOST.get(host, host)
    path = unquote(re.split("[?#]", parts[2])[0]).lower()
    segments = [segment for segment in path.split("/") if segment not in ("", ".", ".git")]
    if host == "dev.azure.com":
        segments = [segment for segment in segments if segment not in ("v3", "_git")]
    if not host or not segments:
        return None
    return "/".join([host, *segments]).removesuffix(".git")


def local_path(url: str) -> str | None:
    """The folder that a remote names, if it is on this machine."""
    if url.lower().startswith("file://"):
        return unquote(url[len("file://") :].removeprefix("localhost"))
    return None if "://" in url or _HELPER.match(url) or _SCP.fullmatch(url) else url or None
