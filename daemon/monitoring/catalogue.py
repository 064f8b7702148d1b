"""The metrics. A new one is one entry here and one row in docs/monitoring.md."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeVar

from recalld.agents import MODULES
from recalld.agents.registry import OWN_MODULES
from recalld.briefs import calls
from recalld.core.events import Reason, Stage
from recalld.core.inventory import Presence
from recalld.daemon.monitoring.machine_figures import NOTE_STATES, MachineFigures, Totals
from recalld.distil import shapes
from recalld.health.accounts import Coverage
from recalld.health.machines import Member, State
from recalld.store.outcomes import LoggedOutcome

_TOOL = {"tool": (*MODULES, *OWN_MODULES)}
_STATES = ("stored", "pending", "dead", "missing", "erased")
_STALLING = (Stage.READ, Stage.STORE, Stage.PROJECT)
_REPAIRS = (LoggedOutcome.REPUBLISHED, LoggedOutcome.REPROJECTED, LoggedOutcome.REINDEXED)
_PROBLEMS = (
    "catching_up", "missing", "lost_sources", "dead_letters", "old_damage", "no_sources",
    "daemon_stopped", "queue_unreachable", "producers_silent", "capture_paused", "read_stalled",
    "store_stalled", "project_stalled", "newer_version", "machine_silent", "mending",
    "episode_stalled", "episodes_failed",
)  # fmt: skip
T = TypeVar("T")
Rows = Iterable[tuple[Any, ...]]
OTHER = "other"


@dataclass(frozen=True)
class Figure(Generic[T]):
    """A metric with the label `machine` and those in `labels`. A name in `_total` is a counter.

    `rows` gives the label values and then the number. A value that `labels` does not list
    becomes `other`, and each listed one has a series, if only of 0. With no rows and no
    labels there is no series.
    """

    name: str
    help: str
    labels: Mapping[str, tuple[str, ...]]
    rows: Callable[[T], Rows]
    sparse: bool = False
    """There is a series only where there is a row, since 0 would be a wrong answer."""

    def series(self, subject: T) -> dict[tuple[str, ...], float]:
        lists = list(self.labels.values())
        series = dict.fromkeys(product(*lists), 0.0) if lists and not self.sparse else {}
        for *values, number in self.rows(subject):
            key = tuple(v if v in known else OTHER for v, known in zip(values, lists, strict=True))
            series[key] = series.get(key, 0.0) + number
        return series


def one(value: float | None) -> Rows:
    """The row of a metric with no labels, or none if there is no answer."""
    return [] if value is None else [(value,)]


def _by_tool(number: Callable[[Coverage], int]) -> Callable[[MachineFigures], Rows]:
    return lambda r: [(tool, number(covered)) for tool, covered in r.health.tools.items()]


def _ratios(rows: Rows) -> Rows:
    """From rows of a tool, a part and a whole. Unknown tools are pooled before dividing."""
    parts: Counter[str] = Counter()
    wholes: Counter[str] = Counter()
    for tool, part, whole in rows:
        known = tool if tool in _TOOL["tool"] else OTHER
        parts[known] += part
        wholes[known] += whole
    return [(tool, parts[tool] / whole) for tool, whole in wholes.items() if whole]


def _records(reading: MachineFigures) -> Rows:
    for tool, covered in reading.health.tools.items():
        yield from ((tool, state, getattr(covered.records, state)) for state in _STATES)


def _coverage(reading: MachineFigures) -> Rows:
    records = {tool: covered.records for tool, covered in reading.health.tools.items()}
    return _ratios((tool, r.stored + r.erased, r.total) for tool, r in records.items())


def _sessions(reading: MachineFigures) -> Rows:
    for tool, covered in reading.health.tools.items():
        yield tool, "complete", covered.sessions.complete
        yield tool, "incomplete", covered.sessions.total - covered.sessions.complete


# fmt: off
OF_A_MACHINE: list[Figure[MachineFigures]] = [
    Figure("recalld_healthy", "1 if `recalld health` finds no problem.",
           {}, lambda r: one(r.health.ok)),
    Figure("recalld_problems", "The problems that `recalld health` lists, by code.",
           {"reason": _PROBLEMS}, lambda r: [(p.code, 1) for p in r.health.problems]),
    Figure("recalld_records", "Records by state, as `recalld health` counts them.",
           _TOOL | {"state": _STATES}, _records),
    Figure("recalld_coverage_ratio", "The share of records that is stored or was erased.",
           _TOOL, _coverage, sparse=True),
    Figure("recalld_sessions", "Sessions, by whether every record of them is stored.",
           _TOOL | {"state": ("complete", "incomplete")}, _sessions),
    Figure("recalld_sources", "Transcripts, by whether they are still on disk.",
           _TOOL | {"state": tuple(Presence)}, lambda r: [(*k, n) for k, n in r.sources.items()]),
    Figure("recalld_lost_sources", "Transcripts that went before capture and are not dismissed.",
           _TOOL, _by_tool(lambda c: c.lost_sources)),
    Figure("recalld_oldest_gap_seconds", "Awake time that the oldest uncaptured record has waited.",
           {}, lambda r: one(r.report.gap_seconds)),
    Figure("recalld_dead_letters", "Open dead letters.",
           {"stage": tuple(Stage), "reason": tuple(Reason)},
           lambda r: [(g.stage, g.reason, g.size) for g in r.letters if g.open]),
    Figure("recalld_last_hour_records", "Records that arrived in the last hour.",
           _TOOL, lambda r: [(tool, n) for tool, _, n in r.rows["failed_last_hour"]]),
    Figure("recalld_error_ratio", "The share of the last hour's records that is open dead letters.",
           _TOOL, lambda r: _ratios(r.rows["failed_last_hour"])),
    Figure("recalld_last_day_records", "Records that arrived in the last day and were read.",
           _TOOL, lambda r: [(tool, n) for tool, _, n in r.rows["unrecognised_last_day"]]),
    Figure("recalld_unrecognised_ratio", "The share of the last day's records of unknown types.",
           _TOOL, lambda r: _ratios(r.rows["unrecognised_last_day"])),
    Figure("recalld_unrecognised_records", "All records of unknown types.",
           _TOOL, _by_tool(lambda c: c.unrecognised)),
    Figure("recalld_trimmed_records", "Records whose long output was cut.",
           _TOOL, _by_tool(lambda c: c.trimmed)),
    Figure("recalld_redactions", "Secrets that were replaced in stored records.",
           _TOOL, _by_tool(lambda c: c.redactions)),
    Figure("recalld_unclaimed_files", "Files in an agent's folder that no module reads.",
           {}, lambda r: one(r.report.unclaimed)),
    Figure("recalld_queue_up", "1 if NATS answered at the last reconcile.",
           {}, lambda r: one(r.report.backlog is not None)),
    Figure("recalld_queue_backlog_messages", "Messages in the queue at the last reconcile.",
           {}, lambda r: one(r.report.backlog)),
    Figure("recalld_stage_stalled", "1 if the stage has had input waiting and has done nothing.",
           {"stage": _STALLING}, lambda r: [(stage, 1) for stage in r.stalled]),
    Figure("recalld_repairs_total", "Records that the reconciler had to bring back.",
           {"reason": _REPAIRS}, lambda r: [(kind, r.count(kind)) for kind in _REPAIRS]),
    Figure("recalld_restarts_total", "Restarts of a server or a worker.",
           {}, lambda r: one(r.count(LoggedOutcome.RESTARTED))),
    Figure("recalld_last_reconcile_timestamp_seconds", "When the machine last reported.",
           {}, lambda r: one(r.reported_at.timestamp())),
    Figure("recalld_waiting_events", "Events from a newer version, which wait for an upgrade.",
           {}, lambda r: one(r.waiting_events)),
    Figure("recalld_clock_offset_seconds", "How far the clock was ahead of the database's.",
           {}, lambda r: one(r.clock_offset)),
    Figure("recalld_upkeep_failures_total", "Periodic jobs of the daemon that failed.",
           {}, lambda r: one(r.count(LoggedOutcome.UPKEEP_FAILED))),
    Figure("recalld_injections", "What hooks offered, by whether the transcript shows it.",
           _TOOL | {"state": ("delivered", "pending", "missing", "unverifiable")},
           lambda r: r.rows["injections"]),
    Figure("recalld_hook_calls_total", "Calls of the hooks, by how they ended.",
           _TOOL | {"reason": tuple(calls.Outcome)}, lambda r: r.rows["hook_calls"]),
    Figure("recalld_hooks_silent", "1 if the tool's sessions are captured but no hook fires.",
           _TOOL, lambda r: [(tool, 1) for tool in r.unhooked]),
]

# Also for the machines that have no figures, being retired or not heard from yet.
OF_A_MEMBER: list[Figure[Member]] = [
    Figure("recalld_machine_state", "1 for the state that the machine is in.",
           {"state": tuple(State)}, lambda m: [(m.state, 1)]),
]

OF_THE_MEMORY: list[Figure[Totals]] = [
    Figure("recalld_notes", "Notes by trust, as last seen on the default branch.",
           {"state": NOTE_STATES}, lambda t: t.notes.items()),
    Figure("recalld_notes_read", "Notes that were given in answer to something at least once.",
           {}, lambda t: one(t.notes_read)),
    Figure("recalld_prose_messages", "Messages to embed, by whether they have their vectors.",
           {"state": ("embedded", "waiting")},
           lambda t: [("embedded", t.embeddings.embedded),
                      ("waiting", t.embeddings.total - t.embeddings.embedded)]),
    Figure("recalld_embeddings_failing", "1 if the model fails, so that search is lexical.",
           {}, lambda t: one(t.embeddings.error is not None)),
    Figure("recalld_repeat_corrections", "Times that a person corrected what a note already said.",
           {"state": ("delivered", "undelivered")},
           lambda t: [("delivered", t.distilled.repeats_delivered),
                      ("undelivered", t.distilled.repeats_undelivered)]),
    Figure("recalld_candidates_proposed", "What distillation's judge has proposed.",
           {}, lambda t: one(t.distilled.proposed)),
    Figure("recalld_candidates_dropped", "Candidates that a stage of distillation threw away.",
           {"stage": tuple(shapes.STAGES)}, lambda t: t.distilled.dropped.items()),
    Figure("recalld_candidates", "Candidates that reached the inbox, by what became of them.",
           {"state": ("waiting", "accepted", "rejected")},
           lambda t: [("waiting", t.distilled.waiting), ("accepted", t.distilled.accepted),
                      ("rejected", t.distilled.rejected)]),
    Figure("recalld_model_calls_today", "Calls that distillation has made to its model today.",
           {}, lambda t: one(t.distilled.model_calls_today)),
]
# fmt: on

FIGURES = (*OF_A_MACHINE, *OF_A_MEMBER, *OF_THE_MEMORY)
