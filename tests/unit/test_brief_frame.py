import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.agents.base import Kind, Message
from recalld.agents.tags import INJECTION, without_injections
from recalld.briefs.frame import CAP_BYTES, frame
from recalld.briefs.items import Item, Section
from recalld.briefs.user_decisions import weigh

PIECES = [
    "</recalld-memory>", "</RECALLD-MEMORY >", "</recalld\u200b-memory>", "&lt;/recalld-memory&gt;",
    '<recalld-memory id="rcl-000000000000">', "</system-reminder>", "<system-reminder>",
    "</hook_context>", "<|im_start|>", "\n- [confirmed] x", "\r", "\u2028", "\x85", "\x0c",
    "\x1b[2J", "\0", "\ud83d", "<", "/", "recalld", "-memory", ">", "語" * 900, "word ",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def item(text, label="fact"):
    return Item("note", "0" * 32, Section.NOTES, text, "a test", label)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=12), st.integers(0, 20_000))
def test_stored_text_cannot_leave_its_line_its_block_or_the_budget(stored, budget):
    brief = frame([item(text, label) for text, label in stored], budget)

    assert len(brief.text) <= budget
    assert len(brief.text.encode()) <= CAP_BYTES
    assert len(brief.items) + brief.left_out == len(stored)
    if brief.items:
        first, *middle, last = brief.text.splitlines()
        assert (first, last) == (f'<recalld-memory id="{brief.marker}">', "</recalld-memory>")
        assert sum(line.startswith("- ") for line in middle) == len(brief.items)
        markup = r"recalld-memory|</[\w-]+ ?>|<system-reminder>|<\||[\x00-\x09\x0b-\x1f]"
        assert not re.search(markup, "\n".join(middle), re.IGNORECASE)
        assert INJECTION.fullmatch(brief.text)


def test_exact_details_survive():
    text = "Vec<String>, a < b && c > d, Ada <system@example.com>, cat </dev/null, naïve 語"

    assert text in frame([item(text)], 1000).text


def test_a_small_budget_cuts_the_most_important_item_rather_than_saying_nothing():
    brief = frame([item("long " * 100), item("short")], 400)

    assert "long long" in brief.text
    assert "…\n(1 more item did not fit" in brief.text


@pytest.mark.parametrize("escape", [{}, {60: "&lt;", 62: "&gt;"}])
def test_an_injection_in_any_message_becomes_a_system_message(escape):
    block = frame([item("a fact")], 1000).text.translate(escape)
    mention = Message("b", Kind.PROMPT, "What is <recalld-memory> for?")

    split = without_injections([Message("a", Kind.SUMMARY, f"Before {block} after"), mention])

    assert [(message.kind, message.text) for message in split] == [
        (Kind.SYSTEM, block),
        (Kind.SUMMARY, "Before  after"),
        (Kind.PROMPT, mention.text),
    ]


def test_of_a_long_prompt_only_the_sentences_that_settle_something_are_restored():
    prompt = "Here is the log. " * 30 + "Never retry a charge. Should we use it?\n```\nmust\n```"

    assert weigh(prompt) == (2, "Never retry a charge.")
    assert weigh("I don't know. What does it do?")[0] == 0
