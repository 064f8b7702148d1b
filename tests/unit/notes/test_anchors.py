import json
import os
import shutil
import subprocess
import sys

import pytest

from recalld.core.errors import RecalldError
from recalld.notes import anchors
from recalld.notes.anchors import files, load, worktree
from tests.unit.producers.test_repositories import create, git


@pytest.fixture
def repo(home):
    return create(home.resolve() / "shöp api")


@pytest.fixture(params=["just written", "long settled"])
def age(request, monkeypatch):
    """Files that changed a moment ago bypass the cache, so each promise is tried both ways."""
    if request.param == "long settled":
        monkeypatch.setattr(files, "_CLOCK_TICK", 0)


def write(repo, path, text=""):
    (repo / path).parent.mkdir(parents=True, exist_ok=True)
    (repo / path).write_text(text)


def needs(*names):
    return json.dumps({"devDependencies": dict.fromkeys(names, "1")})


def state(repo, text):
    return anchors.check(load(text), repo, None).state


def commit(repo):
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "change")
    return git(repo, "rev-parse", "HEAD")


def test_a_path_is_read_from_the_current_folder_or_the_top_and_kept_from_the_top(repo, home):
    write(repo, "src/a.rs")
    write(repo, "README.md")
    (home / "link").symlink_to(repo)
    for typed, canonical in {
        "file:a.rs": "file:src/a.rs",
        "file:src/a.rs": "file:src/a.rs",
        "file:src\\a.rs": "file:src/a.rs",
        "file:../README.md": "file:README.md",
        "file:./new.rs": "file:src/new.rs",
        f"file:{home}/link/src/": "file:src",
        " symbol:./a.rs:Stack::push() ": "symbol:src/a.rs:Stack::push",
        "DEP: @scope/name": "dep:@scope/name",
    }.items():
        anchor = anchors.parse(typed, repo, repo / "src")
        assert str(anchor) == canonical
        assert load(canonical) == anchor


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jest", "no known kind"),
        ("url:x", "no known kind"),
        ("dep:", "package's name"),
        ("dep:jest>=29", "no version"),
        ("file:", "needs a path"),
        ("symbol:a.py", "a path and a name"),
        ("symbol:a.py:", "a path and a name"),
        ("file:a\0b", "control character"),
        ("file:" + "a" * 2000, "longer than"),
        ("file:../beside.txt", "is outside the repository"),
        ("file:src/../../beside.txt", "is outside the repository"),
        ("symbol:{home}/a.py:f", "is outside the repository"),
        ("file:~/beside.txt", "is outside the repository"),
        ("file:out", "symbolic link"),
        ("file:out/beside.txt", "symbolic link"),
        ("file:.git/config", "repository itself"),
        ("file:.", "repository itself"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_anchor_is_refused_with_its_cause(repo, home, text, cause):
    (repo / "out").symlink_to(home)
    with pytest.raises(RecalldError, match=cause):
        anchors.parse(text.format(home=home), repo, repo)


def test_a_link_that_later_leads_outside_is_not_followed(repo, home):
    write(home, "outside/a.py", "def f(): pass")
    write(home, "outside/package.json", needs("jest"))
    write(home, "outside/more.txt", "flask")
    (repo / "src").symlink_to(home / "outside")
    (repo / "package.json").symlink_to(home / "outside/package.json")
    write(repo, "requirements.txt", "-r ../outside/more.txt")
    commit(repo)
    for check in (anchors.check, anchors.check_default_branch):
        assert "outside the repository" in check(load("symbol:src/a.py:f"), repo, None).reason
        assert check(load("dep:jest"), repo, None).state == "unknown"
        assert check(load("dep:flask"), repo, None).state == "unknown"


def test_a_link_inside_the_repository_is_followed(repo):
    write(repo, "lib/a.py", "def f(): pass")
    (repo / "src").symlink_to("lib")
    commit(repo)
    for check in (anchors.check, anchors.check_default_branch):
        assert check(load("symbol:src/a.py:f"), repo, None).state == "holds"


def test_the_very_next_check_sees_an_edit_that_keeps_size_and_time(repo):
    for name in ["jest", "vite"] * 50:
        write(repo, "package.json", needs(name))
        os.utime(repo / "package.json", (1, 1))
        assert state(repo, "dep:jest") == ("holds" if name == "jest" else "broken")


def test_a_dependency_is_followed_through_a_monorepo(repo, age):
    write(repo, "package.json", needs("jest"))
    write(repo, "packages/web/src/a.js")
    assert state(repo, "dep:jest") == "holds"
    write(repo, "package.json", needs("vitest"))
    assert state(repo, "dep:jest") == "broken"
    write(repo, "packages/web/package.json", needs("jest"))
    assert "packages/web/package.json" in anchors.check(load("dep:jest"), repo, None).reason
    write(repo, ".gitignore", "!\nweb/")
    assert state(repo, "dep:jest") == "broken"
    write(repo, ".gitignore", "other/")
    assert state(repo, "dep:jest") == "holds"
    shutil.rmtree(repo / "packages")
    assert state(repo, "dep:jest") == "broken"


def test_what_is_installed_vendored_ignored_or_locked_keeps_no_dependency_alive(repo):
    for folder in ("node_modules/a", "a/vendor/b", "tests/fixtures/a", "out", "env", "clone", ".x"):
        write(repo, f"{folder}/package.json", needs("jest"))
    write(repo, "package-lock.json", needs("jest"))
    write(repo, ".gitignore", "/out")
    write(repo, "env/pyvenv.cfg")
    write(repo, "clone/.git", "gitdir: elsewhere")
    assert state(repo, "dep:jest") == "broken"


def test_names_are_compared_as_their_ecosystem_compares_them(repo):
    write(repo, "requirements.txt", "-r deps/base.txt")
    write(repo, "deps/base.txt", "-r ../requirements.txt\nFlask_Login")
    write(repo, "core/Cargo.toml", '[dependencies]\nserde_json = "1"')
    write(repo, "api/go.mod", "module a\nrequire github.com/go-chi/chi/v5 v5.0.0")
    write(repo, "package.json", needs("left-pad", "ts-jest", "@types/node"))
    for name in ("flask.login", "serde-json", "github.com/go-chi/chi/v5", "chi", "left-pad"):
        assert state(repo, f"dep:{name}") == "holds"
    for name in ("flask", "left_pad", "jest", "node", "v5", "github.com/go-chi/chi/v4"):
        assert state(repo, f"dep:{name}") == "broken"
    assert {"flask-login", "serde_json", "ts-jest"} < anchors.all_dependencies(repo)


def test_an_unreadable_manifest_leaves_in_doubt_only_what_no_other_declares(repo):
    write(repo, "package.json", '{\n"devDependencies": ')
    write(repo, "api/requirements.txt", "flask")
    jest, flask = anchors.check_all([(load("dep:jest"), None), (load("dep:flask"), None)], repo)
    assert (jest.state, flask.state) == ("unknown", "holds")
    assert "package.json cannot be parsed (line 2)" in jest.reason


def test_a_pipe_in_place_of_a_manifest_does_not_block(repo):
    os.mkfifo(repo / "package.json")
    assert state(repo, "dep:jest") == "unknown"


def test_a_tree_too_large_to_search_is_unknown(repo, monkeypatch):
    monkeypatch.setattr(worktree, "MOST_FOLDERS", 2)
    write(repo, "a/b/c/package.json", needs("jest"))
    assert state(repo, "dep:jest") == "unknown"


def test_a_file_anchor_asks_only_that_the_file_exists(repo):
    assert state(repo, "file:docs/a.md") == "broken"
    write(repo, "docs/a.md")
    assert (state(repo, "file:docs/a.md"), state(repo, "file:docs")) == ("holds", "holds")
    shutil.rmtree(repo)
    assert state(repo, "file:docs/a.md") == "unknown"


def test_unchanged_files_are_not_read_again(repo, monkeypatch):
    monkeypatch.setattr(files, "_CLOCK_TICK", 0)
    monkeypatch.setattr(files, "_SECOND", 100)
    write(repo, "web/package.json", needs("jest"))
    write(repo, "a.py", "f = 1")
    texts = ("dep:jest", "dep:gone", "symbol:a.py:f")
    first = [state(repo, text) for text in texts]
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        patch.delattr(os, "open")
        assert [state(repo, text) for text in texts] == first == ["holds", "broken", "holds"]


def test_tree_sitter_is_not_imported_until_a_symbol_is_checked():
    program = "import sys, recalld.notes.anchors; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_break_on_a_side_branch_reaches_the_default_branch_when_it_is_merged(repo, home):
    write(repo, "package.json", needs("jest"))
    write(repo, "a.py", "f = 1")
    write(repo, "vendor/a/package.json", needs("jest"))
    first = commit(repo)
    watched = [load(text) for text in ("dep:jest", "symbol:a.py:f")]
    pairs = [(anchor, anchors.check(anchor, repo, None).fingerprint) for anchor in watched]
    side = home / "side"
    git(repo, "worktree", "add", "-b", "feature/x", side)
    write(side, "package.json", needs("vitest"))
    write(side, "a.py", "f = 2")
    second = commit(side)

    def on_default():
        return {anchors.check_default_branch(a, side, baseline).state for a, baseline in pairs}

    assert anchors.position(side) == anchors.Position(second, "feature/x", False, first, "main")
    assert {result.state for result in anchors.check_all(pairs, side)} == {"broken"}
    assert on_default() == {"holds"}
    git(repo, "merge", "feature/x")
    assert on_default() == {"broken"}


def test_the_default_branch_is_the_remotes_and_its_tip_the_newer_one(repo, home):
    git(repo, "branch", "-m", "stable")
    clone = home / "clone"
    git(home, "clone", repo, clone)
    git(clone, "switch", "-c", "main")
    write(repo, "a")
    fetched = commit(repo)
    git(clone, "fetch")
    assert anchors.position(clone).default_commit == fetched
    git(clone, "switch", "stable")
    git(clone, "merge", "origin/stable")
    write(clone, "b")
    ahead = commit(clone)
    assert anchors.position(clone) == anchors.Position(ahead, "stable", True, ahead, "stable")


def test_position_needs_no_git_for_packed_detached_or_unborn_heads(repo, home, monkeypatch):
    head = git(repo, "rev-parse", "HEAD")
    git(repo, "branch", "-m", "only")
    git(repo, "pack-refs", "--all")
    git(repo, "switch", "--detach")
    unborn = create(home / "new", commits=0)
    monkeypatch.setenv("PATH", "")
    assert anchors.position(repo) == anchors.Position(head, None, False, head, "only")
    assert anchors.position(unborn) == anchors.Position(None, "main", True, None, "main")
    assert anchors.position(home) == anchors.Position()
    for folder in (repo, unborn):
        assert anchors.check_default_branch(load("file:a"), folder, None).state == "unknown"
    assert (anchors.top(repo / "a/b"), anchors.top(home)) == (repo, None)


@pytest.mark.parametrize(
    ("anchor", "about", "not_about"),
    [
        ("dep:jest", ["We use Jest.", "`jest --ci`", "テストはJestを使う", "Jest-based tests"],
            ["majestic", "ts-jest runs it", "jest-dom", "jestä", "We deploy on Fridays"]),
        ("dep:flask_login", ["Flask-Login holds sessions", "flask login"], ["Flask is used"]),
        ("dep:github.com/go-chi/chi/v5", ["Routes use chi."], ["GitHub hosts v5"]),
        ("dep:@prisma/client", ["Prisma is the ORM"], ["The client retries"]),
        ("dep:next", ["Built on Next.js", "We use Next", "`next` renders"], ["the next step"]),
        ("file:src/api/index.ts", ["See src/api/index.ts.", "in ./index.ts", "api/index.ts:3"],
            ["the index", "web/index.ts", "index.tsx", "reindex.ts", "the api"]),
        ("file:Makefile", ["the Makefile builds it"], ["Makefile.am"]),
        ("file:docs", ["It is in docs/"], ["Write docs"]),
        ("symbol:a.py:Cart.compute_total", ["compute_total() rounds"], ["recompute_total", "Cart"]),
        ("symbol:a.rs:Store::get", ["Store::get locks", "call get()", "`get`"], ["We get paid"]),
    ],
)  # fmt: skip
def test_a_text_is_about_an_anchor_only_if_it_names_it(anchor, about, not_about):
    assert [text for text in about + not_about if anchors.is_about(load(anchor), text)] == about


def test_a_dependency_is_not_called_broken_while_a_folder_cannot_be_listed(repo, monkeypatch):
    write(repo, "api/package.json", needs("jest"))
    write(repo, "web/package.json", needs("vite"))
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("/api/"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert (state(repo, "dep:jest"), state(repo, "dep:vite")) == ("unknown", "holds")


@pytest.mark.parametrize(
    ("dependency", "text", "named"),
    [
        ("k8s.io/utils/strings", "Use literal multiline strings in tests.", False),
        ("k8s.io/utils/strings", "We use strings for ids.", False),
        ("k8s.io/utils/strings", "Split with `strings.Cut`.", True),
        ("k8s.io/utils/strings", "Use the strings package.", True),
        ("github.com/acme/bubbles", "Show the chat bubbles first.", False),
        ("vitest", "We switched to vitest.", True),
        ("vitest", "All our new Vitest suites run alone.", True),
        ("date-fns", "Every date-fns call takes a zone.", True),
        ("jest", "We use ts-jest.", False),
    ],
)
def test_a_dependency_is_proposed_only_where_the_text_names_it(dependency, text, named):
    assert anchors.is_named(dependency, text) is named
