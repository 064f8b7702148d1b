"""Making every projection again from the log."""

from collections.abc import Callable

from recalld.consumers import projector
from recalld.consumers.projections import reset_everything
from recalld.episodes import writer
from recalld.service.context import Context
from recalld.service.use_case import use_case


@use_case(hub_only=True)
def rebuild_projections(context: Context, show: Callable[[int, int], None]) -> int:
    """`show` is told the records done, and the total, which is returned."""
    with context.connection() as connection:
        reset_everything(connection)  # If this command is cut short, the daemon finishes the job.
        total = projector.pending(connection)
        projector.drain(connection, lambda left: show(total - left, total))
        writer.drain(connection)
    return total
