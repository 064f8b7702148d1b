"""`health` and `sync`: a reconcile now, and the waiting around it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from msgspec.structs import replace

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.inventory import Ledger
from recalld.core.queue import ProducerRequest
from recalld.daemon import access, control
from recalld.daemon.member import remote_checks
from recalld.daemon.processes import use_database
from recalld.daemon.reconcile import agreement, questions
from recalld.daemon.reconcile.probe import Probe, probing, probing_hub
from recalld.daemon.reconcile.reconciler import await_projection, reconcile, surveying
from recalld.daemon.reconcile.remote_ledger import RemoteLedger
from recalld.episodes import backlog
from recalld.health import outdated, reports
from recalld.health.hooks import collect_failures
from recalld.health.observations import Observations, beyond_capture, gather
from recalld.health.problems import Problem
from recalld.health.reports import Health, Sources, judge
from recalld.history import repository_items
from recalld.search import vectors
from recalld.search.embedders import downloading
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger

PATIENCE_SECONDS = 60
_EPISODE_SECONDS = 2
_FAR_RECORDS = 5000
_FAR_SESSIONS = 25
_MENDING_PAUSE_SECONDS = 0.5
_UNSURE = {"daemon_stopped", "queue_unreachable", "producers_silent", "capture_paused"}


def check(instance: Instance, *, deep: bool = False, repair: bool = False) -> Observations:
    """Compare the disk with the database, whether or not the daemon runs."""
    machine = instance.identity.machine
    _require_producers(instance)
    with (
        surveying(instance, deep=deep) as survey,
        access.database(instance) as connection,
        probing(instance) as probe,
    ):
        ledger = DatabaseLedger(connection, machine)
        witness = agreement.Witness(survey, ledger)
        report = reconcile(survey, ledger, probe, repair=repair)
        await_projection(ledger, report)
        collect_failures(connection, instance)
        observed = gather(connection, machine, instance)
        if repair and observed.episodes.waiting:  # Only what depends on them is read after them.
            _await_episodes(connection)
            observed = replace(observed, episodes=backlog.state(connection))
            observed = beyond_capture(connection, observed, instance, hub=True)
        witness.record(observed)
        if observed.mending:
            outdated.wake_mender(connection)
        if repair and report.running and observed.needs_mending:
            from recalld.consumers import repairs

            repairs.repair(connection, machine)
        return observed


def keep_up(instance: Instance) -> float | None:
    """The scheduled reconcile. If it needed no comparison, return the CPU seconds of the last."""
    with (
        # `check` meets the outage again, but first notes what the disk holds meanwhile.
        suppress(psycopg.OperationalError, UnavailableError),
        access.database(instance) as connection,
        probing(instance) as probe,
    ):
        if confirmed := agreement.confirm(instance, connection, probe):
            collect_failures(connection, instance)
            return confirmed.cpu_seconds
    check(instance, repair=True)
    return None


def _await_episodes(connection: Connection) -> None:
    """Cheap polling, for as long as they come."""
    timer = _StallTimer()
    while (waiting := backlog.state(connection).waiting) and timer.idle_for() < _EPISODE_SECONDS:
        timer.see(waiting=waiting)
        time.sleep(0.2 if waiting > _FAR_SESSIONS else 0.05)


def _require_producers(instance: Instance) -> None:
    if "producers" not in control.roles_of(instance):
        raise RecalldError(
            "This instance runs no producers, so it has no disk to compare."
            " `recalld health --all` shows the machines that do."
        )


def is_remote(instance: Instance) -> bool:
    """Whether the log is at the other end of NATS."""
    return not use_database(control.roles_of(instance))


def health(instance: Instance, *, deep: bool = False, repair: bool = False) -> Health:
    if not is_remote(instance):
        return judge(check(instance, deep=deep, repair=repair))
    with remote_checks.reconciled(instance, deep=deep, repair=repair) as probe:
        found = probe.ask_hub(questions.AskHealth(repair), Health)
    if not _is_handing_over(instance):
        return found
    message = "The hub may lack sessions that only this machine's earlier database holds"
    due = Problem("handover", message, "recalld sync")
    return replace(found, ok=False, problems=[*found.problems, due])


def _is_handing_over(instance: Instance) -> bool:
    """As it is now, since another process may have finished it."""
    membership = instance.membership_file.load() if instance.membership else None
    return bool(membership and membership.handing_over)


def sources(instance: Instance) -> Sources:
    if not is_remote(instance):
        return reports.sources(check(instance))
    with remote_checks.reconciled(instance) as probe:
        return probe.ask_hub(questions.AskSources(), Sources)


@contextmanager
def _pipeline(instance: Instance) -> Iterator[tuple[Ledger, Probe]]:
    if is_remote(instance):
        with probing_hub(instance) as probe:
            yield RemoteLedger(probe), probe
    else:
        with access.database(instance) as connection, probing(instance) as probe:
            yield DatabaseLedger(connection, instance.identity.machine), probe


class _StallTimer:
    """Gives up when nothing has moved for a minute."""

    def __init__(self) -> None:
        self._best: dict[str, object] = {}
        self._moved_at = time.monotonic()

    def see(self, **figures: object) -> None:
        if not figures.items() <= self._best.items():
            self._best |= figures
            self._moved_at = time.monotonic()

    def idle_for(self) -> float:
        return time.monotonic() - self._moved_at


def sync(instance: Instance, show: Callable[[int, int], None]) -> Health:
    """Return once nothing is pending or missing. `show` hears the records done, and the total."""
    _require_producers(instance)
    timer, total, cause = _StallTimer(), None, "The pipeline does not move."
    gathered = False
    while timer.idle_for() < PATIENCE_SECONDS:
        try:
            control.start(instance)
            if _is_handing_over(instance):
                from recalld.daemon.member import handover

                handover.finish(instance, lambda done, _: timer.see(handed_over=done))
            if total is None:
                with surveying(instance) as survey:
                    claims = [claim for _, seen in survey.seen() for claim in seen.claims]
                total = sum(claim.summary.count for claim in claims if not claim.excluded)
                timer.see(total=total)
            _wait_until_quiet(instance, timer, show, total)
            found = health(instance, repair=True)
            settled = found.settled and not {p.code for p in found.problems} & _UNSURE
            if settled and not gathered:
                try:
                    changed = _gather_commits(instance, found)
                finally:
                    timer.see(commits=True)  # That can take minutes, and is progress.
                gathered = True
                if changed:
                    continue
        except (psycopg.OperationalError, UnavailableError) as error:
            cause = str(error).strip()
        else:
            timer.see(mending=found.mending, episodes=found.episodes_behind)
            if settled:
                remote_checks.erase_from_old_database(instance)
                _refresh_offline_cache(instance)
                return found
            cause = " ".join(f"{p.message}. Try `{p.fix}`." for p in found.problems)
            if found.mending:  # Each look is a whole reconcile, and competes with the work.
                time.sleep(_MENDING_PAUSE_SECONDS)
        time.sleep(min(0.05 + timer.idle_for() / 10, 2))
    raise UnavailableError(f"There was no progress for {PATIENCE_SECONDS} seconds. {cause}")


def has_old_database(instance: Instance) -> bool:
    """Whether this machine kept the database that it had before it joined a hub."""
    from recalld.daemon.member import handover

    return bool(instance.membership) and handover.has_history(instance)


def follow_erasure(instance: Instance, text: str | None) -> list[str]:
    """Clear what a joined machine has of its own. Return what could not be cleared."""
    if not instance.membership:
        return []
    left = remote_checks.erase_from_old_database(instance, text)
    sync(instance, lambda done, total: None)  # It blanks the journal, and renews the cached notes.
    return left


def _refresh_offline_cache(instance: Instance) -> None:
    """So that hooks have a current copy to answer from if the machine goes offline next."""
    if instance.membership:
        from recalld.api.hooks.relay import Relay

        Relay(instance).refresh()


def _gather_commits(instance: Instance, before: Health) -> bool:
    """Return whether that has outdated the report."""
    if is_remote(instance):
        with probing_hub(instance) as probe:
            return remote_checks.send_commits(instance, probe, thorough=True, seconds=math.inf)
    from recalld.service import repositories

    with access.database(instance) as connection:
        repositories.commits(instance, connection, seconds=math.inf)
        return tuple(repository_items.coverage(connection)) != before.repositories


def embed(instance: Instance, show: Callable[[int, int, int | None], None]) -> None:
    """Return once every passage and episode has its vector."""
    timer = _StallTimer()
    with _embedding(instance) as progress:
        while (done := progress()).embedded < done.total or done.episodes_due:
            show(done.embedded, done.total, done.seconds_left)
            timer.see(embedded=done.embedded - done.episodes_due, bytes=downloading(instance))
            if timer.idle_for() >= PATIENCE_SECONDS:
                cause = done.error or f"See {instance.home}/logs."
                raise UnavailableError(
                    f"Nothing was embedded for {PATIENCE_SECONDS} seconds. {cause}"
                )
            # Counting takes CPU from the model, so it is done less often while the end is far.
            time.sleep(min(max((done.seconds_left or 0) / 20, 0.2), 3))


@contextmanager
def _embedding(instance: Instance) -> Iterator[Callable[[], vectors.Progress]]:
    if is_remote(instance):
        with probing_hub(instance) as probe:

            def ask() -> vectors.Progress:
                answer = probe.ask_hub(questions.AskEmbedding(), list[vectors.Progress])
                if not answer:
                    raise RecalldError("Embeddings are turned off on the hub.")
                return answer[0]

            yield ask
        return
    if not instance.settings.embeddings.enabled:
        raise RecalldError(f"Embeddings are turned off in {instance.config_path}.")
    with access.database(instance) as connection:
        vectors.hurry(connection)
        yield lambda: vectors.progress(connection, instance.settings)


def _wait_until_quiet(
    instance: Instance, timer: _StallTimer, show: Callable[[int, int], None], total: int
) -> None:
    """Cheap polling, for as long as it sees movement."""
    with _pipeline(instance) as (ledger, probe):
        order, began = ProducerRequest(look=True), time.monotonic()
        while True:
            asked_at, pipeline = time.monotonic(), probe.ask(order)
            order = ProducerRequest() if pipeline.producers else order
            logged, pending = ledger.progress()
            timer.see(logged=logged, pending=pending)
            if pipeline.producers and pipeline.producers.busy and not pipeline.backlog:
                timer.see(events=pipeline.producers.steps)
            show(logged - pending, total)
            waited = min(timer.idle_for(), time.monotonic() - began)
            if (pipeline.quiet and not pending) or waited > 10:
                return
            # Asking takes CPU from the capture. A busy hub is asked less often too.
            is_far = timer.idle_for() < 1 and total - logged + pending > _FAR_RECORDS
            time.sleep(min(max(time.monotonic() - asked_at, 0.4 if is_far else 0.05), 1))
