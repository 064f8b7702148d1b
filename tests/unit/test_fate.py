import os
import subprocess
import time
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from recalld.core.git.checkout import find_checkout
from recalld.episodes.fate import EpisodeEdits, Fate, cache_key, fate
from tests.support.episodes import START, Session

BEFORE = "import decimal\n\nTAX_RATE = decimal.Decimal('0.19')\n"
WORK = """def total(cart, currency):
    rounded = [round_half_even(line.net * TAX_RATE, currency) for line in cart]
    log.info('rounded every line', count=len(rounded))
    discount = best_discount(cart, 'spring')
    return sum(rounded) - discount
"""
REFORMATTED = """def total(
\tcart,
\tcurrency,
):
\trounded = [
\t\tround_half_even(line.net*TAX_RATE, currency)
\t\tfor line in cart
\t]
\tlog.info("rounded every line", count=len(rounded))
\tdiscount = best_discount(
\t\tcart, "spring"
\t)
\treturn sum(rounded)-discount
""".replace("\n", "\r\n")


def edited(old, new, path="cart.py"):
    return Session("/Users/other/shop").ask("x").edit(path, old, new).only()


def as_work(episode, **changes):
    return replace(msgspec.convert(episode, EpisodeEdits, from_attributes=True), **changes)


EPISODE = as_work(edited("", WORK))


class Repository:
    def __init__(self, top):
        self.top = top

    def git(self, *arguments, days=1):
        date = (START + timedelta(days=days)).isoformat()
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        environment = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=self.top, env=environment, check=True, capture_output=True)

    def write(self, text, path="cart.py"):
        (self.top / path).write_text(text)

    def commit(self, text, path="cart.py", days=1, subject="Change"):
        self.write(text, path)
        self.git("add", "-A")
        self.git("commit", "-m", subject, days=days)

    def verdict(self, episode=EPISODE, seconds=60):
        return fate(as_work(episode), find_checkout(self.top), time.monotonic() + seconds)

    def fate(self, episode=EPISODE):
        verdict = self.verdict(episode)
        assert verdict.settled, verdict
        return verdict.fate


@pytest.fixture
def shop(tmp_path):
    repository = Repository(tmp_path / "shop")
    repository.top.mkdir()
    repository.git("init", "-b", "main")
    repository.commit(BEFORE, days=-3)
    return repository


def test_work_is_followed_from_dropped_to_standing_changed_and_gone(shop):
    assert shop.fate() == Fate.NEVER_COMMITTED
    shop.write(BEFORE + WORK)
    assert shop.fate() == Fate.STANDING
    shop.commit(BEFORE + WORK)
    shop.commit(BEFORE + "".join(WORK.splitlines(keepends=True)[:2]))
    assert shop.fate() == Fate.CHANGED
    assert shop.verdict().reason == "the checkout has 2 of its 5 lines"
    shop.commit(BEFORE)
    assert shop.fate() == Fate.GONE


def test_work_stands_after_reformatting(shop):
    shop.commit(REFORMATTED)
    assert shop.verdict().reason == "the checkout has 5 of its 5 lines"


def test_work_stands_after_a_split_and_a_rename(shop):
    shop.commit(BEFORE + WORK)
    shop.write(BEFORE)
    shop.commit(WORK, "totals.py", days=30)
    shop.git("mv", "totals.py", "süms and more.py")
    shop.git("commit", "-m", "Rename", days=40)
    assert shop.fate() == Fate.STANDING


def test_work_stands_in_a_file_that_was_renamed_before_any_commit(shop):
    shop.write(WORK, "totals.py")
    assert shop.fate(edited("", WORK, "draft.py")) == Fate.STANDING
    shop.commit(WORK, "totals.py")
    assert shop.fate(edited("", WORK, "draft.py")) == Fate.STANDING


def test_work_on_a_branch_is_not_called_dropped_and_stands_once_rebased_and_squashed(shop):
    shop.git("switch", "-c", "tax")
    shop.commit(BEFORE + WORK)
    shop.git("switch", "main")
    shop.commit("Shop", "README.md")
    assert (shop.fate(), "on tax" in shop.verdict().reason) == (Fate.UNKNOWN, True)
    shop.git("rebase", "main", "tax")
    shop.git("switch", "main")
    shop.git("merge", "--squash", "tax")
    shop.git("commit", "-m", "Squashed", days=2)
    assert shop.fate() == Fate.STANDING
    shop.git("revert", "--no-edit", "HEAD", days=3)
    assert shop.fate() == Fate.GONE


def test_a_commit_that_was_reset_away_is_gone(shop):
    shop.commit(BEFORE + WORK)
    shop.git("reset", "--hard", "HEAD~")
    assert shop.fate() == Fate.GONE


def test_each_worktree_answers_for_itself(shop, tmp_path):
    other = Repository(tmp_path / "other")
    shop.git("worktree", "add", other.top)
    other.write(BEFORE + WORK)
    assert (other.fate(), shop.fate()) == (Fate.STANDING, Fate.UNKNOWN)
    other.commit(BEFORE + WORK)
    other.commit(BEFORE)
    assert other.fate() == Fate.GONE


def test_a_shallow_clone_cannot_say_that_work_was_never_committed(shop, tmp_path):
    shop.commit(BEFORE + WORK)
    shop.commit(BEFORE)
    shop.git("clone", "--depth=1", shop.top.as_uri(), tmp_path / "shallow")
    assert Repository(tmp_path / "shallow").fate() == Fate.UNKNOWN


def test_lines_that_were_there_before_do_not_make_work_stand(shop):
    assert shop.fate(edited("", BEFORE + "ROUND_PER_LINE = True\n")) == Fate.NEVER_COMMITTED


def test_a_changed_part_of_a_line_is_found_but_not_in_the_line_that_it_replaced(shop):
    part = edited("Decimal('0.19')", "Decimal('0.21')")
    shortened = edited("TAX_RATE = decimal.Decimal('0.19')", "TAX_RATE = decimal")
    assert shop.fate(part) == shop.fate(shortened) == Fate.NEVER_COMMITTED
    shop.commit(BEFORE.replace("0.19", "0.21"))
    assert shop.fate(part) == Fate.STANDING


def test_a_removal_stands_while_the_lines_stay_away(shop):
    removal = edited("import decimal\n", "")
    assert shop.fate(removal) == Fate.NEVER_COMMITTED
    shop.commit("TAX_RATE = 0\n")
    assert shop.fate(removal) == Fate.STANDING
    shop.commit(BEFORE)
    assert shop.fate(removal) == Fate.GONE


def test_work_that_was_wholly_taken_back_was_dropped(shop):
    session = Session().ask("x").edit("cart.py", "", WORK).edit("cart.py", WORK, "")
    assert shop.fate(session.only()) == Fate.NEVER_COMMITTED


def test_a_link_out_of_the_checkout_is_not_read(shop, tmp_path):
    (tmp_path / "outside.py").write_text(WORK)
    (shop.top / "link.py").symlink_to(tmp_path / "outside.py")
    assert shop.fate(edited("", WORK, "link.py")) == Fate.NEVER_COMMITTED


def test_a_repository_with_no_commit_is_read(tmp_path):
    empty = Repository(tmp_path)
    empty.git("init")
    assert empty.fate() == Fate.NEVER_COMMITTED


def test_without_edits_checkout_or_time_it_says_so(shop):
    assert fate(Session().ask("x").only(), None, 0).fate == Fate.NO_EDITS
    assert fate(EPISODE, None, 0).fate == Fate.UNKNOWN
    late = shop.verdict(seconds=0)
    assert (late.fate, late.settled) == (Fate.UNKNOWN, False)


def test_the_cache_key_changes_with_head_and_with_the_episodes_files_alone(shop):
    checkout = find_checkout(shop.top)
    key = cache_key(EPISODE, checkout, "a")
    shop.write("other", "README.md")
    assert cache_key(EPISODE, checkout, "a") == key != cache_key(EPISODE, checkout, "b")
    shop.write(WORK)
    assert cache_key(EPISODE, checkout, "a") != key


def test_a_plan_that_was_thrown_away_does_not_outweigh_the_code(shop):
    plan = "".join(f"Step {number}: something to be done\n" for number in range(200))
    session = Session().ask("x").edit("plan.md", "", plan).edit("new.py", "", WORK)
    (shop.top / "new.py").write_text(WORK)
    assert shop.fate(session.only()) == Fate.STANDING
    assert shop.fate(edited("", plan, "plan.md")) == Fate.NEVER_COMMITTED


@pytest.mark.parametrize("printed", ["a hash that a rebase replaced", "the hash"])
def test_an_episode_whose_subagent_wrote_the_code_is_judged_by_its_commit(shop, printed):
    shop.commit(BEFORE + WORK, days=0, subject="Round each line")
    name = (shop.top / ".git/refs/heads/main").read_text()[:7] if printed == "the hash" else "0" * 7
    session = Session().ask("x").edit("plan.md", "", "First write the test, and then the code.")
    episode = session.run("git commit -m x", f"[main {name}] Round each line").only()
    assert shop.fate(episode) == Fate.STANDING
    shop.commit(BEFORE)
    assert shop.fate(episode) == Fate.GONE


def test_a_large_removal_stands_though_the_line_that_it_added_is_gone(shop):
    old = "".join(f"LEGACY_RATE_{number} = read_rate({number})\n" for number in range(20))
    shop.commit(BEFORE + old, days=-2)
    removal = edited(old, "LEGACY_RATES = None\n")
    assert shop.fate(removal) == Fate.NEVER_COMMITTED
    shop.commit(BEFORE)
    assert shop.fate(removal) == Fate.STANDING


def test_a_clone_cannot_judge_work_from_elsewhere_that_it_has_not_caught_up_with(shop, tmp_path):
    there = as_work(EPISODE, folder="/Users/other/shop", branch="main")
    on_a_branch = as_work(there, branch="never-fetched")
    assert shop.fate(as_work(there, folder=str(shop.top / "src"))) == Fate.NEVER_COMMITTED
    assert shop.fate(there) == Fate.UNKNOWN
    shop.git("clone", shop.top, tmp_path / "later")
    later = Repository(tmp_path / "later")
    assert later.fate(as_work(there, folder=str(later.top))) == Fate.UNKNOWN
    shop.commit("Shop", "README.md")
    assert (shop.fate(there), shop.fate(on_a_branch)) == (Fate.NEVER_COMMITTED, Fate.UNKNOWN)
    shop.commit("A shop", "README.md", days=8)
    assert shop.fate(on_a_branch) == Fate.NEVER_COMMITTED


def test_a_very_short_edit_is_judged_unless_the_file_had_that_text_before(shop):
    short = edited("0.19", "0.21")
    assert shop.fate(short) == Fate.NEVER_COMMITTED
    shop.commit(BEFORE.replace("0.19", "0.21"))
    assert shop.fate(short) == Fate.STANDING
    shop.commit(BEFORE)
    assert shop.fate(short) == Fate.GONE
    assert shop.fate(edited("math", "decimal")) == Fate.UNKNOWN
