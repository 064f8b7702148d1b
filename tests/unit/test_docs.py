import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support import command_reference

ROOT = Path(__file__).parents[2]
PARSER = MarkdownIt("commonmark").enable("table")


@cache
def anchors(page):
    """As GitHub makes them: a repeated heading gets a number."""
    tokens, found = PARSER.parse(page.read_text()), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            names = [slug, *(f"{slug}-{number}" for number in range(1, len(found) + 1))]
            found.add(next(name for name in names if name not in found))
    return found


def broken_links(page):
    inline = [child for token in PARSER.parse(page.read_text()) for child in token.children or ()]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        address = urlsplit(link)
        target = page.parent / unquote(address.path) if address.path else page
        if address.scheme:
            continue
        if not target.exists() or (address.fragment and address.fragment not in anchors(target)):
            yield link


def test_every_link_of_the_docs_leads_to_a_file_and_a_heading_that_exist():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")]
    assert ROOT / "docs" / "architecture.md" in pages
    assert [f"{page.name}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_link_to_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "a.md").write_text("# Use `sync`, then\n## Twice\n## Twice\n")
    (page := tmp_path / "b.md").write_text(
        "[1](a.md#use-sync-then) [2](a.md#twice-1) [3](a.md#gone) ![4](c.png) [5](#nowhere)"
        " [6](https://example.com/x.md) `[7](code.md)`"
    )
    assert list(broken_links(page)) == ["a.md#gone", "c.png", "#nowhere"]


def test_the_command_reference_is_what_the_commands_print():
    is_current = command_reference.PAGE.read_text() == command_reference.page()
    assert is_current, f"docs/commands.md is stale. Run `{command_reference.REGENERATE}`."


def test_no_help_shows_a_type_or_a_range():
    assert not re.findall(
        r"<(?:bool|int|str|float|path|list)[^>]*>|x[<>]=", command_reference.page()
    )
