import pytest

from recalld.consumers import erasure_plan
from recalld.distil import delays
from recalld.distil.status import scan
from recalld.history import repository_items
from recalld.producers import commits
from recalld.search.query import Query
from recalld.search.searcher import Searcher
from recalld.service import authors, forget, overview, repositories
from recalld.service.search_results import recall
from tests.support.notes import Repo
from tests.support.pipeline import dump

RECORD = """# 3. Job queue

## Status

{}

## Decision

We will use Postgres for the job queue,
because jobs must commit with their data.

## Consequences

One server less.
"""


def search(shop, text, **options):
    shop.pipeline.configure("[embeddings]\nenabled = false")
    instance, connection = shop.pipeline.instance, shop.connection
    reader = authors.reader(instance, connection, None, None)
    return recall(connection, Searcher(instance), Query(text, **options), reader).results


def gather(shop, seconds=60):
    return repositories.commits(shop.pipeline.instance, shop.connection, seconds)


def swap(shop, *dependencies, message):
    shop.repo.depend_on(*dependencies)
    return shop.commit(message)


def test_commits_are_searchable_and_change_no_count_of_sessions(shop):
    shop.session("the walrus is slow")
    before = shop.pipeline.sync(), shop.pipeline.export(), overview.stats(shop.connection, None)
    commit = shop.commit("Feed the walrus")
    gather(shop)
    health = shop.pipeline.sync()
    assert (health.ok, health.records, health.sessions) == (
        True,
        before[0].records,
        before[0].sessions,
    )
    assert (shop.pipeline.export(), overview.stats(shop.connection, None)) == before[1:]
    assert [hit.kind for hit in search(shop, "walrus")] == ["prompt", "commit"]
    assert [hit.kind for hit in search(shop, "walrus", sessions=True)] == ["prompt"]
    commits_only = search(shop, "walrus", sessions=True, kinds=frozenset(["commit"]))
    assert [hit.title for hit in commits_only] == [commit]
    assert [hit.title for hit in search(shop, commit[:7])] == [commit]
    assert search(shop, "feed", projects=frozenset(["remote:elsewhere"])) == []


def test_a_secret_in_a_commit_is_redacted_and_a_commit_can_be_forgotten(shop):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    shop.commit(f"Use Walrus for storage because {token} expired")
    shop.distil()
    assert token not in dump(shop.connection) and len(shop.inbox()) == 1
    plan = erasure_plan.of_id(shop.connection, search(shop, "walrus")[0].id)
    forget.forget(shop.pipeline.instance, shop.connection, plan)
    shop.commit("Go on")
    shop.distil()
    assert "walrus" not in dump(shop.connection).lower()


def test_what_the_log_loses_is_gathered_again(shop):
    shop.commit("Feed the walrus")
    gather(shop)
    shop.connection.execute("TRUNCATE log, receipts, writings")
    [again] = gather(shop)
    assert (again.total, again.missing, len(search(shop, "walrus"))) == (2, 0, 1)


def test_rows_deleted_from_the_projection_come_back(shop):
    shop.commit("Feed the walrus")
    gather(shop)
    shop.connection.execute("DELETE FROM writings WHERE body ->> 'text' LIKE 'Feed%'")
    gather(shop)
    assert len(search(shop, "walrus")) == 1


def test_a_long_history_is_capped_and_a_pass_is_bounded_and_both_say_so(shop, monkeypatch):
    monkeypatch.setattr(commits, "_BATCH_COMMITS", 2)
    for number in range(5):
        shop.commit(f"Step {number}")
    shop.pipeline.configure("[distil]\ncommits = 5")
    assert gather(shop, seconds=0)[0].missing
    assert [code for code, _, _ in delays.notices(shop.connection)] == ["commits_behind"]
    gather(shop)
    assert [(g.total, g.missing, g.capped) for g in repository_items.coverage(shop.connection)] == [
        (5, 0, True)
    ]


def test_an_excluded_repository_is_not_read(shop):
    shop.pipeline.configure('[capture]\nexclude = ["shop"]')
    assert gather(shop) == []


def test_a_swap_is_proposed_and_its_revert_takes_it_back(shop):
    commit = swap(shop, "vitest", message="Speed up the tests")
    shop.distil()
    [candidate] = shop.inbox()
    assert (candidate.text, candidate.anchors) == ("Use vitest instead of jest.", ("dep:vitest",))
    assert [(e.commit, e.quote) for e in candidate.evidence] == [(commit, "Speed up the tests")]
    shop.repo.git("revert", "--no-edit", commit)
    shop.distil()
    assert shop.inbox() == []
    shop.repo.git(
        "commit",
        "--amend",
        "-m",
        f"Revert vitest\n\nIt hangs on CI.\n\nThis reverts commit {commit}.",
    )
    shop.distil()
    assert [(found.kind, found.signal) for found in shop.inbox()] == [
        ("dropped_approach", "a revert")
    ]


def test_routine_commits_yield_nothing_and_a_schema_change_needs_a_reason(shop):
    swap(shop, "jest", "left-pad", message="Add padding")
    shop.commit("Fix the crash because the list was empty")
    shop.repo.write("migrations/1.sql", "")
    shop.commit("Add a table")
    shop.repo.write("migrations/2.sql", "")
    shop.commit(
        "Soft-delete orders\n\nRows stay so that the audit\ncan see them.\n\nSigned-off-by: Ada"
    )
    shop.distil()
    assert [c.text for c in shop.inbox()] == [
        "Soft-delete orders. Rows stay so that the audit can see them."
    ]


def test_a_rebase_proposes_nothing_twice(shop):
    shop.repo.git("switch", "-c", "topic")
    swap(shop, "vitest", message="Replace jest with vitest")
    shop.distil()
    shop.repo.git("switch", "main")
    shop.commit("Meanwhile")
    shop.repo.git("rebase", "main", "topic")
    shop.distil()
    assert (shop.quotes(), len(search(shop, "vitest"))) == (["Replace jest with vitest"], 1)


def test_a_shallow_clone_is_read_and_its_last_commit_again_once_it_is_deepened(shop, tmp_path):
    swap(shop, "vitest", message="Speed up the tests")
    shop.pipeline.configure(f'[capture]\nallow = ["{tmp_path}/shallow"]')
    shop.repo.git("clone", "--depth=1", f"file://{shop.repo.path}", tmp_path / "shallow")
    repositories.introduce(shop.pipeline.instance, tmp_path / "shallow")
    assert (shop.distil().notices, shop.inbox()) == ([], [])
    Repo(tmp_path / "shallow").git("fetch", "--unshallow")
    shop.distil()
    assert shop.quotes() == ["Speed up the tests"]


def test_an_empty_repository_is_fine_and_a_broken_one_says_so(shop, tmp_path):
    shop.repo.git("init", tmp_path / "empty")
    repositories.introduce(shop.pipeline.instance, tmp_path / "empty")
    assert shop.distil().notices == []
    first = shop.repo.git("rev-parse", "HEAD")
    shop.commit("Second")
    (shop.repo.path / ".git/objects" / first[:2] / first[2:]).unlink()
    assert "shop cannot be read" in shop.distil().notices[0]
    assert [code for code, _, _ in delays.notices(shop.connection)] == ["git_unreadable"]


def test_a_decision_record_counts_while_it_is_accepted(shop):
    shop.repo.write("docs/adr/0003-queue.md", RECORD.format("Accepted"))
    shop.repo.write("node_modules/x/docs/adr/1.md", RECORD.format("Accepted").replace("job", "y"))
    commit = shop.commit("Write it down")
    shop.distil()
    [[evidence]] = [candidate.evidence for candidate in shop.inbox()]
    assert (evidence.path, evidence.commit) == ("docs/adr/0003-queue.md", commit)
    shop.repo.write("docs/adr/0003-queue.md", RECORD.format("Superseded by 4"))
    shop.commit("Move on")
    shop.distil()
    assert shop.inbox() == []


@pytest.mark.parametrize("rebuilt", [False, True])
def test_scan_counts_each_decision_once_in_the_best_place_that_has_it(shop, rebuilt):
    shop.repo.write("DECISIONS.md", RECORD.format("Accepted"))
    swap(shop, "vitest", message="Replace jest with vitest")
    shop.session("Let's use Postgres for the job queue.", "Use vitest instead of jest.")
    shop.session("Never log the card number.")
    shop.distil()
    if rebuilt:
        shop.rebuild()
    places = scan(shop.connection, None).places
    assert places == {"document": 1, "pull_request": 0, "issue": 0, "commit": 1, "session": 1}


def test_a_model_sees_what_a_commit_changed(shop, model):
    shop.pipeline.configure(model.settings.replace("commits = 0", ""))
    commit = swap(shop, "vitest", message="Faster tests, because jest took minutes")
    shop.distil()
    assert '"removed":["jest"]' in model.prompts[0]
    assert shop.inbox()[0].evidence[0].commit == commit
