"""`/v1/forget`."""

from datetime import datetime

from pydantic import Field

from recalld.api.rest.router import RequestBody, Router, Text, Writing
from recalld.service.forget import Forgotten, erase

router = Router(tags=["forgetting"])


class Forget(RequestBody):
    """Give one of `id`, `matching`, `project` and `before`, or `before` with a `project`."""

    id: Text | None = Field(None, description="A note, a message or a session.")
    matching: Text | None = Field(None, description="All that holds this text, in any case.")
    project: Text | None = Field(None, description="A project's sessions and notes.")
    before: datetime | None = Field(None, description="The sessions that ended before then.")
    versions: bool = Field(False, description="With a note, all its earlier versions too.")
    yes: bool = Field(False, description="Erase. Without it, the answer is a preview.")


@router.post("/v1/forget")
def forget(context: Writing, asked: Forget) -> Forgotten:
    """Preview what would be erased, or erase it for good."""
    return erase(context, **asked.model_dump()).report
