"""Every machine of the hub."""

from recalld.api.rest.router import Overseeing, Router
from recalld.health import fleet

router = Router(tags=["capture"])


@router.get("/v1/fleet")
def check_fleet(context: Overseeing) -> fleet.Fleet:
    """Each machine's last report against the database. The status is 200 even if `ok` is false."""
    with context.connection() as connection:
        return fleet.survey(connection, context.instance.identity.machine)
