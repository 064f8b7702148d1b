"""A reconcile with the log at the other end of NATS."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from recalld.core.events import Batch
from recalld.core.instance import Instance
from recalld.core.journal import Journal
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.probe import Probe, probing_hub
from recalld.daemon.reconcile.reconciler import await_projection, reconcile, surveying
from recalld.daemon.reconcile.remote_ledger import RemoteLedger


@contextmanager
def reconciled(instance: Instance, *, deep: bool = False, repair: bool = False) -> Iterator[Probe]:
    """Compare the disk with the log, and keep the connection to the hub open for questions."""
    with probing_hub(instance) as probe:
        ledger = RemoteLedger(probe)
        _renew_limit(instance, probe)
        with surveying(instance, deep=deep) as survey:
            report = reconcile(survey, ledger, probe, repair=repair)
        journal = Journal(instance)
        journal.blank(ledger.forgotten(journal.subjects()))
        await_projection(ledger, report)
        yield probe


def _renew_limit(instance: Instance, probe: Probe) -> None:
    """A tenant gains and loses projects, and projects are merged."""
    if instance.membership and instance.membership.projects is not None:
        projects = probe.ask_hub(questions.AskLimit(), list[str])
        if projects != instance.membership.projects and (saved := instance.membership_file.load()):
            instance.membership = replace(saved, projects=projects)
            instance.membership_file.save(instance.membership)


def erase_from_old_database(instance: Instance, text: str | None = None) -> list[str]:
    """Return what could not be cleared."""
    if not (instance.membership and instance.identity_file.exists()):
        return []
    from recalld.daemon.member import old_database

    with probing_hub(instance) as probe:
        return old_database.erase(instance, probe, text)


def send_commits(instance: Instance, probe: Probe, *, thorough: bool, seconds: float) -> bool:
    """Publish the commits that the log lacks, and return whether there were any."""
    from recalld.producers import commits, service  # `health` starts a sixth slower with them.

    sent = False

    def send(batch: Batch) -> None:
        nonlocal sent
        probe.run(partial(service.publish, batch=batch, patient=False))
        sent = True

    commits.capture(instance, RemoteLedger(probe).ids, send, thorough=thorough, seconds=seconds)
    return sent
