from datetime import UTC, datetime

import pytest

from recalld.agents.values import call_text, files_touched, holds_conversation, moment, text_of


@pytest.mark.parametrize(
    "value",
    ["2026-01-05T10:00:00Z", "2026-01-05T11:00:00+01:00", "2026-01-05 10:00", 1767607200,
     1767607200000, "1767607200000"],
)  # fmt: skip
def test_every_way_to_write_a_time_reads_the_same(value):
    assert moment(value) == datetime(2026, 1, 5, 10, tzinfo=UTC)


@pytest.mark.parametrize("value", [None, "", "soon", 0, True, 1e300, [], "0001-01-01T00:00+23:00"])
def test_what_is_no_plausible_time_reads_as_none(value):
    assert moment(value) is None


def test_no_block_vanishes_from_text():
    blocks = ["a", {"type": "text", "text": "b"}, {"type": "image"}, {"verse": "c"}]
    assert text_of(blocks) == 'a\nb\n[image]\n{"verse": "c"}'


def test_a_call_leads_with_its_command():
    arguments = '{"timeout": 5, "command": ["bash", "-lc", "ls -l"]}'
    assert call_text("shell", arguments) == "shell: ls -l\ntimeout: 5"


def test_a_patch_names_every_file_once():
    patch = "*** Begin Patch\n*** Update File: a b.py\n*** Move to: c.py\n*** Delete File: c.py\n"
    assert files_touched(patch) == ("a b.py", "c.py")


def test_ids_and_counts_are_not_conversation():
    assert holds_conversation({"item": {"content": [{"text": "hello"}]}})
    assert not holds_conversation({"messageId": "m1", "message": {"tokens": 3}, "text": " "})


def test_a_text_block_with_no_text_says_nothing_unless_it_holds_something_else():
    assert text_of([{"type": "text"}, {"type": "output_text", "text": None}]) == ""
    assert "kept" in text_of({"type": "text", "value": "kept"})
