"""How episodes are told: what came of each, whether it lasted, and which overturned which."""

import re
from collections.abc import Collection, Mapping, Sequence

from recalld.briefs import fate_labels
from recalld.briefs.commit_matches import CapturedCommit, Nearby
from recalld.briefs.fate_labels import DROPPED
from recalld.briefs.items import Item, Section, label
from recalld.briefs.matches import CLOSE, LEAST_TERMS, EpisodeMatch, EpisodeMatches
from recalld.core.text import one_line
from recalld.episodes import outcomes, prose
from recalld.episodes.fate import Fate
from recalld.episodes.stored import StoredEpisode
from recalld.search.index.terms import terms

Fates = Mapping[str, Fate]
"""By episode. One that is absent was not judged in time."""

_FIRST_CHARACTERS, _CHARACTERS, _COMMIT_CHARACTERS = 600, 300, 300
_STEPS, _AS_NEAR = 3, 0.95
_TRUST = "said in a session, never checked"
_LASTED = (Fate.STANDING, Fate.CHANGED)
_REJECTS = re.compile(
    r"\b(?:rejected|abandoned|dropped|reverted|ruled out|decided against|not going with)\b", re.I
)


def for_prompt(found: EpisodeMatches, fates: Fates, limit: int) -> list[Item]:
    """Of the episodes on one subject, the one that lasted comes first, or else the latest."""
    if not found.rivals:
        return []
    best = found.rivals[0]
    rivals = found.rivals + [match for match in found.later if _reverses(match, best, fates)]

    def rank(match: EpisodeMatch) -> tuple[int, float]:
        fate = _fate(match.episode, fates)
        lasted = fate in _LASTED or (fate not in DROPPED and (match.commit or match.fix))
        return (0, -match.strength) if lasted else (1, -match.at.timestamp())

    first = min(rivals, key=rank)
    if found.doubtful and _fate(first.episode, fates) in DROPPED:
        return []
    if found.asked:
        more = sorted(found.rivals + found.others, key=lambda match: -match.strength)
    else:
        near = [m for m in found.rivals if m.strength >= _AS_NEAR * min(best.strength, CLOSE)]
        more = [match for match in near if _fate(match.episode, fates) in DROPPED]
    chosen = [first] if first is best else [first, best]
    for match in more:
        if match.session not in (other.session for other in chosen):
            chosen.append(match)
    items = [_cited(first, fates, _FIRST_CHARACTERS)]
    for match in sorted(chosen[1:limit], key=lambda m: _fate(m.episode, fates) in DROPPED):
        came_to_nothing = _fate(match.episode, fates) in (*DROPPED, Fate.NO_EDITS)
        overturned = came_to_nothing and match in found.rivals and match.at < first.at
        items.append(_cited(match, fates, _CHARACTERS, overturned=overturned))
    return items


def _reverses(later: EpisodeMatch, best: EpisodeMatch, fates: Fates) -> bool:
    """Its work lasted where the other's was dropped, or it says that the subject was given up."""
    fate = _fate(best.episode, fates)
    if fate in _LASTED or later.episode is None:
        return False
    if fate in DROPPED and _fate(later.episode, fates) in _LASTED:
        return True
    rejections = filter(_REJECTS.search, prose.sentences(later.episode.outcome))
    return any(len(best.shared.intersection(terms(said))) >= LEAST_TERMS for said in rejections)


def at_start(episodes: Sequence[StoredEpisode], fates: Fates) -> list[Item]:
    items = []
    for episode in episodes:
        text = _told(episode, _CHARACTERS, ())
        if left := episode.detail.left:
            more = f", and {len(left) - _STEPS} more" if len(left) > _STEPS else ""
            text += (
                f" Left to do: {'; '.join(one_line(step, 100) for step in left[:_STEPS])}{more}."
            )
        state = "unfinished" if episode.unfinished else "concluded"
        where = (
            f"{episode.tool} on {episode.machine}",
            episode.branch and f"branch {episode.branch}",
        )
        why = f"it is among this project's latest {state} work"
        items.append(_item(episode, fates, Section.SESSIONS, text, why, state, *where))
    return items


def _cited(match: EpisodeMatch, fates: Fates, characters: int, *, overturned: bool = False) -> Item:
    episode, commit = match.episode, match.commit
    if episode is None:
        assert commit
        told = label(commit.item.at, "unverified", f"commit {commit.item.name[:12]}")
        text, at = _message(commit) + _where_to_look(match.nearby), commit.item.at
        return Item("message", commit.id, Section.HISTORY, text, match.why, told, "commit", at)
    if commit or match.answer or match.fix:
        characters = _CHARACTERS
    text = _told(episode, characters, match.shared)
    if new := [sentence for sentence in prose.sentences(match.answer) if sentence not in text]:
        text += f" Along the way: {' '.join(new)}"
    if commit:
        text += f" Commit {commit.item.name[:12]}: {_message(commit, text)}"
    if match.fix:
        text += f" For this error: {match.fix}"
    state = "earlier attempt" if overturned else "unfinished" if episode.unfinished else None
    return _item(episode, fates, Section.HISTORY, text, match.why, state)


def _item(
    episode: StoredEpisode, fates: Fates, section: Section, text: str, why: str, *about: str | None
) -> Item:
    fate = _fate(episode, fates)
    lasted = fate_labels.told(fate)
    return Item(
        "session",
        episode.session_id,
        section,
        text,
        why,
        label(episode.ended_at, "unverified", *about, lasted, f"session {episode.session_id}"),
        "episode",
        episode.ended_at,
        "unverified",
        _TRUST,
        tool=episode.tool,
        quotes=(episode.first_message, *episode.detail.conclusions),
        episode=episode.id,
        fate=fate.value,
    )


def _fate(episode: StoredEpisode | None, fates: Fates) -> Fate:
    if episode is None:
        return Fate.UNKNOWN
    return fates.get(episode.id, Fate.UNKNOWN if episode.files else Fate.NO_EDITS)


def _told(episode: StoredEpisode, characters: int, wanted: Collection[str]) -> str:
    outcome = _shortened(episode.outcome, characters, wanted)
    return outcome if outcome.startswith(episode.title) else f'"{episode.title}" {outcome}'.rstrip()


def _message(commit: CapturedCommit, told: str = "") -> str:
    body = outcomes.summary(commit.body, _COMMIT_CHARACTERS)
    new = [sentence for sentence in prose.sentences(body) if sentence not in told]
    return " ".join([f'"{one_line(commit.subject, 200)}"', *new])


def _where_to_look(work: Nearby | None) -> str:
    if work is None:
        return ""
    what = "edited its files" if work.files else "was under way"
    when = "soon after" if work.apart.days < 0 else "not long before"
    return (
        f" No captured edit wrote it. Session {work.episode.session_id} {what} {when},"
        f' on "{work.episode.title}", and may say more.'
    )


def _shortened(text: str, characters: int, wanted: Collection[str]) -> str:
    """Whole sentences in their order, at least one. Those with most `wanted` terms are kept."""
    sentences, kept = prose.sentences(text), set[str]()
    for sentence in sorted(sentences, key=lambda s: -len(set(terms(s)).intersection(wanted))):
        characters -= len(sentence)
        if kept and characters < 0:
            break
        kept.add(sentence)
    return " ".join(sentence for sentence in sentences if sentence in kept)
