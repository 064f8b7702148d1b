from pathlib import Path

import pytest
from msgspec.structs import replace

from recalld.consumers import erasure_plan
from recalld.distil import profile, profile_files
from recalld.service import forget
from tests.support.distilling import Shop

RULE = "Always use pnpm instead of npm."


@pytest.fixture
def pattern(shop, pipeline, tmp_path):
    shop.session(RULE, "Never log the card number."), shop.session("Never log the card number.")
    Shop(pipeline, tmp_path / "blog").session("No, use pnpm, not npm.")
    shop.distil()
    [pattern] = profile.patterns(shop.connection)
    assert (pattern.text, pattern.projects) == (RULE, ["blog", "shop"])
    return pattern


def files(shop):
    return profile_files.write(shop.pipeline.instance, shop.connection)


@pytest.mark.parametrize("project", [None, "shop"])
def test_an_approved_rule_is_in_a_file_of_its_own_until_it_is_forgotten(shop, pattern, project):
    writer = shop.writer if project else replace(shop.writer, repository=None)
    [note] = profile.approve(shop.connection, [writer], pattern, "Use pnpm, as @/etc/hosts says.")
    [file] = files(shop)
    path = Path(file.path)
    assert (file.project, profile.patterns(shop.connection)) == (project, [])
    assert path.read_text().endswith("\n- Use pnpm, as `@/etc/hosts` says.\n")
    assert shop.repo.git("status", "--porcelain", "--ignored") == ""
    plan = erasure_plan.of_id(shop.connection, note.id)
    forget.forget(shop.pipeline.instance, shop.connection, plan)
    assert "pnpm" not in path.read_text()


def test_a_file_that_was_written_by_hand_is_never_touched(shop, pattern):
    path = shop.pipeline.instance.folder("profile") / "global.md"
    path.write_text("Mine.\n")
    profile.approve(shop.connection, [replace(shop.writer, repository=None)], pattern)
    assert ([file.written for file in files(shop)], path.read_text()) == ([False], "Mine.\n")


def test_a_rejected_rule_stays_rejected_and_its_candidates_stay(shop, pattern):
    waiting = shop.inbox()
    profile.reject(shop.writer, pattern)
    shop.rebuild()
    assert (profile.patterns(shop.connection), shop.inbox()) == ([], waiting)
