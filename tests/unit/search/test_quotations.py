import pytest

from recalld.search.quotations import Paste

COMMIT = """Keep the cache out of the worktree

It made `git status` end with "fatal: unable to
read <sha>", and on Windows with: cannot lock ref 'main' (src/refs.c:12)."""


def quotes(pasted):
    paste = Paste(pasted)
    return paste.quoted_by(COMMIT, dict.fromkeys(paste.pairs, 1)) > 0


@pytest.mark.parametrize(
    "pasted",
    [
        "fatal: unable to read 9f3c1ab77e0d4c2b8a1f5e6d7c8b9a0f1e2d3c4b",
        "any idea?\n2026-03-02T10:22:01Z \x1b[31mfatal\x1b[0m: unable to read 4b825dc (/srv/a.c:7)",
        'error: cannot lock ref "refs/heads/topic"',
        "".join(f"compiling {word}{n} now\n" for n in range(9000) for word in "ab")
        + "fatal: unable to read 4b825dc",
    ],
    ids=["hash", "time, colour and path", "another name", "end of a long log"],
)
def test_an_error_is_quoted_whatever_varies_in_it(pasted):
    assert quotes(pasted)


@pytest.mark.parametrize(
    "pasted",
    ["$ git status\nnothing to commit", "fatal: unable to write 4b825dc", "read the fatal cache"],
)
def test_shared_words_are_no_quotation(pasted):
    assert not quotes(pasted)
