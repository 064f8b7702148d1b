"""What distillation found: ruling on candidates, counting decisions, and the profile's rules."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec

from recalld.core.errors import NotFoundError
from recalld.core.instance import Instance
from recalld.distil import acceptance, inbox, profile, profile_files, review, status
from recalld.distil.acceptance import Terms
from recalld.distil.inbox import Inbox
from recalld.distil.profile_files import ProfileFile, RuleSet
from recalld.history.directory import Directory
from recalld.notes.additions import Saved
from recalld.service import authors, distil
from recalld.service.context import Context
from recalld.service.use_case import use_case

Ids = Annotated[list[str], msgspec.Meta(max_length=10_000)]


class ScopedInbox(NamedTuple):
    inbox: Inbox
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
    context: Context,
    id: str,
    text: str | None = None,
    *,
    anchors: Sequence[str] | None = None,
    supersede: bool | None = None,
    revision: str | None = None,
) -> Saved:
    terms = Terms(text=text, anchors=anchors, supersede=supersede, revision=revision)
    with context.connection() as connection:
        return distil.accept(connection, authors.caller_writer(context, connection), id, terms)


@use_case(writes=True)
def reject_candidate(context: Context, id: str) -> str:
    """Return its whole id."""
    return reject_candidates(context, [id])[0]


@use_case(writes=True)
def accept_candidates(
    context: Context,
    ids: Ids,
    *,
    supersede: bool | None = None,
    revisions: dict[str, str] | None = None,
) -> list[Saved]:
    """If one is not waiting or has changed, none is accepted. `revisions` go by whole ids.

    One that an earlier one says too is passed over, and none supersedes the note of another.
    """
    with context.connection() as connection, inbox.alone(connection):
        writer, batch = authors.caller_writer(context, connection), review.new_batch()
        chosen = review.find_all(connection, writer.limit, ids)
        for item in chosen:
            revision = (revisions or {}).get(item.candidate.id)
            acceptance.check(item, Terms(supersede=supersede, revision=revision))
        saved = []
        for before in (item.candidate for item in chosen):
            waiting = {
                w.candidate.id: w.candidate for w in inbox.contents(connection, writer.limit)
            }
            if now := waiting.get(before.id):
                terms = Terms(
                    supersede=supersede is not False and now.supersedes == before.supersedes
                )
                saved.append(distil.accept(connection, writer, now.id, terms, batch))
        return saved


@use_case(writes=True)
def reject_candidates(context: Context, ids: Ids) -> list[str]:
    """Return their whole ids. If one is not waiting, none is rejected."""
    with context.connection() as connection:
        return review.reject(connection, authors.caller_writer(context, connection), ids)


@use_case(writes=True)
def reject_rest(
    context: Context,
    project: str | None = None,
    *,
    everything: bool = False,
    shown: Ids | None = None,
) -> list[str]:
    """With `shown`, none is rejected if another has come since."""
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        return review.reject_rest(
            connection, authors.caller_writer(context, connection), scope, shown
        )


@use_case()
def rejected_candidates(
    context: Context, project: str | None = None, *, everything: bool = False
) -> list[inbox.Candidate]:
    with context.connection() as connection:
        return review.rejected(
            connection, context.scope(connection, project, everything=everything)
        )


@use_case(writes=True)
def undo_verdicts(context: Context, ids: Ids, project: str | None = None) -> list[str]:
    """With no `ids`, those that were last given in the project. Return the candidates' ids."""
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=bool(ids))
        return review.undo(connection, authors.caller_writer(context, connection), scope, ids)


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
