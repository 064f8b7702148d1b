"""The whole pipeline in one process, on real Postgres, with a queue that a test can meddle with."""

from recalld.consumers import intake, projector, repairs
from recalld.core import queue
from recalld.core.events import unpack
from recalld.core.instance import Instance
from recalld.core.queue import ProducerRequest, ProducerStatus
from recalld.core.redaction import current
from recalld.daemon.reconcile import mender, probe
from recalld.daemon.reconcile.reconciler import reconcile, surveying
from recalld.episodes import writer
from recalld.health.observations import gather
from recalld.health.reports import judge
from recalld.history import dead, sessions
from recalld.producers.file_queue import FileQueue
from recalld.store.ledger import DatabaseLedger


class Pipeline:
    running = True

    def __init__(self, environ, connection):
        self.environ, self.connection = dict(environ), connection
        self.queue, self.published = [], []
        self.restart()

    @property
    def instance(self):
        return Instance(self.environ)

    def configure(self, text):
        self.instance.config_path.write_text(text)

    def restart(self):
        self.file_queue = FileQueue(self.instance, self._publish)

    def _publish(self, batch):
        subject = queue.capture_subject(batch.envelope.machine, batch.envelope.origin.tool)
        deliveries = [
            intake.Delivery(subject, headers, data) for data, headers in queue.encode(batch)
        ]
        self.queue += deliveries
        self.published += deliveries

    def tail(self):
        self.file_queue.look(None)
        while self.file_queue.step():
            pass

    def store(self):
        deliveries, self.queue = self.queue, []
        intake.take(self.connection, deliveries, current.redactor(self.instance))

    def consume(self):
        self.store()
        projector.drain(self.connection)
        writer.drain(self.connection)

    def ask(self, order=None):
        """As `Probe.ask`, for producers that have nothing left to do."""
        if order and order.resend:
            self.file_queue.answer(ProducerRequest(resend=order.resend, last_ids=order.last_ids))
        return probe.Pipeline(ProducerStatus(busy=False, steps=0), len(self.queue))

    def evidence(self, *, repair=False, deep=False):
        instance = self.instance
        ledger = DatabaseLedger(self.connection, instance.identity.machine)
        with surveying(instance, deep=deep) as survey:
            reconcile(survey, ledger, self, repair=repair, settle_seconds=0)
        return gather(self.connection, instance.identity.machine, instance)

    def health(self, **options):
        return judge(self.evidence(**options))

    def sync(self):
        for _ in range(4):
            self.tail()
            self.consume()
            mender.mend(self.instance, self.connection)
            writer.drain(self.connection)
            if (health := self.health(repair=True)).settled:
                return health
            repairs.repair(self.connection, self.instance.identity.machine)
        raise AssertionError(f"it never settled: {health}")

    def export(self):
        return list(sessions.export(self.connection))

    def texts(self, kind="prompt"):
        messages = [item for item in self.export() if item["type"] == "message"]
        return [m["text"] for m in messages if m["kind"] == kind and not m["subagent"]]

    def dead(self):
        return dead.letters(self.connection)


def dump(connection):
    """Every table as text, with the log's bodies decompressed."""
    tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = [
        connection.execute(f'SELECT t::text FROM "{name}" t').fetchall()
        for (name,) in tables.fetchall()
    ]
    bodies = [unpack(body) for (body,) in connection.execute("SELECT body FROM log")]
    return repr((rows, bodies))
