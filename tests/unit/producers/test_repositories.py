import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.agents.base import Place
from recalld.core.events import Repository
from recalld.core.git.identity import find_repository, normalise
from recalld.producers.repositories import Repositories

API = "git@example.com:acme/api.git"
IDENTITY = "remote:example.com/acme/api"


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    result = subprocess.run([*command, *arguments], check=True, capture_output=True, text=True)
    return result.stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", str(folder))
    return git(folder, "rev-parse", "HEAD")


def create(folder, remote=None, commits=1):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-b", "main")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    for _ in range(commits):
        commit(folder)
    return folder


@pytest.fixture
def work(home):
    return home.resolve() / "wörk space"


@pytest.fixture
def identify(instance):
    repositories = Repositories(instance)
    return lambda folder, **recorded: repositories.identify(Place(str(folder), **recorded))


@pytest.mark.parametrize(
    "url",
    [
        API,
        "example.com:/acme/api",
        "ssh://git@example.com:2222/acme/api.git",
        "git+ssh://git@Example.COM/Acme/API.git/",
        "https://example.com/acme/api",
        "https://me:p@ss@example.com:443/acme/api.git",
        "https://me:1/b@example.com/acme/api.git",
        "https://token@example.com/acme/api.git?access=1#main",
        "gcrypt::https://example.com/acme/api",
    ],
)
def test_every_address_of_a_remote_has_one_spelling(url):
    assert normalise(url) == "example.com/acme/api"


def test_hosts_with_other_addresses_for_ssh_are_one():
    assert normalise("ssh://git@ssh.github.com:443/a/b") == normalise("https://github.com/a/b")
    assert normalise("git@ssh.dev.azure.com:v3/a/b/c") == normalise(
        "https://a@dev.azure.com/a/b/_git/c"
    )


@pytest.mark.parametrize("url", ["", "/srv/a:b.git", "../api", "file:///srv/api", r"C:\api"])
def test_a_local_path_is_no_remote(url):
    assert normalise(url) is None


@given(st.text("XYZ1:@%!+=#?", min_size=1), st.sampled_from(["https://", "ssh://", ""]))
def test_no_credential_reaches_an_identity(password, scheme):
    url = f"{scheme}me:{password}@example.com{'/' if scheme else ':'}acme/api.git"
    assert normalise(url) == "example.com/acme/api"


def test_subfolders_links_and_worktrees_are_one_project(work, identify):
    api = create(work / "checkout", API)
    (api / "src").mkdir()
    (work / "link").symlink_to(api / "src")
    git(api, "worktree", "add", work / "fix")
    expected = Repository(IDENTITY, "api", str(api))
    for folder in (api, api / "src", api / ".git", work / "link", work / "fix"):
        assert identify(folder) == find_repository(folder) == expected


@pytest.mark.parametrize(
    ("remotes", "commits"), [((API, "x.org:b/api"), 0), ((None,) * 2, 1), ((None,) * 2, 0)]
)
def test_two_repositories_of_one_name_are_apart(work, identify, remotes, commits):
    first, second = (
        identify(create(work / str(number) / "api", remote, commits))
        for number, remote in enumerate(remotes)
    )
    assert first.name == second.name == "api"
    assert first.identity != second.identity


def test_origin_is_preferred_however_the_settings_are_written(work):
    api = create(work / "api", commits=0)
    git(api, "remote", "add", "fork", "https://example.com/me/fork")
    assert find_repository(api).name == "fork"
    (api / ".git/more").write_bytes(b'[REMOTE "origin"] ; note\r\n\tURL = "ex:acme/"api # note\r\n')
    git(api, "config", "include.path", "more")
    git(api, "config", "url.https://example.com/.insteadOf", "ex:")
    assert git(api, "remote", "get-url", "origin") == "https://example.com/acme/api"
    assert find_repository(api).identity == IDENTITY


def test_a_local_clone_belongs_to_what_it_was_cloned_from(work):
    api, plain = create(work / "api", API), create(work / "plain", commits=2)
    git(work, "clone", api, "copy")
    git(work, "clone", "--depth=1", plain.as_uri(), "shallow")
    git(plain, "remote", "add", "origin", "../shallow")
    assert find_repository(work / "copy").identity == IDENTITY
    assert find_repository(work / "shallow").identity == find_repository(plain).identity


def test_a_local_clone_is_named_after_its_source_whichever_is_seen_first(work):
    git(work, "clone", create(work / "api"), "copy")
    copy = find_repository(work / "copy")
    assert (copy.name, copy.folder) == ("api", str(work / "copy"))


def test_the_end_of_a_shallow_clone_is_no_root(work):
    git(work, "clone", "--depth=1", create(work / "api", commits=2).as_uri(), "shallow")
    git(work / "shallow", "remote", "remove", "origin")
    assert find_repository(work / "shallow").identity == f"path:{work}/shallow"


def test_merging_another_history_keeps_the_root(work):
    api, other = create(work / "api"), create(work / "other")
    before = find_repository(api)
    git(api, "pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories", other)
    assert find_repository(api) == before


def test_a_submodule_is_its_own_project_and_a_bare_repository_has_worktrees(work):
    api, library = create(work / "api", API), create(work / "library", "x.org:a/library")
    git(api, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")
    git(work, "clone", "--bare", api, "bare.git")
    git(work / "bare.git", "worktree", "add", work / "tree")
    assert find_repository(api / "vendor").identity == "remote:x.org/a/library"
    assert find_repository(work / "tree").identity == IDENTITY


def test_a_repository_is_followed_as_it_grows(work, identify):
    work.mkdir()
    assert find_repository(work) is None
    assert identify(work) == identify(create(work, commits=0))
    assert identify(work).identity == f"path:{work}"
    root = commit(work)
    assert identify(work).identity == f"commit:{root}"
    git(work, "remote", "add", "origin", API)
    assert identify(work).identity == IDENTITY
    git(work, "remote", "set-url", "origin", "git@example.com:acme/app.git")
    assert identify(work).name == "app"


def test_a_remote_is_read_without_git_and_its_absence_is_survived(work, monkeypatch):
    api, plain = create(work / "api", API), create(work / "plain")
    monkeypatch.setenv("PATH", str(work))
    assert find_repository(api).identity == IDENTITY
    assert find_repository(plain).identity == f"path:{plain}"


def test_git_is_asked_once_for_many_sources(work, identify, monkeypatch):
    first = identify(create(work))
    monkeypatch.setenv("PATH", str(work))
    assert identify(work) == first


def test_nothing_is_run_or_written_and_the_owner_does_not_matter(work, identify):
    api = create(work / "api")
    root = git(api, "rev-parse", "HEAD")
    for key in ("core.fsmonitor", "core.pager", "pager.rev-list", "core.sshCommand"):
        git(api, "config", key, f"touch '{work}/ran'")
    if os.geteuid() == 0:
        for path in (api, *api.rglob("*")):
            os.chown(path, 65534, 65534)
    before = {path: path.stat().st_mtime_ns for path in work.rglob("*")}
    assert identify(api).identity == f"commit:{root}"
    assert {path: path.stat().st_mtime_ns for path in work.rglob("*")} == before


def test_a_folder_is_remembered_after_it_has_gone(work, instance, identify):
    seen = identify(create(work / "api", API))
    shutil.rmtree(work)
    assert Repositories(instance).identify(Place(str(work / "api/src"))) == seen


def test_a_deleted_subfolder_belongs_to_the_repository_above(work, identify):
    assert identify(create(work, API) / ".claude/worktrees/fix").identity == IDENTITY


def test_a_repository_in_the_home_folder_does_not_adopt_what_has_gone(home, work, identify):
    identify(create(home, API))
    assert identify(work / "old").identity == f"path:{work}/old"


def test_a_deleted_worktree_is_found_by_its_record(work, identify):
    git(create(work / "api", API), "worktree", "add", work / "trees/anything")
    shutil.rmtree(work / "trees/anything")
    assert identify(work / "trees/anything/src").identity == IDENTITY


@pytest.mark.parametrize("name", ["api-wt", "tax", "api.worktrees/one", "worktrees/api/one"])
def test_a_removed_worktree_is_found_by_its_name_and_branch(work, identify, name):
    api = create(work / "api", API)
    create(work / "web", "x.org:a/web")
    git(api, "worktree", "add", "-b", "fix/tax", work / name)
    git(api, "worktree", "remove", work / name)
    assert identify(work / name, branch="fix/tax").identity == IDENTITY


@pytest.mark.parametrize(
    ("name", "branch"),
    [
        ("api-v2", "main"),
        ("api-v2", None),
        ("api-v2", "unknown"),
        ("billing", "tests"),
        ("tax", "tax"),
    ],
)
def test_a_gone_folder_is_not_guessed_into_a_project(work, identify, name, branch):
    api, web = create(work / "api", API), create(work / "web", "x.org:a/web")
    for repository, known in ((api, "tests"), (api, "tax"), (web, "tax")):
        git(repository, "branch", known)
    assert identify(work / name, branch=branch).identity == f"path:{work / name}"


def test_a_remote_that_one_agent_recorded_serves_the_others(work, instance, identify):
    assert identify(work).identity == f"path:{work}"
    recorded = Repositories(instance).identify(
        Place(str(work), "https://me:pw@example.com/acme/api")
    )
    assert recorded.identity == IDENTITY
    assert identify(work) == identify(work / "src") == recorded


def test_a_remote_recorded_in_a_subfolder_serves_the_clone_that_bears_its_name(work, identify):
    recorded = identify(work / "api/src", remote=API)
    assert identify(work / "api") == recorded == Repository(IDENTITY, "api", f"{work}/api")
    assert identify(work / "web").identity == f"path:{work}/web"


def test_a_recorded_remote_wins_over_the_repository_above_a_gone_clone(work, identify):
    assert identify(create(work, "x.org:a/web") / "clone", remote=API).identity == IDENTITY


def test_writers_keep_each_others_folders(work, instance):
    places = [Place(f"{work}/{number}", f"x.org:a/{number}") for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda place: Repositories(instance).identify(place), places))
    assert [Repositories(instance).identify(Place(place.folder)) for place in places] == seen


def test_a_damaged_memory_starts_again(work, instance, identify):
    for name in ("repositories.json", "repositories.json.bak"):
        (instance.folder("state") / name).write_text("{")
    seen = identify(work, remote=API)
    assert Repositories(instance).identify(Place(str(work))) == seen


@pytest.mark.parametrize(
    "folder", ["", ".", r"C:\dev\api", "/a\x00b", "/\ud83c", "/" + "x" * 5000], ids=len
)
def test_an_odd_folder_is_a_project_of_its_own(identify, folder):
    repository = identify(folder)
    assert repository.identity.startswith("path:")
    assert repository.name
    assert b"\x00" not in repository.identity.encode()
