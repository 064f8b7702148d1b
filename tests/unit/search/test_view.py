import numpy as np

from recalld.search.index.segments import DOCUMENT, Segment
from recalld.search.index.view import PROSE, SYSTEM, IndexView


def test_a_view_on_a_base_has_the_turns_and_lengths_of_each_session():
    chance = np.random.default_rng(0)
    documents = np.zeros(300, DOCUMENT)
    documents["number"] = chance.permutation(300) + 1
    for name, end in (("session", 8), ("kind", SYSTEM + 1), ("subagent", 2), ("length", 50)):
        documents[name] = chance.integers(end, size=300)
    documents["session"][250:] -= 1  # A session that the base lacks, and that sorts first.
    removed = documents["number"][::7]
    large, small = ({Segment.new(len(part), 0): part} for part in np.split(documents, [200]))
    view = IndexView(small, removed, IndexView(large, removed))
    live = ~np.isin(documents["number"], removed)
    for place, row in enumerate(view.windows(np.arange(300), 2).tolist()):
        own = documents[place]
        thread = documents[["session", "subagent"]] == own[["session", "subagent"]]
        turns = np.flatnonzero(thread & live & (documents["kind"] <= PROSE))
        turns = turns[documents["number"][turns].argsort()].tolist() if place in turns else [place]
        assert row == [-1, -1, *turns, -1, -1][turns.index(place) :][:5]
    counted = documents[live & (documents["kind"] != SYSTEM)]
    lengths = [counted["length"][counted["session"] == number].sum() for number in view.sessions]
    assert view.session_length.tolist() == lengths
