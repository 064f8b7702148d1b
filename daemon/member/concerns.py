"""What a joined machine has to say itself, since its hub cannot know it. The hub tells the rest."""

import time
from collections.abc import Callable

from recalld.core.errors import RevokedError, UnavailableError
from recalld.core.instance import Instance
from recalld.daemon.monitoring import channels
from recalld.daemon.monitoring.concern import Concern
from recalld.daemon.monitoring.notifier import Notifier

_PATIENCE_OFFLINE = 48
"""Times `after_seconds`: eight awake hours by default, as a laptop is often away from its hub."""


class MemberConcerns:
    def __init__(self, instance: Instance, clock: Callable[[], float] = time.monotonic) -> None:
        self._notifier = Notifier(instance.folder("state") / "notifications.json", clock)

    def reconciled(self, instance: Instance, error: Exception | None) -> None:
        """Call this after each reconcile, with today's settings and what it failed with."""
        settings = instance.settings.notify
        after, code, fix = settings.after_seconds, "reconciler_failing", "recalld health"
        if isinstance(error, RevokedError):
            code, fix = "revoked", "recalld join INVITE"
        elif isinstance(error, UnavailableError):
            after, code = after * _PATIENCE_OFFLINE, "hub_away"
        found = [Concern(instance.identity.machine, code, str(error).rstrip("."), fix)]
        ways = channels.configured(settings, instance.environ)
        self._notifier.review(found if error else [], ways, after, complete=True)
