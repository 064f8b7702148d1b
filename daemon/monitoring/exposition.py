"""A view as Prometheus metrics. No label value gets past here unless a closed list has it."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from recalld.core.settings import Settings
from recalld.daemon.monitoring import catalogue
from recalld.daemon.monitoring.catalogue import Figure, T
from recalld.daemon.monitoring.concerns import reconciler_is_silent
from recalld.daemon.monitoring.monitor import FleetFigures
from recalld.health import fleet
from recalld.store.outcomes import LoggedOutcome


def families(view: FleetFigures, settings: Settings) -> Iterator[Metric]:
    for name, text, value in _of_the_daemon(view, settings):
        family = _family(name, text, [])
        family.add_metric([view.machine], value)
        yield family
    yield from _families(catalogue.OF_A_MACHINE, view.readings)
    yield from _families(catalogue.OF_A_MEMBER, view.members)
    yield from _families(
        catalogue.OF_THE_MEMORY, {view.machine: view.totals} if view.totals else {}
    )


def _families(figures: list[Figure[T]], subjects: Mapping[str, T]) -> Iterator[Metric]:
    for figure in figures if subjects else ():
        family = _family(figure.name, figure.help, list(figure.labels))
        for machine, subject in subjects.items():
            for labels, value in figure.series(subject).items():
                family.add_metric([machine, *map(str, labels)], value)
        yield family


def _family(name: str, text: str, labels: list[str]) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(name, text, labels=["machine", *labels])


def _of_the_daemon(view: FleetFigures, settings: Settings) -> Iterator[tuple[str, str, float]]:
    """What there is one of, however many machines report to it."""
    yield (
        "recalld_database_up",
        "1 if the database can be read. At 0, no figure from it is exported.",
        view.outage is None,
    )
    yield (
        "recalld_figures_current",
        "0 if the figures are absent, or earlier ones because reading them takes long.",
        view.outage is None and not view.behind,
    )
    if view.outage:
        return
    if view.unreconciled_seconds is not None:
        yield (
            "recalld_reconciler_up",
            "0 if this daemon's reconciler has been silent for twenty of its intervals.",
            not reconciler_is_silent(view, settings),
        )
    if own := view.readings.get(fleet.host(view.members.values(), view.machine) or ""):
        made = own.last(LoggedOutcome.BACKED_UP)
        yield "recalld_last_backup_timestamp_seconds", "When a backup was last made, or 0.", made
        yield (
            "recalld_backup_failures_total",
            "Scheduled backups that failed.",
            own.count(LoggedOutcome.BACKUP_FAILED),
        )
        if settings.backup.enabled:
            yield (
                "recalld_backup_due_timestamp_seconds",
                "When the newest backup, or with none the install, is one period old.",
                max(made, own.report.installed_at.timestamp()) + settings.backup.every_hours * 3600,
            )
