from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.core.events import Repository
from recalld.core.settings import Capture
from recalld.producers.exclusion import Exclusion

HOME = Path("/people/zoë")
FOLDER = "/people/zoë/clients/[acme]/checkout"
API = Repository("remote:example.com/acme/api", "api", FOLDER)


def rules(exclude=(), allow=(), home=HOME):
    return Exclusion(Capture(exclude=tuple(exclude), allow=tuple(allow)), home)


@pytest.mark.parametrize(
    "entry",
    [
        *("api", "API", "a*", "checkout", "acme/api", "example.com/acme", API.identity),
        *("git@example.com:acme/api.git", "https://example.com/acme/*", "example.com/*/api"),
        *("~", "~/clients/", "~/clients/**", "~/*/*/checkout", "**/clients/**", "*/clients/*"),
        *("$HOME/clients", "/people/zoe\u0308", FOLDER, f"path:{FOLDER}", "clients/[acme]"),
    ],
)
def test_an_entry_covers_the_project_its_subfolders_and_its_worktrees(entry):
    for folder in (FOLDER, f"{FOLDER}/src", "/elsewhere/worktree"):
        assert rules(exclude=[entry]).excludes(folder, API)
        assert not rules(allow=[entry]).excludes(folder, API)


@pytest.mark.parametrize(
    "entry",
    ["ap", "web", "", "~/client", "~/*/checkout", "/clients", "example.com/acme/ap", "x.org/acme"],
)
def test_a_near_miss_covers_nothing(entry):
    assert not rules(exclude=[entry]).excludes(FOLDER, API)
    assert rules(allow=[entry]).excludes(FOLDER, API)


def test_a_bare_name_means_a_project_and_not_any_folder():
    assert not rules(exclude=["clients"]).excludes(FOLDER, API)
    assert rules(allow=["clients"]).excludes(FOLDER, API)


def test_an_unknown_place_is_excluded_only_by_an_allow_list():
    assert not rules(exclude=["**"]).excludes(None, None)
    assert rules(allow=["**"]).excludes(None, None)


def test_links_are_followed_in_rules_and_in_folders(home):
    (home / "real/a").mkdir(parents=True)
    (home / "open").mkdir()
    (home / "open/link").symlink_to(home / "real")
    assert rules(exclude=["~/open/link/*"], home=home).excludes(f"{home}/real/a", None)
    assert rules(exclude=["~/real"], home=home).excludes(f"{home}/open/link/a", None)
    assert rules(allow=["~/open"], home=home).excludes(f"{home}/open/link/a", None)


def test_observer_sessions_are_excluded_whatever_the_rules():
    observer = f"{HOME}/.claude-mem/observer-sessions"
    assert rules().excludes(observer, None)
    assert rules(allow=["~"]).excludes(observer, None)
    assert not rules().excludes(FOLDER, API)
    assert [rules().active, rules(["a"]).active, rules(allow=["a"]).active] == [False, True, True]


names = st.lists(
    st.text("ab[] é", min_size=1, max_size=3).filter(str.strip), min_size=1, max_size=4
)


@given(names, names)
def test_exclude_wins_everywhere_below_a_folder(above, below):
    folder = "/".join(["", *above, "x"])
    inside = "/".join([folder, *below])
    assert rules(exclude=[folder], allow=[inside]).excludes(inside, None)
    assert not rules(exclude=[folder]).excludes(folder + "y", None)
