"""Accounts, projects and exclusion, through the pipeline."""

import subprocess

import pytest

from recalld.auth.access import Access
from recalld.consumers import projector
from recalld.consumers.projections import reset_everything
from recalld.core.errors import NotFoundError
from recalld.core.git.config import UnreadableRepositoryError
from recalld.health.reports import sources
from recalld.history import projects
from recalld.service.context import Caller, Context
from tests.support.notes import unreadable
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript


def repository(folder, remote):
    folder.mkdir(parents=True)
    for command in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", "-C", folder, *command], check=True)
    return folder


def projects_by_prompt(pipeline):
    return {item["text"]: item["project"] for item in pipeline.export() if "text" in item}


def test_every_account_is_found_once_even_if_it_appears_later(pipeline, home):
    Transcript(home).say("usual")
    pipeline.sync()
    for root in (".claude-work", "by variable", "by setting"):
        Transcript(home, root=root).say(root)
    (home / ".claude-link").symlink_to(home / ".claude")
    pipeline.configure('[roots]\nclaude-code = ["~/by setting"]')
    pipeline.environ["CLAUDE_CONFIG_DIR"] = str(home / "by variable")
    pipeline.sync()
    found = sources(pipeline.evidence()).sources
    assert [root.records.stored for root in found] == [1, 1, 1, 1]


def test_an_excluded_session_never_reaches_the_queue_until_the_rule_is_lifted(pipeline, home):
    pipeline.configure('[capture]\nexclude = ["/clients/*"]')
    hidden = Transcript(home, cwd="/clients/acme")
    hidden.write(b'{"type":"queue-operation","operation":"enqueue","content":"hush"}\n')
    pipeline.tail()
    hidden.say("hush")
    health = pipeline.sync()
    assert (pipeline.published, health.ok) == ([], True)
    assert (health.excluded_sources, health.excluded_records, health.records.total) == (1, 2, 0)

    pipeline.configure("")
    assert (pipeline.sync().excluded_sources, pipeline.texts()) == (0, ["hush"])


def test_what_a_session_says_after_moving_to_an_excluded_folder_is_withheld(pipeline, home):
    pipeline.configure('[capture]\nexclude = ["/clients/*"]')
    transcript = Transcript(home).say("open").say("hush", cwd="/clients/acme")
    pipeline.sync()
    transcript.write(b'{"type":"queue-operation","operation":"enqueue","content":"hush more"}\n')
    health = pipeline.sync()
    assert (health.excluded_records, pipeline.texts()) == (2, ["open"])
    assert "hush" not in dump(pipeline.connection)


def test_nothing_is_published_while_the_settings_cannot_be_read(pipeline, home):
    pipeline.configure('[capture]\nexlude = ["/work"]')
    Transcript(home).say("hush")
    pipeline.tail()
    assert pipeline.published == []


def test_projects_follow_the_repository_and_keep_their_names_through_a_rebuild(pipeline, home):
    first = repository(home / "a/api", "git@git.example:acme/api.git")
    clone = repository(home / "elsewhere", "https://me:" + "hunter22" + "@git.example/acme/api")
    other = repository(home / "b/api", "https://git.example/globex/api")
    (first / "src").mkdir()
    for name, folder in {"sub": first / "src", "clone": clone, "other": other}.items():
        Transcript(home, cwd=folder).say(name)
        pipeline.sync()
    assert projects_by_prompt(pipeline) == {"sub": "api", "clone": "api", "other": "globex/api"}
    assert "hunter22" not in dump(pipeline.connection)

    connection = pipeline.connection
    projects.rename(connection, "api", "main", home)
    projects.merge(connection, "globex/api", "main", home)
    Transcript(home, cwd=other).say("later")
    pipeline.sync()
    reset_everything(connection)
    projector.drain(connection)
    assert set(projects_by_prompt(pipeline).values()) == {"main"}
    assert projects.scope(connection, None, folder=other) == projects.scope(connection, "main")
    assert pipeline.health().ok


def test_a_repository_with_no_sessions_is_a_project_and_another_folder_is_none(connection, home):
    folder = repository(home / "new", "https://git.example/acme/new")
    assert projects.scope(connection, str(folder)) == "remote:git.example/acme/new"
    assert projects.scope(connection, None, folder=home) is None
    with pytest.raises(NotFoundError, match="recalld projects"):
        projects.scope(connection, "nonesuch", folder=folder)


@pytest.mark.parametrize("hidden", [".git/config", ".git", ""])
def test_a_repository_that_may_be_excluded_waits_until_it_can_be_read(pipeline, home, hidden):
    pipeline.configure('[capture]\nexclude = ["git.example/acme"]')
    secret = repository(home / "a/code", "https://git.example/acme/payroll")
    public = repository(home / "b/code", "https://git.example/globex/site")
    Transcript(home, cwd=secret).say("hush"), Transcript(home, cwd=public).say("open")
    with unreadable(secret / hidden), unreadable(public / hidden):
        health = pipeline.sync()
        assert (pipeline.published, health.ok) == ([], False)
        assert ["its project is not known" in x.detail for x in pipeline.dead()] == [True, True]
    health = pipeline.sync()
    assert (health.ok, health.excluded_sources, pipeline.texts()) == (True, 1, ["open"])


def test_with_no_rules_an_unreadable_repository_is_captured_as_it_was_last_seen(pipeline, home):
    folder = repository(home / "code", "https://git.example/acme/api")
    Transcript(home, cwd=folder).say("before")
    pipeline.sync()
    with unreadable(folder / ".git/config"):
        Transcript(home, cwd=folder).say("after")
        assert pipeline.sync().ok
        scope = projects.scope(pipeline.connection, None, folder=folder)
    assert projects_by_prompt(pipeline) == {"before": "api", "after": "api"}
    assert scope == "remote:git.example/acme/api"


@pytest.mark.parametrize("hidden", [".git/config", ""])
def test_a_folder_that_cannot_be_read_never_widens_the_scope(connection, home, hidden):
    folder = repository(home / "code", "https://git.example/acme/api")
    context = Context(None, Access(), Caller(folder=folder))
    with unreadable(folder / hidden), pytest.raises(UnreadableRepositoryError, match="not known"):
        context.scope(connection)
