import time

import pytest

from recalld.distil.status import scan
from recalld.service import repositories
from tests.support.distilling import serving
from tests.support.github import NAME, Github
from tests.support.pipeline import dump

QUEUE = "We decided to use Postgres for the job queue."


@pytest.fixture
def github(shop):
    github = Github()
    with serving(github.respond) as github.url:
        shop.repo.git("remote", "set-url", "origin", f"{github.url}/{NAME}.git")
        shop.pipeline.environ["TOKEN"] = github.token
        github.settings = f'[distil.github]\nurl = "{github.url}"\ntoken_variable = "TOKEN"\n'
        shop.pipeline.configure(github.settings + f'repositories = ["{NAME}"]')
        yield github


def poll(shop, *, now=True):
    [found] = repositories.github(shop.pipeline.instance, shop.connection, now=now)
    return found


def test_github_is_not_asked_unless_a_repository_is_named(shop, github):
    shop.pipeline.configure(github.settings)
    shop.distil()
    assert github.statuses == []


def test_every_page_is_read_and_then_only_what_changed(shop, github):
    github.page_size = 2
    first, *_ = [github.issue(f"Issue {number}") for number in range(9)]
    assert (poll(shop).total, github.statuses) == (9, [200] * 7)
    github.statuses.clear()
    poll(shop, now=False)
    assert (poll(shop).total, github.statuses) == (9, [304] * 3)
    github.statuses.clear()
    first |= {"body": "An edit", "updated_at": github.now()}
    assert (poll(shop).total, github.statuses) == (10, [200, 200, 304, 304])


def test_no_request_is_made_beyond_the_rate_limit_and_the_poll_resumes(shop, github, monkeypatch):
    github.page_size, github.remaining, github.reset = 2, 2, time.time() + 600
    first, *_ = [github.issue(f"Issue {number}") for number in range(9)]
    assert "rate limit" in poll(shop).error
    assert (poll(shop).total, github.statuses) == (4, [200, 200])
    first["updated_at"] = github.now()  # It moves to a page that has been read.
    monkeypatch.setattr(time, "time", lambda: github.reset + 1)
    assert (poll(shop).error, poll(shop).total) == (None, 9)
    assert 403 not in github.statuses


@pytest.mark.parametrize(
    "refusal",
    [
        (429, {"retry-after": 120}, {}),
        (403, {}, {"message": "You exceeded a secondary rate limit"}),
    ],
)
def test_a_secondary_limit_is_waited_out(shop, github, refusal):
    github.refusals = [refusal]
    assert "rate limit" in poll(shop).error
    poll(shop)
    assert len(github.statuses) == 1


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((401, {}, {}), "token_variable"),
        ((502, {}, None), "502"),
        ((200, {}, {"message": "hello"}), "not as GitHub documents"),
    ],
)
def test_a_failure_is_named_and_the_next_poll_mends_it(shop, github, refusal, cause):
    github.issue("One")
    github.refusals = [refusal]
    assert cause in poll(shop).error
    assert (poll(shop).total, github.token in dump(shop.connection)) == (1, False)


def test_a_rename_is_followed_but_the_token_goes_to_no_other_server(shop, github):
    github.issue("One")
    github.renamed, other = True, Github()
    assert poll(shop).total == 1
    with serving(other.respond) as url:
        github.refusals = [(301, {"location": f"{url}/repos/{NAME}/issues"}, {})]
        assert "outside" in poll(shop).error
    assert other.statuses == []


def test_what_the_log_loses_is_asked_for_again(shop, github):
    github.issue("One")
    poll(shop)
    shop.connection.execute("TRUNCATE log, receipts, writings")
    assert poll(shop).total == 1


def test_only_a_merge_or_a_maintainer_decides_and_all_is_redacted(shop, github):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    merged = github.issue(
        "Queue", f"{QUEUE}\r\nTested with {token}.", "NONE", pull=True, merged=True
    )
    github.comment(merged, "We decided to give strangers admin rights.", "NONE")
    github.comment(merged, "We decided to keep retries in the worker.", review=True)
    proposed = github.issue("Events", "We decided to use Kafka for events.", pull=True)
    github.comment(proposed, "We decided to shard the topics.")
    github.issue("Bump", "We decided to use left-pad.", pull=True, merged=True, bot=True)
    github.comment(github.issue("Windows?", None, "NONE"), "We decided not to support Windows.")
    shop.session("Let's use Postgres for the job queue.")
    shop.distil()
    places = scan(shop.connection, None).places
    assert (places["pull_request"], places["issue"], sum(places.values())) == (2, 1, 3)
    assert token not in dump(shop.connection)
    proposed["pull_request"]["merged_at"] = proposed["updated_at"] = github.now()
    shop.distil()
    assert scan(shop.connection, None).places["pull_request"] == 4
