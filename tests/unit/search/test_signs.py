import numpy as np
import pytest

from recalld.search import signs


@pytest.mark.parametrize(("dimensions", "share"), [(3, 0.7), (100, 0.7), (384, 0.7), (384, 0.003)])
def test_the_nearest_are_those_that_counting_one_by_one_finds(dimensions, share, monkeypatch):
    monkeypatch.setattr(signs, "_BLOCK_WORDS", 2)
    chance = np.random.default_rng(0)
    held, vectors = signs.Signs(), np.empty((0, dimensions), bool)
    for added in (1, 62, 1, 64, 1, 300, 2000):
        new = chance.random((added, dimensions)) < 0.5
        held, vectors = held.extended(np.packbits(new, axis=1)), np.vstack([vectors, new])
        query, among = chance.normal(size=dimensions), chance.random(len(vectors)) < share
        compared = np.argsort(-abs(query))[: signs.COMPARED]
        agreeing = (vectors == (query > 0))[:, compared].sum(1)
        found = held.nearest(query, signs.bitmap(among), 20)
        assert among[found].all() and len(set(found)) == len(found)
        assert sorted(agreeing[found]) == sorted(agreeing[among])[-20:]
