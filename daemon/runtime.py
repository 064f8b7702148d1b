"""What the daemon's own process serves: the API, the hooks, the metrics and the ledger."""

import asyncio
from collections.abc import Callable
from functools import partial

import msgspec
import structlog
from prometheus_client import Metric

from recalld.api import server
from recalld.api.hooks.relay import serve_joined
from recalld.core import heap
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.redaction import catalogue
from recalld.core.threads import begin, in_thread, until
from recalld.daemon import command_listener, operations, quiet
from recalld.daemon.monitoring import channels, endpoint, exposition
from recalld.daemon.monitoring.concerns import concerns
from recalld.daemon.monitoring.monitor import Monitor
from recalld.daemon.monitoring.notifier import Notifier
from recalld.daemon.reconcile import ledger_server
from recalld.daemon.schedule import Job, Scheduler, attempt, enforce_admission, jobs
from recalld.daemon.servers.postgres import Postgres
from recalld.service.context import Services
from recalld.store.connection import RetryingConnection
from recalld.store.pool import Pool

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60

log = structlog.get_logger()


class Runtime:
    """`serve` is called again if it fails, and the scheduler runs on meanwhile."""

    def __init__(self, instance: Instance, endpoints: Endpoints) -> None:
        self._instance, self._endpoints = instance, endpoints
        self._pool = Pool(endpoints.database_url)
        self._services = Services(instance, self._pool, operations)
        self._scheduler = Scheduler(self._services, jobs(self._services, endpoints))

    async def run_jobs(self) -> None:
        """Until cancelled."""
        self._scheduler.start()
        try:
            await asyncio.gather(heap.trim_when_idle(), self._follow_quiet())
        finally:
            self._scheduler.pause()
            self._pool.close()

    async def _follow_quiet(self) -> None:
        loop, postgres = asyncio.get_running_loop(), Postgres(self._instance)

        def tell(is_quiet: bool) -> None:
            loop.call_soon_threadsafe(self._scheduler.set_quiet, is_quiet)
            if url == postgres.url():
                postgres.set_quiet(is_quiet)
            if is_quiet and not self._instance.settings.embeddings.url:  # Or hooks need it.
                catalogue.put_away_after(heap.AT_WORK_SECONDS)

        if url := self._endpoints.database_url:
            link = RetryingConnection(url, listen=quiet.CHANNEL)
            while True:
                try:
                    await in_thread(partial(link.run, partial(quiet.follow, tell=tell)))
                except Exception:
                    log.exception("quiet_not_followed")
                    self._scheduler.set_quiet(False)
                    await asyncio.sleep(_LONGEST_PAUSE_SECONDS)

    async def serve(self, stop: asyncio.Event, ready: asyncio.Event) -> None:
        instance, endpoints, services = self._instance, self._endpoints, self._services
        answers, listening = asyncio.Event(), asyncio.Event()
        commands = asyncio.Event()
        work, needed = [command_listener.serve(services, commands)], [commands]
        if endpoints.database_url:
            work.append(ledger_server.serve(instance, endpoints, answers))
            needed.append(answers)
        if instance.membership:
            work.append(serve_joined(instance, listening))
            needed.append(listening)
        if "api" in endpoints.roles:
            admit = Job("admission", partial(enforce_admission, services))
            await in_thread(partial(attempt, services, admit))
            begin(partial(attempt, services, Job("killed backup", self._finish_backup)))
            work += [server.serve(services, endpoints, listening), self._monitor()]
            needed.append(listening)
        await until(stop, _when(needed, ready.set), *work)

    def _finish_backup(self) -> None:
        from recalld.daemon.backup.backups import finish_killed

        finish_killed(self._instance.current(), self._endpoints)

    async def _monitor(self) -> None:
        """Serve the metrics, and notify. The port is bound before the first await."""
        instance, endpoints, settings = self._instance, self._endpoints, self._instance.settings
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
                try:
                    settings = instance.current().settings
                except RecalldError as error:
                    log.warning("settings_not_reloaded", error=str(error))
                if ways := channels.configured(settings.notify, instance.environ):
                    view = await monitor.look(problems_only=True)
                    found, after = list(concerns(view, settings)), settings.notify.after_seconds
                    complete = not (view.outage or view.behind)
                    await in_thread(partial(notifier.review, found, ways, after, complete=complete))


async def _when(events: list[asyncio.Event], then: Callable[[], None]) -> None:
    for event in events:
        await event.wait()
    then()
