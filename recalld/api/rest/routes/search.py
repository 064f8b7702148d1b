"""`/v1/search`."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from recalld.api.rest.router import Reading, RequestBody, Router, Text, answer
from recalld.client import local
from recalld.core.errors import RecalldError
from recalld.search.query import MAX_LIMIT, Ranking
from recalld.service.context import Context
from recalld.service.search import Asked, search_memory
from recalld.service.search_episodes import EpisodeResults
from recalld.service.search_results import Results

router = Router(tags=["search"])

_TIME = "such as `yesterday`, `last week`, `36h` or an ISO 8601 time."


class SearchRequest(RequestBody):
    q: Text = Field(description='Words, a name, or a "quoted phrase".')
    project: Text | None = Field(None, description="A project's name or folder. Default: all.")
    all: bool = Field(False, description="Every project, even if `Recalld-Folder` names one.")
    sessions: bool = Field(False, description="Only the best result of each session.")
    episodes: bool = Field(
        False, description="Episodes in the place of messages, as `search --episodes --json`."
    )
    limit: int = Field(10, ge=1, le=MAX_LIMIT)
    tool: Text | None = Field(None, description="Only this agent, such as `codex`.")
    machine: Text | None = None
    branch: Text | None = None
    file: Text | None = Field(None, description="Only sessions that touched this file.")
    kind: list[Text] | None = Field(None, description="Only these, as `prompt`, `note`, `commit`.")
    since: Text | None = Field(None, description=f"From this time, {_TIME}")
    until: Text | None = Field(None, description=f"Up to the end of this time, {_TIME}")
    during: Text | None = Field(None, description=f"Within this time, {_TIME}")
    ranking: Ranking = "fused"
    checkout: Text | None = Field(None, description="Where to judge anchors, as in `/v1/notes`.")


@router.get("/v1/search", response_model=Results | EpisodeResults)
def search(context: Reading, asked: Annotated[SearchRequest, Query()]) -> Response:
    """Search the notes and the history, by words and by meaning."""
    return _search(context, asked)


@router.post("/v1/search", response_model=Results | EpisodeResults)
def search_by_body(context: Reading, asked: SearchRequest) -> Response:
    """The same, for a query that is long or should stay out of URLs."""
    return _search(context, asked)


def _search(context: Context, asked: SearchRequest) -> Response:
    if asked.all and asked.project:
        raise RecalldError("Give either a project or all, not both.")
    wanted = Asked(**asked.model_dump(exclude={"project", "all"}))
    found = search_memory(context, wanted, asked.project, everything=asked.all)
    return answer(found.json, headers={local.SCOPE: "project" if found.narrowed else "all"})
