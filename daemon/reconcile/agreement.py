"""A record that the disk and the log agreed. While neither has changed, they still do.

Confirming it takes a `stat` of each file and, after any write, a pass over the log's rows, which is
a fraction of a comparison. Whatever it cannot vouch for is left to one.
"""

import os
import time
from pathlib import Path

import msgspec
import structlog
from msgspec.structs import replace
from xxhash import xxh3_128

from recalld.agents.registry import agents
from recalld.core.instance import Instance
from recalld.core.inventory import Root
from recalld.core.redaction import current
from recalld.daemon.reconcile import unclaimed
from recalld.daemon.reconcile.probe import Probe
from recalld.daemon.reconcile.reconciler import machine_report
from recalld.daemon.reconcile.survey import REREAD_SECONDS, Agreement, Survey, agreement_file
from recalld.health import outdated
from recalld.health.accounts import unprojected
from recalld.health.observations import Observations
from recalld.producers.finder import Signature, find_files, find_mentions, find_roots, signature
from recalld.search import index
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger, Writes

log = structlog.get_logger()

_confirmed: dict[Path, tuple[Agreement, str, Writes]] = {}
"""By home. While that report is the database's last write, the database need not be read again."""


class Witness:
    """Make one before a comparison, so that what changes during it is not taken as compared."""

    def __init__(self, survey: Survey, ledger: DatabaseLedger) -> None:
        self._survey, self._ledger, self._began = survey, ledger, time.thread_time()
        self._surroundings = _surroundings(survey.instance, survey.roots)
        self._log = ledger.log_stamp()

    def record(self, observed: Observations) -> None:
        survey = self._survey
        seen = survey.seen()
        if not (_is_settled(observed) and all(each.signature for _, each in seen)):
            return
        stores = {file.path: store.signature for file, store in survey.stores.items()}
        agreement = Agreement(
            self._surroundings,
            _files(stores | {file.path: each.signature for file, each in seen}),
            self._log,
            self._ledger.inventory_stamp(),
            min((each.read_at for _, each in seen), default=time.time()),
            time.thread_time() - self._began,
        )
        try:
            agreement_file(survey.instance).save(agreement)
        except OSError as error:
            log.warning("agreement_not_saved", error=str(error))


def confirm(instance: Instance, connection: Connection, probe: Probe) -> Agreement | None:
    """Report as a reconcile does if the agreement still holds. Otherwise return None."""
    ledger = DatabaseLedger(connection, instance.identity.machine)
    agreement, report = agreement_file(instance).load_or_forget(), ledger.report()
    if not (agreement and report and abs(time.time() - agreement.first_read_at) < REREAD_SECONDS):
        return None
    redactor, writes = current.usable_redactor(instance), ledger.writes()
    if redactor is None or not (
        _confirmed.get(instance.home) == (agreement, redactor.version, writes)
        or _database_agrees(agreement, ledger, connection, redactor.version)
    ):
        return None
    roots = find_roots(instance)
    files = find_files(roots)
    paths = [*files, *(store.path for store in unclaimed.stores(roots, files))]
    if (
        agreement.files != _files({path: signature(path) for path in paths})
        or agreement.surroundings != _surroundings(instance, roots)
        or not (pipeline := probe.ask()).quiet
    ):
        return None
    now = machine_report(instance, roots, files, probe, pipeline)
    kept = replace(now, unclaimed=report.unclaimed, unclaimed_examples=report.unclaimed_examples)
    ledger.file(kept, {}, [])
    if writes:
        _confirmed[instance.home] = agreement, redactor.version, writes.and_one()
    return agreement


def _is_settled(observed: Observations) -> bool:
    """Whether there is nothing to send again, and nothing that time alone could change."""
    entries = (account.entry for account in observed.accounts if account.entry)
    return not any(e.missing or e.busy or e.waiting or e.outdated or e.owed for e in entries)


def _database_agrees(
    agreement: Agreement, ledger: DatabaseLedger, connection: Connection, redaction: str
) -> bool:
    """The projections are checked in full."""
    return not (
        (agreement.log, agreement.inventory) != (ledger.log_stamp(), ledger.inventory_stamp())
        or outdated.redactions(connection, redaction)
        or outdated.projections(connection)
        or unprojected(connection)
        or index.unsearchable(connection)
    )


def _surroundings(instance: Instance, roots: list[Root]) -> str:
    """What a comparison depends on besides the transcripts and the database."""
    mentions = [list(find_mentions(root)) for root in roots]
    versions = [module.version for module in agents()]
    return _digest([instance.settings, instance.identity.machine, versions, roots, mentions])


def _files(signatures: dict[str, Signature]) -> str:
    paths = sorted(signatures)
    names = os.fsencode("\0".join(paths))
    return xxh3_128(names + msgspec.json.encode([signatures[path] for path in paths])).hexdigest()


def _digest(value: object) -> str:
    return xxh3_128(ascii(value).encode()).hexdigest()
