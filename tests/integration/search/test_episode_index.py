"""Episodes are matched by their words and their vectors, within the scope."""

import numpy as np

from recalld.history import projects
from recalld.search import episode_terms, vectors
from recalld.search.episode_index import EpisodeIndex
from recalld.search.index.terms import terms

OUTCOME = {"kind": "reply", "text": "Totals drifted because each line was rounded apart."}


def test_the_index_follows_new_episodes_and_keeps_to_its_scope(history):
    history.add("a", "Why do invoice totals drift?", OUTCOME)
    history.add("b", "Why do invoice totals drift?", OUTCOME, project="other")
    history.sync()
    scope = [projects.scope(history.connection, "shop")]

    def sessions_with(text):
        corpus = history.searcher.episodes.corpus(history.connection, scope)
        return corpus.match(terms(text)).sessions.tolist()

    assert sessions_with("invoices rounding quokka") == [1, 1, 0]
    history.add("c", "Send the quokka its invoice")
    history.sync()
    assert sessions_with("invoices rounding quokka") == [2, 1, 1]
    history.add("c", {"kind": "reply", "text": "It was rounded and sent."})
    history.sync()
    assert sessions_with("invoices rounding quokka") == [2, 2, 1]


def test_a_few_changes_among_many_episodes_match_as_a_fresh_index_does(history):
    for number in range(20):
        history.add(f"s{number}", f"Why does invoice {number} drift?", OUTCOME)
    history.sync()
    history.searcher.episodes.corpus(history.connection, None)
    history.add("s3", {"kind": "reply", "text": "The quokka invoice drifted as well."})
    history.sync()
    kept, fresh = (
        index.corpus(history.connection, None).match(terms("quokka invoice rounded"))
        for index in (history.searcher.episodes, EpisodeIndex())
    )
    assert kept.sessions[0] == 1 and all(map(np.array_equal, kept, fresh))


def test_stored_terms_match_as_the_texts_do_and_go_with_their_episode(history):
    history.add("a", "Why do invoice totals drift?", OUTCOME)
    history.add("b", "Send the quokka its invoice")
    history.sync()
    connection, asked = history.connection, terms("quokka invoice rounded")
    from_texts = EpisodeIndex().corpus(connection, None).match(asked)
    assert episode_terms.store(connection, 0) == episode_terms.store(connection, 0) > 0
    connection.execute("UPDATE episodes SET title = '', ask = '', outcome = ''")
    stored = EpisodeIndex().corpus(connection, None).match(asked)
    assert stored.sessions.tolist() == [1, 2, 1] and all(map(np.array_equal, stored, from_texts))
    history.add("b", {"kind": "reply", "text": "It was sent."})
    history.sync()
    assert connection.execute("SELECT count(*) FROM episode_terms").fetchall() == [(1,)]


def test_an_episode_is_embedded_and_its_vector_goes_with_it(history, endpoint):
    history.use(url=endpoint.url, model="small")
    history.add("a", "Why do invoice totals drift?", OUTCOME)
    history.embed()
    connection = history.connection
    corpus = history.searcher.episodes.corpus(connection, None)
    model, meaning = history.searcher.understand(connection, OUTCOME["text"])
    assert corpus.cosines(connection, model.id, meaning.vector, [0])[0] > 0.5
    connection.execute("DELETE FROM episodes")
    vectors.drop_orphans(connection)
    assert np.isnan(corpus.cosines(connection, model.id, meaning.vector, [0])[0])
