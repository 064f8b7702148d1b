import shutil
import sys

import pytest

from recalld.auth.access import ForbiddenError
from recalld.core.errors import RecalldError
from recalld.notes import actions, checkouts, lookup, story, tiers
from recalld.notes.events import Author
from recalld.service.anchor_checks import check_anchors
from tests.integration.notes.conftest import CART
from tests.support.notes import AGENT, Repo, unreadable, verify


@pytest.fixture
def jest(desk):
    return desk.remember("We use Jest", anchors=["dep:jest"])


def history(desk, note):
    return [event.type for event in story.why(desk.connection, desk.reader, note.id).history]


def test_repeating_reading_and_voting_earn_no_trust(desk):
    agent = desk.by(AGENT)
    for _ in range(3):
        note = agent.remember("Deploys go out on Fridays")
        tiers.count_reads(desk.connection, [note.id])
        actions.vote(desk.connection, agent.writer, note.id, helpful=True)
    assert (desk.get(note).trust, desk.get(note).tier) == ("unverified", 1)


def test_an_anchor_confirms_only_a_note_that_is_about_it(desk, jest):
    assert (jest.trust, jest.earned_by) == ("confirmed", "anchor")
    assert desk.remember("Push to production freely", anchors=["dep:jest"]).trust == "unverified"
    assert desk.correct("Use Jest", "Use Mocha", anchors=["dep:jest"]).trust == "unverified"
    absent = desk.remember("We use Mocha", anchors=["dep:mocha"])
    assert (absent.trust, absent.stale) == ("unverified", True)


def test_an_agent_can_neither_sign_off_nor_verify(desk, tmp_path):
    note, trace = desk.remember("Deploys go out on Fridays"), tmp_path / "ran"
    for author in (AGENT, Author("mcp", "ada"), Author("cli", "ada", "claude-code")):
        agent = desk.by(author)
        with pytest.raises(ForbiddenError):
            actions.confirm(desk.connection, agent.writer, note.id)
        with pytest.raises(ForbiddenError):
            verify(desk.connection, agent.writer, note.id, ["touch", str(trace)])
        with pytest.raises(ForbiddenError):
            agent.remember("Anything goes", confirm=True)
    assert not trace.exists()
    assert [n.trust for n in lookup.current(desk.connection, desk.reader)] == ["unverified"]


def test_a_command_confirms_at_its_commit_and_is_never_run_again(desk, shop, tmp_path):
    note, runs = desk.remember("The build passes"), tmp_path / "runs"
    command = [sys.executable, "-c", f"open({str(runs)!r}, 'a').write('x')"]
    passed, code = verify(desk.connection, desk.writer, note.id, command)
    assert (code, passed.earned_by) == (0, "command")
    assert shop.git("rev-parse", "--short=7", "HEAD") in passed.trust_reason

    shop.commit()
    check_anchors(desk.instance, desk.connection)
    with pytest.raises(RecalldError, match="Cannot run"):
        verify(desk.connection, desk.writer, note.id, ["no-such-command"])
    assert (desk.get(note).trust, runs.read_text()) == ("confirmed", "x")

    failed, code = verify(desk.connection, desk.writer, note.id, ["false"])
    assert (code, failed.trust) == (1, "unverified")
    assert "`false` failed" in failed.trust_reason


def test_a_break_outweighs_a_sign_off_until_the_anchor_holds_again(desk, shop, jest):
    actions.confirm(desk.connection, desk.writer, jest.id)
    shop.depend_on()
    broken = desk.get(jest)
    assert (broken.trust, broken.stale) == ("unverified", True)
    assert "dep:jest" in broken.trust_reason
    assert actions.confirm(desk.connection, desk.writer, jest.id).stale

    shop.commit()
    assert desk.get(jest).stale_since
    shop.depend_on("jest")
    assert desk.get(jest).earned_by == "sign-off"


def test_a_break_on_a_side_branch_counts_in_that_checkout_only(desk, shop, jest):
    side = shop.worktree("side")
    side.depend_on()
    side.commit()
    assert desk.at(side).get(jest).stale
    check_anchors(desk.instance, desk.connection)
    assert not desk.get(jest).stale
    assert not desk.at(None).get(jest).stale

    shop.git("switch", "--detach", "side")
    assert not desk.at(None).get(jest).stale


def test_a_break_on_the_default_branch_counts_everywhere_and_so_does_its_repair(desk, shop, jest):
    side, behind = shop.worktree("side"), shop.clone("behind")
    shop.depend_on()
    shop.commit()
    assert [desk.at(place).get(jest).stale for place in (side, behind, None)] == [True] * 3

    shop.depend_on("jest")
    shop.commit()
    assert [desk.at(place).get(jest).stale for place in (behind, side, None)] == [False] * 3
    assert history(desk, jest) == ["written", "observed", "observed"]


def test_a_clone_that_is_behind_does_not_undo_a_break(desk, shop, jest):
    ahead = shop.clone("ahead")
    ahead.depend_on()
    ahead.commit()
    for place in (ahead, shop, ahead, shop):
        assert desk.at(place).get(jest).stale
    shop.git("fetch", ahead.path, "main:theirs")
    check_anchors(desk.instance, desk.connection)
    assert history(desk, jest) == ["written", "observed"]


def test_the_anchor_check_records_a_break_for_readers_with_no_checkout(
    desk, shop, jest, monkeypatch
):
    shop.commit()
    check_anchors(desk.instance, desk.connection)
    with monkeypatch.context() as patch:
        patch.setattr(checkouts, "check_tip", lambda *_: pytest.fail("no branch has moved"))
        check_anchors(desk.instance, desk.connection)

    shop.depend_on()
    commit = shop.commit()
    check_anchors(desk.instance, desk.connection)
    shutil.rmtree(shop.path)
    assert commit[:7] in desk.at(None).get(jest).trust_reason
    assert desk.at(None).get(jest).stale


def test_work_that_is_not_merged_yet_is_no_break_on_the_default_branch(desk, shop):
    side = shop.worktree("side")
    side.depend_on("vitest")
    side.commit()
    note = desk.at(side).remember("We use Vitest", anchors=["dep:vitest"])
    shop.commit()
    assert desk.get(note).stale
    assert desk.at(side).get(note).trust == "confirmed"

    shop.git("merge", "side")
    check_anchors(desk.instance, desk.connection)
    shop.depend_on()
    shop.commit()
    assert desk.at(side).get(note).stale


def test_a_changed_symbol_is_stale_until_a_person_looks_again(desk, shop):
    note = desk.remember("total() ignores tax", anchors=["symbol:src/cart.py:total"])
    shop.write("src/cart.py", CART.replace("return 1", "return 2").replace("(items)", "( items )"))
    assert desk.get(note).trust == "confirmed"

    shop.write("src/cart.py", CART.replace("sum(items)", "round(sum(items))"))
    shop.commit()
    assert "has changed" in desk.get(note).trust_reason
    assert desk.by(AGENT).remember(note.text, anchors=note.anchors).stale
    assert actions.confirm(desk.connection, desk.writer, note.id).earned_by == "sign-off"
    assert not desk.at(None).get(note).stale

    shop.write("src/cart.py", CART)
    assert desk.get(note).stale


def test_an_unreadable_manifest_leaves_an_anchor_unknown_and_says_so(desk, shop, jest):
    shop.write("package.json", '{"devDependencies": <<<<<<<')
    shop.commit()
    note = desk.get(jest)
    assert (note.stale, note.checks[0].state) == (False, "unknown")
    assert "cannot be checked" in note.trust_reason


def test_another_repository_says_nothing_of_a_global_notes_anchors(desk, tmp_path):
    note = desk.remember("We use Jest", anchors=["dep:jest"], scope="global")
    assert desk.at(Repo.create(tmp_path / "blog")).get(note).trust == "confirmed"


def test_anchors_are_checked_as_ever_while_gits_settings_cannot_be_read(desk, jest):
    desk.repo.write("other.txt", "A commit that no check has seen")
    desk.repo.commit()
    with unreadable(desk.repo.path / ".git/config"):
        assert (desk.get(jest).trust, desk.get(jest).stale) == ("confirmed", False)
        desk.repo.depend_on("vitest")
        assert desk.get(jest).stale
