"""`/v1/forget`."""

from pathlib import Path

from pydantic import Field

from recalld.api.rest.router import RequestBody, Router, Text, Writing
from recalld.auth import machine_limits
from recalld.notes.callers import require_person
from recalld.service import authors
from recalld.service import forget as forgetting
from recalld.service.forget import Forgotten

router = Router(tags=["forgetting"])


class Forget(RequestBody):
    """Give one of `id`, `matching` and `project`."""

    id: Text | None = Field(None, description="A note, a message or a session.")
    matching: Text | None = Field(None, description="All that holds this text, in any case.")
    project: Text | None = Field(None, description="A project's sessions and notes.")
    yes: bool = Field(False, description="Erase. Without it, the answer is a preview.")


@router.post("/v1/forget")
def forget(context: Writing, asked: Forget) -> Forgotten:
    """Preview what would be erased, or erase it for good."""
    machine = context.limited_machine()
    require_person(authors.caller_author(context, "rest"), "erase")
    forgetting.check_target(asked.id, asked.matching, asked.project)
    folder = context.caller.folder or Path("/")
    with context.connection() as connection:
        limit = machine_limits.of(connection, machine) if machine else None
        project = asked.project and context.project(connection, asked.project)
        plan = forgetting.plan(connection, asked.id, asked.matching, project, folder, limit)
        act = forgetting.forget if asked.yes else forgetting.preview
        report = act(context.instance, connection, plan)
        if report.erased:
            left = context.services.daemon.replace_backups(context.instance, connection)
            report.out_of_reach.other.extend(left)
    if plan.ids:
        report.out_of_reach.other.append("exports, and backups that were made by `recalld backup`")
    return report
