"""Why a line is there."""

from typing import Annotated

from fastapi import Query

from recalld.api.rest.router import Reading, Router
from recalld.service import blame as service

router = Router(tags=["sessions"])


@router.get("/v1/blame")
def blame(
    context: Reading,
    target: Annotated[str, Query(description="PATH, PATH:LINE, PATH:FROM-TO or a commit.")],
    project: Annotated[str | None, Query(description="A project's name or folder.")] = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 5,
) -> service.Blame:
    """The episodes that wrote the target, in the project's checkout on this machine."""
    return service.blame(context, target, project, limit)
