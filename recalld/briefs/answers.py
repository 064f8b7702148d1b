"""The sentences of an episode that bear on a prompt.

A long episode settles more things than its outcome has room for, so its other conclusions are read.
"""

from typing import NamedTuple

import numpy as np

from recalld.briefs.commit_matches import SQL
from recalld.briefs.matches import WeighedPrompt
from recalld.briefs.relevance import Topic
from recalld.episodes import prose, statements
from recalld.episodes.stored import StoredEpisode

_REPLIES, _COMPARED, _CHOSEN, _CHARACTERS, _WORDS = 4, 12, 3, 450, 6
_WORDS_WEIGHT, _WHOLE_SENTENCE = 0.35, 0.04
_NEAR_THE_BEST, _LEAST = 0.8, 0.45
_REPEATS = 0.7
"""The share of a sentence's terms that were said already, if it adds nothing."""


class _Sentence(NamedTuple):
    text: str
    terms: frozenset[str]
    weight: float
    """Of those that the prompt has."""
    bonus: float

    def repeats(self, terms: frozenset[str]) -> bool:
        return len(self.terms & terms) >= _REPEATS * len(self.terms)


def to(prompt: WeighedPrompt, episode: StoredEpisode, *, by_meaning: bool) -> str:
    """Those that its title, its outcome and the prompt lack, in their order. Often there are none.

    `by_meaning` runs the model on a dozen sentences, which takes some of the hook's time.
    """
    known = [_terms(text) for text in (episode.title, *prose.sentences(episode.outcome))]
    said = _said(prompt, episode)
    compared = sorted(said, key=lambda sentence: -sentence.weight)[:_COMPARED]
    scores = _scores(prompt, compared, by_meaning=by_meaning)
    least = max(_LEAST, _NEAR_THE_BEST * max(scores.values(), default=0))
    chosen: list[str] = []
    for sentence in sorted(compared, key=lambda sentence: -scores[sentence]):
        lists_one = any(text.rstrip(".") in sentence.text for text in chosen)
        is_new = not (lists_one or any(map(sentence.repeats, known)))
        fits = len(chosen) < _CHOSEN and len(" ".join([*chosen, sentence.text])) <= _CHARACTERS
        if is_new and fits and scores[sentence] >= least:
            chosen.append(sentence.text)
            known.append(sentence.terms)
    return " ".join(sentence.text for sentence in said if sentence.text in chosen)


def _said(prompt: WeighedPrompt, episode: StoredEpisode) -> list[_Sentence]:
    """From the conclusions that have most of the prompt, the earliest first."""
    rows = prompt.connection.execute(SQL["replies"], {"ids": list(episode.detail.conclusions)})
    replies = [text for (text,) in rows]
    best = sorted(replies, key=lambda reply: -prompt.weight(prompt.terms_in(reply)))[:_REPLIES]
    found = {
        statement.text: _WHOLE_SENTENCE * (statement.form == "sentence")
        for reply in reversed(replies)
        if reply in best
        for statement in statements.of(reply)
        if prose.word_count(statement.text) > _WORDS
    }
    said = []
    for text, bonus in found.items():
        shared = (terms := _terms(text)) & prompt.terms
        sentence = _Sentence(text, terms, prompt.weight(shared), bonus)
        if len(shared) > 1 and not sentence.repeats(prompt.terms):
            said.append(sentence)
    return said


def _terms(text: str) -> frozenset[str]:
    return frozenset(Topic.of(text).terms)


def _scores(
    prompt: WeighedPrompt, sentences: list[_Sentence], *, by_meaning: bool
) -> dict[_Sentence, float]:
    scores = np.array([sentence.weight for sentence in sentences])
    scores /= scores.max(initial=0) or 1
    if by_meaning and sentences and (query := prompt.vector) is not None:
        vectors = prompt.searcher.embed([s.text for s in sentences])
        if vectors is not None and vectors.shape[1] == len(query):  # The model may have changed.
            scores = _WORDS_WEIGHT * scores + (1 - _WORDS_WEIGHT) * (vectors @ query)
    return {s: score + s.bonus for s, score in zip(sentences, scores.tolist(), strict=True)}
