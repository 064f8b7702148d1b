"""`blame`, on a real repository and the sessions that worked in it."""

import shlex
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from recalld.auth.access import Access
from recalld.core.errors import RecalldError
from recalld.service.blame import blame
from recalld.service.context import Caller, Context, Services
from tests.support.working import Workshop

BY_HAND = "import decimal\nTAX_RATE = decimal.Decimal('0.19')\n"
TOTAL = """def total(cart, currency):
    rounded = [round_half_even(line.net * TAX_RATE, currency) for line in cart]
    pass
    return sum(rounded) - best_discount(cart, 'spring')
"""
CACHE = "_totals = WeakKeyDictionary()\ncached_total = memoize(total, _totals)\nwarm_up(_totals)\n"
REASON = "`round_half_even` runs for each line, because the tax office rounds that way."


@pytest.fixture
def shop(home):
    shop = Workshop(home, home / "shop")
    shop.replace("cart.py", "", BY_HAND)
    shop.by_hand = shop.commit()
    rounding = shop.session("rounding", "Invoices are a cent off, find out why and mend it")
    rounding.edit("cart.py", "", TOTAL).edit("notes.md", "", "The invoices have been checked.\n")
    rounding.say(f"I have updated the notes for the accountants. {REASON}")
    rounding.ask("thanks").say("You are welcome. The release can go out on Friday as planned.")
    return shop


@pytest.fixture
def ask(pipeline, connection, shop):
    def ask(target, folder=shop.top, project=None, access=None, token=None):
        pipeline.tail()
        pipeline.consume()
        pool = SimpleNamespace(connection=lambda: nullcontext(connection))
        services, caller = Services(pipeline.instance, pool, None), Caller(token, folder=folder)
        return blame(Context(services, access or Access(), caller), target, project)

    return ask


def sessions(found):
    return [episode.session_id for episode in found.episodes]


def test_a_line_gets_its_session_and_the_words_that_are_about_it(ask, shop):
    [episode] = ask("cart.py:4").episodes
    assert (episode.session_id, episode.conclusion) == ("rounding", REASON)
    assert episode.evidence == ("its edits wrote line 4", "not committed yet")
    assert shlex.split(episode.show)[:4] == ["recalld", "show", "rounding", "--around"]
    assert sessions(ask("cart.py:5")) == ["rounding"], "a short line goes with its neighbours"
    assert sessions(ask("cart.py:1-3")) == ["rounding"]
    assert not ask("cart.py:2").episodes and not ask(shop.by_hand).episodes


def test_a_squash_a_rename_and_a_formatter_change_nothing(ask, shop):
    shop.git("switch", "-qc", "work")
    shop.commit()
    shop.git("switch", "-q", "main")
    shop.tick(days=20)
    shop.git("merge", "-q", "--squash", "work")
    squashed = shop.commit("Round totals (#12)")
    shop.git("mv", "cart.py", "basket.py")
    assert sessions(ask("basket.py:4")) == ["rounding"]
    renamed = shop.commit()
    shop.replace("basket.py", " for line in cart]", "\n        for line in cart\n    ]")
    for target in squashed[:8], "basket.py:3", "basket.py:4", "basket.py:5", "basket.py":
        assert sessions(ask(target)) == ["rounding"], target
    assert not ask(renamed).episodes


def test_a_later_session_gets_only_the_lines_that_it_changed(ask, shop):
    shop.commit()
    later = shop.session("autumn", "The spring discount has ended, so use the autumn one")
    later.use("Write", {"file_path": f"{shop.top}/cart.py", "content": BY_HAND + TOTAL})
    later.edit("cart.py", "best_discount(cart, 'spring')", "best_discount(cart, 'autumn')")
    commit = shop.commit()
    expected = {"cart.py:2": [], "cart.py:4": ["rounding"], "cart.py:6": ["autumn"]}
    assert {target: sessions(ask(target)) for target in expected} == expected
    assert sessions(ask(commit)) == ["autumn"]


def test_a_commit_that_only_removes_lines_is_found_and_a_bots_is_not(ask, shop):
    pin = "requests-oauthlib==2.0.1\n"
    shop.session("trial", "Try a newer library").edit("pins", "", pin).edit("cart.py", BY_HAND, "")
    shop.replace("pins", pin, "")
    shop.git("add", "cart.py")
    shop.commit()
    shop.replace("pins", "", pin)
    bump = shop.commit("Bump", author="dependabot[bot]")
    assert not ask(bump).episodes and not ask("pins:1").episodes
    shop.session("tidy", "Delete the notes").edit("notes.md", "The invoices have been checked.", "")
    assert sessions(ask(shop.commit())) == ["tidy"]


def test_a_file_lists_what_was_tried_there_and_dropped(ask, shop):
    shop.commit()
    shop.session("cache", "Cache the totals").edit("cart.py", "", CACHE)
    shop.session("new-file", "Cache them elsewhere").edit("new.py", "", CACHE.upper())
    shop.git("checkout", "cart.py")
    (shop.top / "new.py").unlink()
    undone = shop.session("undone", "Speed it up").edit("cart.py", "", CACHE.replace("_t", "_T"))
    undone.edit("cart.py", CACHE.replace("_t", "_T"), "").say(
        "I reverted it, as prices went stale."
    )
    found = ask("cart.py").episodes
    assert [(e.session_id, e.dropped, e.fate) for e in found] == [
        ("rounding", False, "standing"),
        ("undone", True, "never_committed"),
        ("cache", True, "never_committed"),
    ]
    assert found[1].conclusion == "I reverted it, as prices went stale."
    assert sessions(ask("new.py")) == ["new-file"]


def test_a_token_reads_only_the_checkouts_of_its_projects(ask, shop):
    assert sessions(ask("cart.py:4", None, "shop", token="t")) == ["rounding"]
    with pytest.raises(RecalldError, match="no project"):
        ask("cart.py:4", None, "shop", Access(projects=frozenset({"path:/other"})), "t")


def test_bad_targets_are_refused_by_name(ask, shop, home):
    (shop.top / "logo.png").write_bytes(b"\x89PNG\0")
    (shop.top / "link").symlink_to(home)
    for target, words in {
        "../elsewhere.py:1": "outside the repository",
        "link/x": "outside the repository",
        ".git/config": "outside the repository",
        "logo.png": "binary",
        "cart.py:7": "has 6 lines",
        "cart.py:0": "count from 1",
        "cart.py:4-2": "count from 1",
        "0123abcd": "neither a file nor a commit",
        "--all": "neither a file nor a commit",
        "@{u}": "neither a file nor a commit",
        ".": "is a folder",
        "x" * 2000: "Give a PATH",
    }.items():
        with pytest.raises(RecalldError, match=words):
            ask(target)
    with pytest.raises(RecalldError, match="needs a git checkout"):
        ask("cart.py", home / "gone")


def test_a_shallow_clone_says_what_it_cannot_know(ask, shop):
    head = shop.commit()
    (shop.top / ".git" / "shallow").write_text(f"{head}\n")
    found = ask("cart.py:4")
    assert sessions(found) == ["rounding"] and "shallow" in found.notices[0]
    with pytest.raises(RecalldError, match="unshallow"):
        ask(head)


def test_a_commit_is_traced_to_the_script_that_wrote_it_and_not_to_its_readers(ask, shop):
    shop.commit()
    script = f"python - <<END\nopen('cart.py', 'a').write('''{CACHE}{CACHE.upper()}''')\nEND"
    shop.session("script", "Cache the totals").run(script)
    shop.replace("cart.py", "", CACHE + CACHE.upper())
    assert sessions(ask(shop.commit())) == ["script"]
    reader = shop.session("reader", "What is new?")
    shop.replace("cart.py", "", "FREE_SHIPPING_FROM = decimal.Decimal(50)\n")
    commit = shop.commit(subject := "Ship for free from fifty euros")
    reader.run("git log -1", f"{commit} {subject}").say(subject)
    assert not ask(commit).episodes
