"""One reconcile: read the disk, compare it with the log, report, and resend what is missing."""

import os
import time
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import structlog
from msgspec.structs import replace

from recalld.agents.hooks.additions import connected_at
from recalld.agents.registry import agent
from recalld.agents.unread import unread_agents
from recalld.core import journal
from recalld.core.instance import Instance
from recalld.core.inventory import LATE_SECONDS, InventoryEntry, Ledger, MachineReport, Root
from recalld.core.queue import ProducerRequest
from recalld.core.state import locked
from recalld.core.text import storable
from recalld.daemon.install.agents import lacking_hooks
from recalld.daemon.reconcile.comparison import Comparison
from recalld.daemon.reconcile.probe import Pipeline, Probe
from recalld.daemon.reconcile.survey import Survey, SurveyState, agreement_file, state_file
from recalld.producers.finder import TranscriptFile

_RESEND_FILES = 1000
_UNCLAIMED_EXAMPLES = 50

log = structlog.get_logger()


@contextmanager
def surveying(
    instance: Instance, *, deep: bool = False, again: Container[str] = ()
) -> Iterator[Survey]:
    """Read the disk. What was seen is kept even if the log cannot be asked about it."""
    file = state_file(instance)

    def save(state: SurveyState) -> None:
        try:
            file.save(state)
        except OSError as error:
            log.warning("survey_not_saved", error=str(error))

    with locked(instance.folder("run") / "survey.lock"):
        agreement_file(instance).delete()  # A file that this sees may go before it is compared.
        state = file.load_or_forget() or SurveyState()
        state.tick(time.monotonic())
        survey = Survey(instance, state, deep=deep, again=again)
        departed = list(state.departed)
        try:
            yield survey
        except BaseException:
            state.departed = departed  # The inventory may not have heard of them.
            raise
        finally:
            save(state)


def reconcile(
    survey: Survey, ledger: Ledger, probe: Probe, *, repair: bool, settle_seconds: float = 2
) -> MachineReport:
    pipeline = _settled(probe, settle_seconds, look=survey.changed)
    in_flight = probe.running and not pipeline.quiet
    comparison = Comparison(survey, ledger, in_flight=in_flight)

    # With anything in flight, what looks missing may be on its way, and a resend only adds load.
    resent: list[InventoryEntry] = []
    if repair and pipeline.quiet:
        gaps = [source for source, entry in comparison.entries.items() if entry.missing]
        gaps = gaps[:_RESEND_FILES]
        outdated = [source for source, entry in comparison.entries.items() if entry.outdated]
        wanted = [*gaps, *outdated][:_RESEND_FILES]
        files = {
            file: claim.head for source in wanted for file, claim in comparison.holders[source]
        }
        resend = tuple((f.tool, os.fsencode(f.root), os.fsencode(f.path)) for f in files)
        order = ProducerRequest(resend=resend, last_ids=tuple(files.values()))
        if resend and probe.ask(order).producers:
            resent = [comparison.entries[source] for source in gaps]

    unclaimed = survey.unclaimed()
    report = replace(
        machine_report(survey.instance, survey.roots, survey.files, probe, pipeline),
        gap_seconds=_oldest_gap(survey.state, comparison),
        unclaimed=len(unclaimed),
        unclaimed_examples=tuple(unclaimed[:_UNCLAIMED_EXAMPLES]),
    )
    ledger.file(report, comparison.changes(), resent)
    return report


def machine_report(
    instance: Instance,
    looked_in: list[Root],
    files: Mapping[str, TranscriptFile],
    probe: Probe,
    pipeline: Pipeline,
) -> MachineReport:
    """All of it that needs no comparison."""
    answer = pipeline.producers
    roots = [
        (Root(r.tool, storable(r.path)), os.path.exists(r.path))  # noqa: PTH110
        for r in looked_in
        if r.tool != journal.TOOL
    ]
    unread = unread_agents(instance.user_home, instance.environ)
    return MachineReport(
        at=datetime.now(UTC),
        installed_at=instance.identity.created_at,
        running=probe.running,
        cleanups=_cleanups(files.values()),
        unread={name: storable(folder) for name, folder in unread.items()},
        backlog=pipeline.backlog,
        busy=answer.busy if answer else None,
        trouble=answer.trouble if answer else None,
        gap_seconds=0.0,
        roots=tuple(root for root, exists in roots if exists),
        absent_roots=tuple(root for root, exists in roots if not exists),
        connected=connected_at(instance),
        outdated_hooks=tuple(lacking_hooks(instance)),
        unclaimed=0,
        unclaimed_examples=(),
    )


def _cleanups(files: Iterable[TranscriptFile]) -> tuple[str, ...]:
    in_use = sorted({(file.tool, file.root) for file in files})
    told = (agent(tool).cleanup(Path(root)) for tool, root in in_use)
    return tuple(dict.fromkeys(map(storable, filter(None, told))))


def await_projection(ledger: Ledger, report: MachineReport) -> None:
    """Give what has just reached the log the time to become searchable."""
    deadline = time.monotonic() + (LATE_SECONDS if report.running else 0)
    while ledger.progress()[1] and time.monotonic() < deadline:
        time.sleep(0.02)


def _settled(probe: Probe, seconds: float, *, look: bool) -> Pipeline:
    """Give lines that were written a moment ago the time to arrive."""
    deadline = time.monotonic() + seconds
    pipeline = probe.ask(ProducerRequest(look=look))
    while probe.running and not pipeline.quiet and time.monotonic() < deadline:
        time.sleep(0.02)
        pipeline = probe.ask()
    return pipeline


def _oldest_gap(state: SurveyState, comparison: Comparison) -> float:
    """A live source that is always a little behind has a young gap, not an old one."""
    gaps = {}
    for source, entry in comparison.entries.items():
        if entry.missing or entry.busy:
            fresh = state.awake, entry.logged + max(entry.missing, 1)
            since, target = state.gaps.get(source.hex, fresh)
            gaps[source.hex] = (since, target) if entry.logged < target else fresh
    state.gaps = gaps
    return max((state.awake - since for since, _ in gaps.values()), default=0.0)
