"""What is wrong, told once for each cause, with the command that mends it."""

import errno
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import msgspec

from recalld.agents.registry import OWN_MODULES
from recalld.core.events import VERSION, Reason
from recalld.core.inventory import LATE_SECONDS, Presence
from recalld.core.text import counted
from recalld.health.accounts import Coverage
from recalld.health.observations import Observations
from recalld.search.language import MULTILINGUAL_MODEL
from recalld.store.outcomes import LoggedOutcome

STALL_SECONDS = 60
CLOCK_TOLERANCE_SECONDS = 300
_RESTART = "recalld stop && recalld start"
_BEYOND_REPLAY = (Reason.INVALID_JSON, Reason.TOO_LARGE, Reason.TOO_DEEP)


class Problem(msgspec.Struct, frozen=True):
    code: str
    message: str
    fix: str


def waiting_lines(evidence: Observations) -> int:
    return sum(
        min(account.entry.waiting, account.records.pending)
        for account in evidence.accounts
        if account.entry
    )


def problems(evidence: Observations, whole: Coverage) -> Iterator[Problem]:
    """Each of these makes `health` fail."""
    for machine, count, version in evidence.waiting:
        yield Problem(
            "newer_version",
            f"{counted(count, 'event')} from {machine} in version {version} of the format cannot"
            f" be read by this hub, which knows {VERSION}. Nothing is lost: upgrade recalld on the"
            " hub, and restart it there",
            _RESTART,
        )
    yield from _pipeline(evidence, whole)
    if missing := whole.records.missing:
        paths = [a.entry.path for a in evidence.accounts if a.entry and a.records.missing]
        where = "the search index" if evidence.unsearchable else _examples(paths)
        yield Problem("missing", f"{counted(missing, 'record')} missing: {where}", "recalld sync")
    if losses := evidence.losses:
        message = (
            f"{counted(len(losses), 'source')} went from the disk before being captured in full"
        )
        fix = f"recalld dead dismiss {losses[0].id[:12] if len(losses) == 1 else '--lost'}"
        yield Problem("lost_sources", f"{message}: {_examples([x.path for x in losses])}", fix)
    yield from _mending(evidence)
    if failed := evidence.episodes.failed:
        message = (
            f"{counted(failed, 'session')} could not be cut into episodes"
            f" ({evidence.episodes.error}). The messages are stored and searchable"
        )
        yield Problem("episodes_failed", message, _RESTART)
    yield from _dead_letters(evidence)
    transcripts = any(a.records.total for a in evidence.accounts if a.tool not in OWN_MODULES)
    if not (transcripts or whole.excluded_sources or losses):
        roots = evidence.report.roots + evidence.report.absent_roots
        places = ", ".join(dict.fromkeys(root.path for root in roots))
        yield Problem(
            "no_sources", f"No transcripts were found. Looked in: {places}", "recalld demo"
        )


def stalled_stages(evidence: Observations) -> list[str]:
    """A stage is stalled only if input has been waiting for it."""
    report, pace, stages = evidence.report, evidence.pace, []

    def long(seconds: float | None) -> bool:
        return seconds is None or seconds >= STALL_SECONDS

    moving = report.running and not _waits_for_upgrade(evidence)
    if moving and long(report.gap_seconds) and long(pace.since_stored):
        stages.append("store" if report.backlog else "read")
    if report.running and long(pace.oldest_pending or 0) and long(pace.since_projected):
        stages.append("project")
    episodes = evidence.episodes
    if report.running and episodes.waiting and long(episodes.idle_seconds):
        stages.append("episode")
    return stages


def _waits_for_upgrade(evidence: Observations) -> bool:
    return any(waiting.machine == evidence.machine for waiting in evidence.waiting)


def _just_arrived(evidence: Observations) -> int:
    """The pending records that reached the log a moment ago, if none there has waited longer."""
    waited = evidence.pace.oldest_pending
    if not evidence.report.running or waited is None or waited >= LATE_SECONDS:
        return 0
    return sum(account.tally.pending for account in evidence.accounts)


def _pipeline(evidence: Observations, whole: Coverage) -> Iterator[Problem]:
    report = evidence.report
    pending = whole.records.pending - waiting_lines(evidence)
    if not report.running:
        message = "The daemon is not running, so nothing new is captured"
        yield Problem("daemon_stopped", message, "recalld start")
    elif report.backlog is None:
        yield Problem("queue_unreachable", "NATS does not answer, so capture waits", _RESTART)
    elif report.busy is None:
        yield Problem(
            "producers_silent", "The process that reads transcripts does not answer", _RESTART
        )
    elif report.trouble:
        yield Problem("capture_paused", f"Capture is paused: {report.trouble}", "recalld sync")
    stalled = stalled_stages(evidence)
    for stage in stalled:
        message = f"The {stage} stage has input waiting and has done nothing for over a minute"
        yield Problem(f"{stage}_stalled", f"{message}; the daemon's logs say why", _RESTART)
    if pending > _just_arrived(evidence) and not (stalled or _waits_for_upgrade(evidence)):
        message = f"{counted(pending, 'record')} on the way, not yet searchable"
        for entry in [a.entry for a in evidence.accounts if a.entry and a.entry.busy][:1]:
            message += f"; {entry.path} cannot be read yet: {entry.busy}"
        yield Problem("catching_up", message, "recalld sync")


def _mending(evidence: Observations) -> Iterator[Problem]:
    left = evidence.mending
    work = [
        f"{counted(count, 'source')} to {task}"
        for count, task in (
            (left.to_redact, "check against the redaction rules"),
            (left.to_reread, "read again from the disk"),
            (left.to_reproject, "make again from the log"),
        )
        if count
    ]
    if work:
        message = f"The store has not caught up with an upgrade or new rules: {', '.join(work)}"
        yield Problem("mending", message, "recalld sync")


def _dead_letters(evidence: Observations) -> Iterator[Problem]:
    groups = [group for group in evidence.letters if group.open]
    if old := sum(group.size for group in groups if group.old):
        message = f"{counted(old, 'record')} in transcripts from before the install cannot be read"
        yield Problem(
            "old_damage", f"{message} (see `recalld dead list`)", "recalld dead dismiss --old"
        )
    reasons: Counter[str] = Counter()
    for group in groups:
        if group.reason == Reason.UNREADABLE_SOURCE and _is_forbidden(evidence, group.example):
            others = f" and {group.size - 1:,} more" * (group.size > 1)
            tools = " or ".join(_agents_below(evidence, group.example) or [group.tool])
            message = (
                f"Sessions of {tools} may go uncaptured, as permission to read"
                f" {group.example}{others} is denied. If it holds none, see `recalld dead dismiss`"
            )
            yield Problem("dead_letters", message, f"chmod u+rX {shlex.quote(group.example)}")
            continue
        reasons[group.reason] += 0 if group.old else group.size
    for reason, count in (+reasons).items():
        example = next(
            group.example for group in groups if group.reason == reason and not group.old
        )
        message = f"{counted(count, 'dead letter')} ({reason}), as in {example}"
        if reason in _BEYOND_REPLAY:
            hint, fix = "a replay helps only if the file was mended", f"dismiss --reason {reason}"
        elif reason == Reason.UNKNOWN_SCHEMA:
            entries = [a.entry for a in evidence.accounts if a.entry and a.entry.path == example]
            message += "".join(f"; {entry.fault.detail}" for entry in entries if entry.fault)
            hint = "sessions may go uncaptured, so upgrade recalld, or dismiss what holds none"
            fix = f"dismiss --reason {reason}"
        else:
            hint, fix = "dismiss what cannot be mended", "replay --all"
        message += f". `recalld dead list` shows them; {hint}"
        yield Problem("dead_letters", message, f"recalld dead {fix}")


def _agents_below(evidence: Observations, folder: str) -> list[str]:
    """Several keep their files under one folder, such as `~/.local`."""
    roots = evidence.report.roots + evidence.report.absent_roots if evidence.report else ()
    return sorted({root.tool for root in roots if f"{root.path}/".startswith(f"{folder}/")})


def _is_forbidden(evidence: Observations, path: str) -> bool:
    faults = (a.entry.fault for a in evidence.accounts if a.entry and a.entry.path == path)
    return any(fault and fault.detail.startswith(f"[Errno {errno.EACCES}]") for fault in faults)


def notices(evidence: Observations, whole: Coverage) -> Iterator[Problem]:
    """Worth knowing, but nothing is being lost."""
    report = evidence.report
    if waiting := waiting_lines(evidence):
        yield Problem("half_written", f"{counted(waiting, 'last line')} still being written", "")
    if arrived := _just_arrived(evidence):
        yield Problem("just_arrived", f"{counted(arrived, 'new record')} being indexed", "")
    if behind := evidence.episodes.waiting:
        message = f"The episodes of {counted(behind, 'session')} are being brought up to date"
        yield Problem("episodes_behind", message, "")
    if abs(offset := evidence.clock_offset) > CLOCK_TOLERANCE_SECONDS:
        span = timedelta(seconds=round(abs(offset)))
        message = f"The clock is {span} {'ahead of' if offset > 0 else 'behind'} the database's"
        yield Problem("wrong_clock", f"{message}, so the dates of new sessions may be off", "")
    if report.unclaimed:
        message = f"{counted(report.unclaimed, 'file')} of a kind that no agent module reads"
        yield Problem(
            "unclaimed_files", f"{message}: {report.unclaimed_examples[0]}", "recalld sources"
        )
    entries = [account.entry for account in evidence.accounts if account.entry]
    if early := sum(entry.presence is Presence.BEFORE_INSTALL for entry in entries):
        message = f"{counted(early, 'session')} in the prompt history had gone before the install"
        yield Problem("gone_before_install", message, "recalld sources")
    for name, folder in report.unread.items():
        message = (
            f"{name} has been used ({folder}), and recalld cannot read its history. To bring it"
            " in, write it in the open format to a folder that `[roots] generic` names"
        )
        yield Problem("unread_agent", message, "")
    for cleanup in report.cleanups:
        yield Problem("agent_deletes_history", f"{cleanup}. What recalld has captured stays", "")
    if whole.unrecognised:
        message = (
            f"{counted(whole.unrecognised, 'record')} of unknown types, kept for a later version"
        )
        yield Problem("unrecognised", message, "")
    if evidence.embeddings and evidence.embeddings.error:
        message = f"Search is lexical only: {evidence.embeddings.error}"
        yield Problem("embeddings_failed", message, "recalld sync --embeddings")
    if evidence.needs_multilingual_model:
        message = (
            "Most prompts are not English, and the default model knows only English. To search by"
            f' meaning, set model = "{MULTILINGUAL_MODEL}" under [embeddings] in config.toml'
        )
        yield Problem("not_english", message, _RESTART)
    repairs = (LoggedOutcome.REPUBLISHED, LoggedOutcome.REPROJECTED, LoggedOutcome.REINDEXED)
    if repaired := sum(
        evidence.outcomes[kind].total for kind in repairs if kind in evidence.outcomes
    ):
        yield Problem(
            "repairs",
            f"{counted(repaired, 'record')} repaired in 24 hours",
            "recalld log --failures",
        )
    for notice in evidence.recall.notices if evidence.recall else ():
        yield Problem(notice.code, notice.message, notice.fix)
    yield from (Problem(*notice) for notice in evidence.distil_notices)
    if upkeep := evidence.outcomes.get(LoggedOutcome.UPKEEP_FAILED):
        message = f"Upkeep failed in the last 24 hours, and is tried again ({upkeep.detail})"
        yield Problem("upkeep_failed", message, "recalld log --failures")
    failed, made = (
        evidence.outcomes.get(k) for k in (LoggedOutcome.BACKUP_FAILED, LoggedOutcome.BACKED_UP)
    )
    if failed and not (made and made.at > failed.at):
        yield Problem(
            "backup_failed", f"The last backup failed: {failed.detail}", "recalld backup FILE"
        )


def _examples(paths: list[str]) -> str:
    paths = list(dict.fromkeys(paths))
    return "".join(paths[:1]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
