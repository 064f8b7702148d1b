"""A command that agents keep getting wrong, proposed as a correction with a trigger.

It is worked out from episodes when the inbox is read, so it goes when they are forgotten.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from recalld.core.events import digest
from recalld.core.text import one_line
from recalld.distil.finding_groups import FindingGroup
from recalld.distil.shapes import RULES, Finding, FindingEvidence, Mistake
from recalld.distil.verdicts import Verdicts
from recalld.episodes import failures, repeats, stored
from recalld.episodes.records import FailedCommand
from recalld.episodes.repeats import Misuse
from recalld.episodes.stored import StoredEpisode
from recalld.store.connection import Connection

_SESSIONS, _EPISODES = 3, 500
_RARE_FLAG = 9
"""A shorter one, such as `--stat`, is right for some other command."""


class _Case(NamedTuple):
    episode: StoredEpisode
    failure: FailedCommand


def recurring(connection: Connection, projects: Collection[str] | None) -> list[FindingGroup]:
    cases: dict[tuple[str | None, Misuse], dict[str, _Case]] = defaultdict(dict)
    for episode in stored.with_misuse(connection, projects, _EPISODES):
        for failure in episode.detail.failures:
            if misuse := repeats.misuse(failure):
                met = cases[episode.project_id, misuse]
                if episode.session_id not in met or failure.fix:
                    met[episode.session_id] = _Case(episode, failure)
    found = (
        _group(m, list(met.values())) for (_, m), met in cases.items() if len(met) >= _SESSIONS
    )
    if groups := list(filter(None, found)):
        verdicts = Verdicts(connection)
        for group in groups:
            group.ruling = verdicts.of(group.findings[0])
    return groups


def _group(misuse: Misuse, cases: list[_Case]) -> FindingGroup | None:
    """`cases` are the latest first. None unless a session found what is right."""
    fixed = next((case for case in cases if failures.corrected(case.failure)), None)
    if fixed is None:
        return None
    episode, failure = fixed
    whole = f"{misuse.command} {misuse.word}".strip()
    adjacent = all(whole in case.failure.command for case in cases)
    rare = misuse.word.startswith("--") and len(misuse.word) >= _RARE_FLAG
    mistake = Mistake(
        wrong=f"`{whole}`, as in `{one_line(failure.command, 200)}`" if misuse.command else whole,
        right=f"`{failures.corrected(failure)}`",
        trigger=misuse.word if rare else whole if adjacent else misuse.command or misuse.word,
    )
    findings = [
        Finding(
            id=digest("mistake", episode.project_id or "", *misuse).hex,
            kind="correction",
            text=f"Wrong: {mistake.wrong}\nRight: {mistake.right}",
            at=case.episode.ended_at,
            place="session",
            turn=case.failure.message,
            evidence=FindingEvidence(
                case.failure.command.removesuffix("…"),
                case.episode.session_id,
                case.failure.message,
            ),
            signal=f"the same mistake in {len(cases)} sessions",
            judge=RULES,
            form="diagnosis",
            mistake=mistake,
        )
        for case in reversed(cases)
    ]
    return FindingGroup(episode.project_id, episode.project, findings)
