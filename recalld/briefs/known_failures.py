"""After a failed command: how an earlier session mended the same error. No output is ever told."""

import re

from recalld.briefs.calls import Call
from recalld.briefs.items import SHORT_ID, Item, Section, label
from recalld.core.text import one_line
from recalld.episodes import explanations, failures, outcomes, prose, repeats, statements, stored
from recalld.episodes.records import FailedCommand
from recalld.episodes.stored import StoredEpisode
from recalld.store.connection import Connection

_EPISODES, _EXPLAINED = 20, 3
_CONCLUSION_CHARACTERS, _SHORT_REPLY = 400, 800
_IN_A_FILE = re.compile(r"\S*?([\w.-]+\.\w+)(?::\d+|\(\d+,\d+\))")


def for_call(connection: Connection, project: str, call: Call) -> list[Item]:
    """One item at most: the latest fix that was explained, or else the latest."""
    met = call.error.split("\n")
    found = stored.by_errors(connection, [project], filter(None, map(failures.signature, met)))
    mended = [
        (episode, failure, line)
        for episode in found[:_EPISODES]
        if episode.session_id != call.session
        for failure in reversed(episode.detail.failures)
        if failure.fix
        and (line := repeats.shared_line(failure, met))
        and repeats.applies(failure, call.command)
    ]
    mended.sort(key=lambda row: not row[1].diagnosis)
    for episode, failure, line in mended[:_EXPLAINED]:
        conclusion = _conclusion(connection, episode, failure, line)
        if conclusion or not _is_plain(failure, line):
            return [_item(episode, failure, conclusion)]
    return []


def _is_plain(failure: FailedCommand, line: str) -> bool:
    """That the file which an error points at was edited tells nobody anything."""
    place, fix = _IN_A_FILE.match(line), failure.fix or ""
    return fix.startswith(failures.EDITED) and (
        bool(place and place[1] in fix) or failures.is_of_a_test(line)
    )


def _conclusion(
    connection: Connection, episode: StoredEpisode, failure: FailedCommand, line: str
) -> str:
    """What the agent said of this error, as it met it and as it ended its turn."""
    about = failures.particular_terms(" ".join(failures.lasting_words(line)))
    said = prose.sentences(failure.diagnosis)
    if len(failure.signatures) > 1 and not prose.terms(failure.diagnosis) & about:
        said = []  # It is about another error of the same run.
    if not _is_plain(failure, line):
        about |= failures.particular_terms(failure.fix or "") - prose.terms(failure.command)
    for reply in explanations.surroundings(connection, episode, failure.message).replies[:1]:
        # A short report on work that was nothing but the fix is about it.
        only_fix = len(reply) <= _SHORT_REPLY and all(p in str(failure.fix) for p in episode.files)
        alone = only_fix and len(episode.detail.failures) == 1
        for sentence in statements.texts(reply):
            shared = len(prose.terms(sentence) & about)
            reason = outcomes.gives_reason(sentence)
            if shared >= 2 or (shared and (reason or only_fix)) or (reason and alone):
                said.append(sentence)
        if not said and alone and episode.files:
            said = prose.sentences(outcomes.summary(reply))
    told = ""
    for sentence in said:
        fits = len(told) + len(sentence) < _CONCLUSION_CHARACTERS
        if fits and prose.share(prose.terms(sentence), prose.terms(told)) < 0.7:
            told += f" {sentence}"
    return told.strip()


def _item(episode: StoredEpisode, failure: FailedCommand, conclusion: str) -> Item:
    names = f"episode {episode.id[:SHORT_ID]}", f"session {episode.session_id}"
    return Item(
        "message",
        failure.message,
        Section.FAILURES,
        f"When `{one_line(failure.command, 120)}` failed: {failure.fix} {conclusion}".strip(),
        "an earlier session met the same error, and mended it",
        label(episode.ended_at, "unverified", *names),
        "fix",
        episode.ended_at,
        "unverified",
        "the command passed afterwards",
        tool=episode.tool,
        episode=episode.id,
    )
