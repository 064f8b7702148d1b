"""What a joined machine needs to judge fates in its own checkout."""

from uuid import UUID

from recalld.episodes import stored, views
from recalld.episodes.fate import EpisodeEdits
from recalld.service.context import Context
from recalld.service.use_case import use_case


@use_case(verbatim=("ids",))
def episode_work(context: Context, ids: list[UUID]) -> dict[str, EpisodeEdits]:
    """Of those episodes that belong to the project in which the caller stands."""
    with context.connection() as connection:
        scope = context.scope(connection, widen=False)
        found = stored.by_ids(connection, scope, [name.hex for name in ids])
        return dict(zip([e.id for e in found], views.work_of(connection, found), strict=True))
