import asyncio
import socket
from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import uuid4

import msgspec
import pytest
from prometheus_client import CollectorRegistry, generate_latest

from recalld.consumers import log, projector
from recalld.core.events import VERSION, Batch, Envelope, Fault, Origin, Reason, Record, Stage, pack
from recalld.core.inventory import InventoryEntry, MachineReport, Presence
from recalld.core.settings import Backup, Settings
from recalld.daemon.monitoring import monitor
from recalld.daemon.monitoring.concerns import concerns
from recalld.daemon.monitoring.exposition import families
from recalld.daemon.monitoring.monitor import Monitor
from recalld.store import dead_letters, outcomes
from recalld.store.ledger import DatabaseLedger
from recalld.store.outcomes import LoggedOutcome
from tests.support.prometheus import Metrics

INSTALLED = datetime.now(UTC) - timedelta(days=3)
QUIET = MachineReport(datetime.now(UTC), INSTALLED, True, 0, False, None, 0, (), (), 0, ())


class Hub:
    def __init__(self, url, runner):
        self.now, self.settings, self._runner = 0, Settings(), runner
        self.monitor = Monitor(url, "hub", self.settings, lambda: self.now)

    def look(self, **options):
        return self._runner.run(self.monitor.look(**options))

    def collect(self):
        return [*families(self.look(), self.settings), *self.monitor.latency.families()]

    def scrape(self):
        registry = CollectorRegistry()
        registry.register(self)
        return Metrics(generate_latest(registry).decode())

    def concerns(self):
        return {concern.key for concern in concerns(self.look(), self.settings)}


@pytest.fixture
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def hub(database_url, connection, runner):
    report(connection, "hub")
    return Hub(database_url, runner)


def report(connection, machine, tool=None, missing=0, **fields):
    origin = Origin(tool or "", "name", "session")
    entry = InventoryEntry(origin, "/root", "/root/file", Presence.PRESENT, missing=missing)
    changes = {origin.id(machine): entry} if tool else {}
    filed = msgspec.structs.replace(QUIET, **{"at": datetime.now(UTC)} | fields)
    DatabaseLedger(connection, machine).file(filed, changes, [])


def log_row(connection, count, written_at, unrecognised=0):
    """Store and project a new source."""
    values = [{"role": "unheard of"}] * unrecognised
    values += [{"role": "user", "text": "hello"}] * (count - unrecognised)
    origin = Origin("generic", uuid4().hex, uuid4().hex)
    envelope = Envelope(VERSION, "default", "hub", "/root", origin, "/root/file", "1.1", written_at)
    ids = b"".join(uuid4().bytes for _ in values)
    body = pack([Record(line, (value,)) for line, value in enumerate(values, 1)])
    log.store(connection, Batch(envelope, 0, envelope.source.bytes, ids, body))
    projector.drain(connection)


def letter(connection, tool="generic", written_at=None, source=None):
    site = dead_letters.FailureSite(
        "hub", tool, "/root/file", written_at or datetime.now(UTC), source
    )
    dead_letters.write(connection, uuid4(), site, Stage.STORE, Fault(Reason.MALFORMED_EVENT, ""))


def test_no_sources_is_not_full_coverage_and_every_state_is_there_at_zero(hub):
    metrics = hub.scrape()
    assert metrics("coverage_ratio") is None
    assert (metrics("healthy"), metrics("problems", reason="no_sources")) == (0, 1)
    for state in ("stored", "pending", "dead", "missing", "erased"):
        assert metrics("records", tool="generic", state=state) == 0


def test_every_machine_is_exported_as_of_its_last_report(hub, connection):
    report(connection, "laptop", "generic", missing=4, gap_seconds=70)
    metrics = hub.scrape()
    assert metrics("records", machine="laptop", tool="generic", state="missing") == 4
    assert metrics("records", machine="hub") == 0
    assert metrics("oldest_gap_seconds", machine="laptop") == 70
    assert metrics("stage_stalled", machine="laptop", stage="read") == 1
    report(connection, "laptop", backlog=None)
    metrics = hub.scrape()
    assert metrics("queue_up", machine="laptop") == 0
    assert metrics("queue_backlog_messages", machine="laptop") is None


def test_names_from_forged_events_are_counted_as_other(hub, connection):
    report(connection, "hub", "private words", missing=2)
    letter(connection, "private one")
    letter(connection, "private two")
    connection.execute("UPDATE dead_letters SET stage = 'private', reason = 'private'")
    metrics = hub.scrape()
    assert "private" not in metrics.text
    assert metrics("records", tool="other") == 4
    assert metrics("dead_letters", stage="other", reason="other") == 2
    assert metrics("error_ratio", tool="other") == 1


def test_the_rates_are_of_recent_records_and_leave_out_old_damage(hub, connection):
    log_row(connection, 50, INSTALLED, unrecognised=1)
    connection.execute("UPDATE log SET received_at = now() - interval '2 days'")
    log_row(connection, 9, INSTALLED, unrecognised=3)
    letter(connection)
    letter(connection, written_at=INSTALLED - timedelta(days=1), source=uuid4())
    metrics = hub.scrape()
    assert metrics("error_ratio", tool="generic") == pytest.approx(1 / 10)
    assert metrics("unrecognised_ratio", tool="generic") == pytest.approx(3 / 9)
    assert metrics("unrecognised_records") == 4


def test_latency_counts_a_live_append_once_and_neither_backfill_nor_rebuild(hub, connection):
    log_row(connection, 5, datetime.now(UTC) - timedelta(days=1))
    log_row(connection, 5, written := datetime.now(UTC))
    connection.execute("UPDATE receipts SET at = %s", (written + timedelta(seconds=2),))
    for _ in range(2):
        metrics = hub.scrape()
        assert metrics("capture_latency_seconds_count") == 1
        assert metrics("capture_latency_seconds_sum") == 2
        connection.execute("UPDATE receipts SET at = at + interval '1 hour'")


def test_figures_are_read_anew_only_when_they_may_have_changed(hub, connection):
    first = hub.look().readings["hub"]
    report(connection, "laptop")
    log_row(connection, 5, INSTALLED)
    assert hub.look().readings["hub"] is first
    hub.now += 600
    assert hub.scrape()("records", state="stored") == 5
    log_row(connection, 1, INSTALLED)
    report(connection, "hub")
    assert hub.scrape()("records", state="stored") == 6


def test_for_notifications_only_a_report_with_nothing_new_leaves_the_figures_as_they_are(
    hub, connection
):
    def is_read_anew(*writes):
        before = hub.look().readings["hub"]
        for write in writes:
            write()
        return hub.look(problems_only=True).readings["hub"] is not before

    repeat = partial(report, connection, "hub")
    assert not all(is_read_anew(repeat) for _ in range(5))  # The server has other writers.
    assert is_read_anew(repeat, partial(connection.execute, "SELECT pg_current_xact_id()"))
    assert is_read_anew(partial(repeat, trouble="config.toml is wrong"))
    repeat()
    assert is_read_anew(partial(repeat, "generic", missing=1))


def test_a_backup_is_due_one_period_after_the_install_or_the_last_one(hub, connection):
    assert hub.scrape()("backup_due_timestamp_seconds") == pytest.approx(
        INSTALLED.timestamp() + 86400, abs=1
    )
    outcomes.record(connection, "hub", LoggedOutcome.BACKUP_FAILED, "disk full")
    assert "hub/backup_failed" in hub.concerns()
    outcomes.record(connection, "hub", LoggedOutcome.BACKED_UP, "/file")
    assert "hub/backup_failed" not in hub.concerns()
    metrics = hub.scrape()
    made = metrics("last_backup_timestamp_seconds")
    assert metrics("backup_due_timestamp_seconds") == pytest.approx(made + 86400, abs=1)
    assert metrics("backup_failures_total") == 1
    hub.settings = Settings(backup=Backup(enabled=False))
    assert hub.scrape()("backup_due_timestamp_seconds") is None


def test_a_silent_reconciler_and_a_silent_machine_are_concerns_but_a_backfill_is_none(
    hub, connection
):
    for machine in ("hub", "laptop"):
        report(connection, machine, "generic", missing=9, backlog=3)
    assert hub.concerns() == set()
    hub.now += 3600
    assert hub.concerns() == {"hub/reconciler_silent"}
    assert hub.scrape()("reconciler_up") == 0
    connection.execute("UPDATE machines SET reported_at = now() - interval '5 days'")
    report(connection, "hub", backlog=3)
    assert hub.concerns() == {"laptop/machine_silent"}


def test_figures_that_are_slow_to_read_are_marked_as_earlier_ones(hub, connection, monkeypatch):
    assert hub.scrape()("figures_current") == 1
    report(connection, "hub", gap_seconds=5)
    with monkeypatch.context() as patch, connection.transaction():
        patch.setattr(monitor, "READ_SECONDS", 0.1)
        connection.execute("LOCK inventory")
        metrics = hub.scrape()
    assert (metrics("figures_current"), metrics("oldest_gap_seconds")) == (0, 0)
    metrics = hub.scrape()
    assert (metrics("figures_current"), metrics("oldest_gap_seconds")) == (1, 5)


def test_figures_that_cannot_be_read_are_withdrawn(hub, connection):
    assert hub.scrape()("records") == 0
    connection.execute("DROP TABLE inventory")
    report(connection, "hub")
    for _ in range(2):
        metrics = hub.scrape()
        assert (metrics("database_up"), metrics("records")) == (0, None)


def test_a_database_that_accepts_and_never_answers_is_down(runner, monkeypatch):
    monkeypatch.setattr(monitor, "ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        hub = Hub(f"postgresql://127.0.0.1:{frozen.getsockname()[1]}/recalld", runner)
        assert "no answer" in hub.look().outage
        assert hub.concerns() == {"hub/database_down"}
