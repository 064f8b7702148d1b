"""The GitHub producer: issues, pull requests and their comments, for repositories that opted in.

Each listing is read newest change first. An item that changes meanwhile then moves to a page
that was passed, where the next poll finds it, and none is skipped.
"""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec.structs import replace

from recalld.agents.gathered import GITHUB
from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor
from recalld.core.settings import Github
from recalld.core.text import storable
from recalld.history.repository_items import Gathering, RepositoryItem
from recalld.producers.github_client import Client, GithubError
from recalld.producers.log_writer import Held, LogWriter, Publish

_LISTINGS = {
    "issues": "state=all&",
    "issues/comments": "",
    "pulls/comments": "",
}
_RELIST_SECONDS = 7 * 24 * 3600
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class _User(msgspec.Struct):
    type: str = "User"


class _Pull(msgspec.Struct):
    merged_at: Time | None = None


class _Item(msgspec.Struct):
    """An issue, which a pull request is too, or a comment."""

    id: int
    html_url: str
    created_at: Time
    updated_at: Time
    number: int | None = None
    title: str = ""
    body: str | None = None
    user: _User | None = None
    author_association: str = "NONE"
    pull_request: _Pull | None = None
    issue_url: str = ""
    pull_request_url: str = ""


def repository_of(settings: Github, name: str) -> Repository:
    """As a clone of it is identified."""
    host = (urlsplit(settings.url).hostname or "").removeprefix("api.")
    return Repository(f"remote:{host}/{name}".lower(), name.rpartition("/")[2].lower(), "")


def poll(
    instance: Instance,
    client: Client,
    repository: Repository,
    name: str,
    last: Gathering | None,
    held: Held,
    publish: Publish,
    redactor: Redactor,
) -> Gathering:
    """Publish what is new. Once a week, or if the log has lost any, all is compared again."""
    outlet = LogWriter(instance, GITHUB, repository, name)
    ids, now = held(outlet.source), time.time()
    cursors = dict(last.cursors) if last and len(ids) >= last.total else {}
    if now - float(cursors.get("relisted", 0)) > _RELIST_SECONDS:
        cursors = {"relisted": str(now)}
    found = Gathering(outlet.source, GITHUB, name)
    try:
        if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", name):
            raise GithubError("write it as OWNER/NAME in `distil.github.repositories`")
        for listing in _LISTINGS:
            for items in _changed(client, name, listing, cursors):
                named = {outlet.id(repr((w.name, w.text, w.binding))): w for w in map(_read, items)}
                if new := [(id, writing) for id, writing in named.items() if id not in ids]:
                    publish(outlet.batch(new, redactor))
                    ids.update(named)
    except GithubError as error:
        found = replace(found, error=redactor.text(str(error)))
    if client.blocked_until > time.time():
        cursors["blocked_until"] = str(client.blocked_until)
    return replace(found, total=len(ids), cursors=cursors | {"polled": str(now)})


def _changed(
    client: Client, name: str, listing: str, cursors: dict[str, str]
) -> Iterator[list[_Item]]:
    """Pages down to the last poll. A cursor moves once its page is stored, so a poll can resume."""
    etag, following, newest, since = (f"{listing} {c}" for c in ("etag", "next", "newest", "since"))
    query = f"{_LISTINGS[listing]}sort=updated&direction=desc&per_page=100"
    first = f"{client.base}/repos/{name}/{listing}?{query}"
    while True:
        url = cursors.get(following, first)
        response = client.get(url, cursors.get(etag) if url == first else None)
        if response.status_code == httpx.codes.NOT_MODIFIED:
            return
        try:
            items = msgspec.json.decode(response.content, type=list[_Item])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise GithubError(f"its {listing} are not as GitHub documents them: {error}") from error
        yield items
        times = [item.updated_at.timestamp() for item in items]
        if url == first:
            cursors[newest], cursors[etag] = (
                str(max(times, default=0)),
                response.headers.get("etag", ""),
            )
        more = response.links.get("next", {}).get("url")
        if more and more != url and min(times, default=0) >= float(cursors.get(since, 1)):
            cursors[following] = more
        else:
            cursors.pop(following, None)
            cursors[since] = cursors[newest]
            return


def _read(item: _Item) -> RepositoryItem:
    """Anyone may write on GitHub, so only a merge or a maintainer's word can decide anything."""
    parent = (item.pull_request_url or item.issue_url).rpartition("/")[2]
    pull, is_person = item.pull_request, not (item.user and item.user.type == "Bot")
    text = "\n\n".join(filter(None, [item.title, (item.body or "").replace("\r\n", "\n")]))
    return RepositoryItem(
        kind="pull_request" if pull or re.search(r"/pull/\d+#", item.html_url) else "issue",
        name=str(item.number) if item.number else f"{parent}/{item.id}",
        text=storable(text).strip(),
        at=item.created_at,
        url=storable(item.html_url),
        binding=is_person
        and bool(pull.merged_at if pull else item.author_association in _INSIDERS),
    )
