"""What distillation found: ruling on candidates, counting decisions, and the profile's rules."""

from collections.abc import Sequence
from typing import NamedTuple

from recalld.core.errors import NotFoundError
from recalld.core.instance import Instance
from recalld.distil import inbox, profile, profile_files, status
from recalld.distil.profile_files import ProfileFile, RuleSet
from recalld.history.directory import Directory
from recalld.notes.additions import Saved
from recalld.service import authors, distil
from recalld.service.context import Context
from recalld.service.use_case import use_case


class ScopedInbox(NamedTuple):
    inbox: inbox.Inbox
    narrowed: bool
    """Whether other projects were left out."""


@use_case()
def list_candidates(
    context: Context, project: str | None = None, *, everything: bool = False
) -> ScopedInbox:
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        return ScopedInbox(inbox.listing(connection, scope), scope != context.access.projects)


@use_case(writes=True)
def accept_candidate(
    context: Context, id: str, text: str | None = None, *, supersede: bool = True
) -> Saved:
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection)
        return distil.accept(connection, writer, id, text, supersede=supersede)


@use_case(writes=True)
def reject_candidate(context: Context, id: str) -> str:
    """Return its whole id."""
    with context.connection() as connection:
        return inbox.reject(connection, authors.caller_writer(context, connection), id)


@use_case()
def scan_decisions(
    context: Context, project: str | None = None, *, everything: bool = False
) -> status.Scan:
    with context.connection() as connection:
        return status.scan(connection, context.scope(connection, project, everything=everything))


@use_case(all_projects=True)
def proposed_rules(context: Context) -> list[profile.Pattern]:
    with context.connection() as connection:
        return profile.patterns(connection)


@use_case(all_projects=True, commands_only=True)
def approved_rules(context: Context) -> list[RuleSet]:
    with context.connection() as connection:
        return profile_files.approved(connection)


def write_profile(instance: Instance, rules: list[RuleSet]) -> list[ProfileFile]:
    """On the machine whose agents are to read the files, which need not be the hub."""
    return profile_files.put(instance, rules)


@use_case(writes=True, all_projects=True, commands_only=True)
def approve_rule(
    context: Context, id: str, projects: Sequence[str] = (), text: str | None = None
) -> list[Saved]:
    """For every project, unless some are named."""
    with context.connection() as connection:
        writer, writers = authors.caller_writer(context, connection), []
        for name in projects:
            home = context.project(connection, name)
            if not (name and home and Directory(connection).name(home)):
                raise NotFoundError(
                    f"Nothing is stored for {name!r}. `recalld projects` lists what is."
                )
            writers.append(distil.at_home(connection, writer, home))
        return profile.approve(connection, writers or [writer], profile.find(connection, id), text)


@use_case(writes=True, all_projects=True, commands_only=True)
def reject_rule(context: Context, id: str) -> str:
    """Return its whole id."""
    with context.connection() as connection:
        pattern = profile.find(connection, id)
        profile.reject(authors.caller_writer(context, connection), pattern)
    return pattern.id
