"""Looking at a checkout for the hub, which holds the notes but cannot see this machine's disk."""

from collections.abc import Iterable
from pathlib import Path

from recalld.core.instance import Instance
from recalld.history.directory import Directory
from recalld.history.locations import Wanted
from recalld.notes import anchors, checkouts
from recalld.notes.callers import RemoteCheckout


def look(
    instance: Instance, folder: Path, wanted: list[Wanted], typed: Iterable[str], *, afresh: bool
) -> RemoteCheckout | None:
    """With `afresh` each anchor is also taken as it is now, as a sign-off needs."""
    site = checkouts.CheckoutStates(Directory(None), instance.identity.machine).at(folder)
    if site is None:
        return None
    checks: dict[str, tuple[anchors.Check, anchors.Check]] = {}

    def check(anchor: str, baseline: str | None) -> tuple[anchors.Check, anchors.Check]:
        if (key := RemoteCheckout.key(anchor, baseline)) not in checks:
            here = checkouts.check(site, anchor, baseline)
            checks[key] = here, checkouts.check_tip(site, anchor, baseline)
        return checks[key]

    parsed = {text: str(checkouts.parse(site, text, folder)) for text in typed}
    for name in parsed.values():
        first = checkouts.first_check(site, name), checkouts.check_tip(site, name, None)
        checks[RemoteCheckout.key(name, None)] = first
    for anchor, baseline, _ in [*wanted, *(Wanted(name, None, None) for name in parsed.values())]:
        check(anchor, baseline)
        if afresh or baseline is None:
            for found in check(anchor, None):
                check(anchor, found.fingerprint)
    tip, seen = site.position.default_commit, {item.seen_at for item in wanted if item.seen_at}
    behind = {other for other in seen - {tip} if tip and not checkouts.has_passed(site, tip, other)}
    return RemoteCheckout(
        site.identity, site.clone, site.position, checks, parsed, frozenset(behind)
    )
