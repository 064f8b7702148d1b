"""Metrics and notifications."""

import asyncio
from functools import partial

import msgspec
import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from prometheus_client import Metric

from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.settings import Settings
from recalld.core.threads import in_thread
from recalld.daemon.monitoring import channels, endpoint, exposition
from recalld.daemon.monitoring.concerns import concerns
from recalld.daemon.monitoring.monitor import Monitor
from recalld.daemon.monitoring.notifier import Notifier

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60

log = structlog.get_logger()


async def serve(instance: Instance, endpoints: Endpoints, scheduler: AsyncIOScheduler) -> None:
    """Serve until cancelled. The port is bound before the first await."""
    settings = instance.settings
    monitor = Monitor(
        endpoints.database_url,
        instance.identity.machine,
        msgspec.structs.replace(settings, roles=endpoints.roles),
    )
    notifier = Notifier(instance.folder("state") / "notifications.json")

    async def scrape() -> list[Metric]:
        view = await monitor.look()
        return [*exposition.families(view, settings), *monitor.latency.families()]

    with endpoint.listening(endpoints.metrics_url, scrape):
        # Not on the scheduler: this is what tells the user if the scheduled work has stopped.
        while True:
            pause = min(settings.notify.after_seconds / 4, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(max(pause, _SHORTEST_PAUSE_SECONDS))
            settings = _todays(instance, settings)
            if ways := channels.configured(settings.notify, instance.environ):
                view = await monitor.look()
                found, after = list(concerns(view, settings)), settings.notify.after_seconds
                complete = not (view.outage or view.behind)
                await in_thread(partial(notifier.review, found, ways, after, complete=complete))


def _todays(instance: Instance, last_good: Settings) -> Settings:
    try:
        return Instance(instance.environ).settings
    except RecalldError as error:
        log.warning("settings_not_reloaded", error=str(error))
        return last_good
