"""The notes that bear on a prompt, a command or a file."""

import math
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from recalld.briefs import offers
from recalld.briefs.calls import Call
from recalld.briefs.intent import embedded
from recalld.briefs.items import Item, Section, of_note
from recalld.briefs.relevance import Shared, Topic, note_evidence
from recalld.history.directory import Directory
from recalld.notes import embeddings, lookup, tiers, views
from recalld.notes.cache import NoteCache, cached_notes
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import reach
from recalld.notes.events import SEVERITIES
from recalld.notes.lookup import anchored_paths
from recalld.notes.ranker import trigger_in
from recalld.notes.signals import Signals
from recalld.notes.states import NoteState
from recalld.search.embedders import ModelError
from recalld.search.index.terms import fold
from recalld.search.language import is_english, reads_only_english
from recalld.search.query_text import Phrase
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_MOST_CORRECTIONS = 20
_MOST_NOTES = 4
_SHORTEST_QUOTE = 8
_LEADERS, _NEAR_THE_BEST = 4, 4.0
_POSSIBLE_COSINE = 0.3
_IMAGINED_NOTES = 20  # Without them, a word that two of three notes have would be common.
_SIDED, _SIDED_COSINE = 4, 0.1


class Matched(NamedTuple):
    items: list[Item]
    more: int = 0
    """How many others match too."""
    wrongs: tuple[str, ...] = ()
    """What the matching corrections call wrong, whether or not the context has had them."""


class _Candidate(NamedTuple):
    note: NoteState
    why: str
    named: bool
    score: float
    terms: int
    """How many it shares with the prompt."""

    def rank(self) -> tuple[int, bool, float]:
        correction = self.note.written.correction
        severity = SEVERITIES.index(correction.severity if correction else "normal")
        return severity + (self.note.written.kind != "correction"), not self.named, -self.score


def for_prompt(
    connection: Connection, searcher: Searcher | None, reader: NoteReader, call: Call, topic: Topic
) -> Matched:
    """Corrections, the gravest first, and then notes. Without a searcher, by words alone."""
    directory = Directory(connection)
    found = sorted(
        _candidates(connection, directory, searcher, reader, call, topic), key=_Candidate.rank
    )
    if not found:
        return Matched([])
    ids, now = [candidate.note.id for candidate in found], datetime.now(UTC)
    uses = tiers.uses(connection, ids)
    found = [c for c in found if tiers.tier(c.note, uses.get(c.note.id, tiers.UNUSED), now) < 3]
    found = _leading(found)
    wrongs = tuple(fix.wrong for c in found if (fix := c.note.written.correction))
    seen = offers.in_context(connection, call, [f"note:{c.note.id}" for c in found])
    new = [c for c in found if f"note:{c.note.id}" not in seen and not _wrote(call, c.note)]
    chosen = [c for c in new if c.note.written.kind == "correction"][:_MOST_CORRECTIONS]
    chosen += [c for c in new if c.note.written.kind != "correction"][:_MOST_NOTES]
    shown = views.show(connection, directory, reader, [c.note for c in chosen])
    items = [of_note(note, c.why) for note, c in zip(shown, chosen, strict=True)]
    return Matched(items, len(new) - len(chosen), wrongs)


def _leading(found: list[_Candidate]) -> list[_Candidate]:
    """Among many notes, some pass by chance. Keep those about as good as the best.

    One that shares several words may be on a second subject, and need only be among the best few.
    """
    scores = sorted((candidate.score for candidate in found), reverse=True)[:_LEADERS]
    least = min(scores[-1], scores[0] - _NEAR_THE_BEST) if scores else 0
    return [
        c
        for c in found
        if c.named
        or c.rank()[0] == 0
        or c.score >= (least if c.terms > 1 else scores[0] - _NEAR_THE_BEST)
    ]


def _wrote(call: Call, note: NoteState) -> bool:
    """Whether the asking agent wrote the note itself, in what is now its context."""
    by = note.written.by
    own = call.session and (by.tool, by.session_id) == (call.tool, call.session)
    return bool(own and note.written.scope != "session" and by.origin != "distil")


def _candidates(
    connection: Connection,
    directory: Directory,
    searcher: Searcher | None,
    reader: NoteReader,
    call: Call,
    topic: Topic,
) -> list[_Candidate]:
    cache = cached_notes(connection)
    visible = cache.visible(reach(directory, reader), reader.session_id)
    if not visible.any():
        return []
    signals = Signals(cache, visible, topic.terms)
    if searcher and topic.terms:
        wanted = np.flatnonzero(visible)
        wanted = wanted[np.argsort(-signals.bm25[wanted], kind="stable")]
        found = embeddings.cosines(
            connection, reader.instance, searcher, cache, call.prompt, wanted
        )
        signals.cosine = signals.cosine if found is None else found
    folded, candidates = fold(call.prompt), []
    shared: defaultdict[int, list[Shared]] = defaultdict(list)
    found_in = zip(topic.terms, cache.counts(topic.terms), strict=True)
    held = {term: counts for term, counts in found_in if len(counts[0])}
    rarities = _rarities(connection, searcher, reader, list(held))
    total = int(visible.sum()) + _IMAGINED_NOTES
    for (places, times), rarity in zip(held.values(), rarities, strict=True):
        in_notes = 1 - math.log(int(visible[places].sum()) or 1, total)
        for at, count in zip(places.tolist(), times.tolist(), strict=True):
            shared[at].append(Shared(count, rarity, in_notes))
    sides = _side_cosines(searcher, cache, signals, call.prompt) if searcher else {}
    possible = cache.corrections | (signals.terms > 0) | (signals.meaning() > _POSSIBLE_COSINE)
    unread = reads_only_english(reader.instance.settings.embeddings)
    unread = unread and is_english(call.prompt) is False
    for at in np.flatnonzero(visible & possible).tolist():
        note, cosine = cache.notes[at], signals.cosine.item(at)
        if unread and is_english(note.written.text) is False:
            cosine = math.nan
        named = _named(note, folded, bool(shared[at]))
        evidence = note_evidence(
            topic,
            shared[at],
            cache.lengths.item(at),
            () if math.isnan(cosine) else (cosine, *sides.get(at, ())),
            correction=cache.corrections.item(at),
        )
        if named or evidence:
            strength, why = evidence or (0, "")
            candidates.append(
                _Candidate(note, named or why, bool(named), strength, len(shared[at]))
            )
    return candidates


def _rarities(
    connection: Connection, searcher: Searcher | None, reader: NoteReader, terms: list[str]
) -> list[float]:
    if not (searcher and terms):
        return [1] * len(terms)
    rarity = searcher.episodes.corpus(connection, reader.projects).match(terms).rarity
    return list(map(float, rarity))


def _side_cosines(
    searcher: Searcher, cache: NoteCache, signals: Signals, prompt: str
) -> dict[int, list[float]]:
    """Of the nearest corrections. A prompt is often near only the mistake, or only the answer."""
    cosines, meaning = {}, signals.meaning() * cache.corrections
    places = [at for at in np.argsort(-meaning)[:_SIDED].tolist() if meaning[at] >= _SIDED_COSINE]
    try:
        query = searcher.embed([prompt]) if places else None
        for at in places:
            if query is not None and (fix := cache.notes[at].written.correction):
                cosines[at] = (embedded(searcher, (fix.wrong, fix.right)) @ query[0]).tolist()
    except ModelError:  # The searcher has noted it, and the whole notes' cosines stand.
        return {}
    return cosines


def _named(note: NoteState, folded: str, shares_a_term: bool) -> str | None:
    if trigger := trigger_in(note, folded):
        return f"the prompt has its trigger {trigger!r}"
    correction = note.written.correction
    quotable = shares_a_term and correction and len(correction.wrong) >= _SHORTEST_QUOTE
    if correction and quotable and repeats(folded, correction.wrong):
        return "the prompt has what it calls wrong"
    return None


def repeats(folded: str, wrong: str) -> bool:
    return len(wrong) <= len(folded) and bool(Phrase(wrong.rstrip(".") or wrong).spans(folded))


def for_tool(connection: Connection, reader: NoteReader, call: Call) -> tuple[list[Item], bool]:
    """The items, and whether they are the reason to refuse the call."""
    triggered = lookup.triggered(connection, reader, call.command) if call.command else []
    if call.may_refuse and (refusing := [note for note in triggered if note.refuses]):
        why = "it is confirmed, critical and set to refuse this command"
        return [of_note(note, why, Section.CORRECTIONS) for note in refusing], True
    if not call.may_inject:
        return [], False
    items = [of_note(note, "the command has its trigger") for note in triggered]
    if files := set(call.files):
        anchored = lookup.current(
            connection, reader, keep=lambda note: not files.isdisjoint(anchored_paths(note))
        )
        items += [of_note(note, "it is anchored to the file being edited") for note in anchored]
    return offers.unseen(connection, call, items), False
