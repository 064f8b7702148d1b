"""Votes on injected history."""

from dataclasses import replace

import pytest

from recalld.auth.access import Access
from recalld.core.errors import NotFoundError
from recalld.service import briefs, story
from tests.support.notes import Repo


@pytest.fixture
def earlier(session, pipeline):
    done = session().talk("Keep the export queue in Postgres", "The export queue is in Postgres.")
    pipeline.sync()
    return done


def test_a_vote_on_an_older_receipt_keeps_the_whole_session_out(
    earlier, session, pipeline, connection
):
    told = session()
    marker, item = told.start().marker, f"session:{earlier.id}"
    told.talk("Hello", "Hi.")
    pipeline.sync()
    connection.execute("UPDATE injections SET items = %s", [[item]])

    for down in (True, False):
        story.vote_on_injection(told.context, told.id, marker, item, down=down)
        assert (earlier.id not in [each.id for each in session().start().items]) == down


@pytest.mark.parametrize("kind", ["episode", "session", "message"])
def test_a_limited_token_neither_reads_nor_votes_on_what_another_project_told(
    kind, earlier, session, pipeline, connection, tmp_path
):
    moved = session(Repo.create(tmp_path / "other").path).talk("Hello", "Hi.")
    pipeline.sync()
    own, other = briefs.own_project(moved.context), briefs.own_project(earlier.context)
    moved.context = earlier.context
    brief = moved.start()
    [told] = brief.items
    item = f"{kind}:" + {"episode": told.episode, "session": told.id}.get(kind, told.quotes[0])
    connection.execute("UPDATE injections SET items = %s", [[item]])

    def within(*projects):
        return replace(moved.context, access=Access(projects=frozenset(projects)))

    def vote(*projects):
        return story.vote_on_injection(within(*projects), moved.id, brief.marker, item, down=True)

    def subjects(*projects):
        return story.session_story(within(*projects), moved.id).subjects

    assert (subjects(own), bool(subjects(own, other))) == ({}, kind == "episode")
    with pytest.raises(NotFoundError):
        vote(own)
    assert vote(own, other).voted_down == [item]
