"""Every machine of the hub."""

from recalld.api.rest.router import Overseeing, Router
from recalld.health import fleet
from recalld.service import machines

router = Router(tags=["capture"])


@router.get("/v1/fleet")
def check_fleet(context: Overseeing) -> fleet.Fleet:
    """Each machine's last report against the database. The status is 200 even if `ok` is false."""
    return machines.check_fleet(context)
