"""Before 3.11.5, as on Debian 12, `(?:...)*+` keeps the part of a repetition that failed.

`(?>...)*+` means the same, and is right on every Python.
"""

import re
from importlib import import_module
from pathlib import Path
from re import _constants, _parser

ROOT = Path(__file__).parents[2]
_WRITTEN = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")


def repeated_groups(node):
    """The opcode of each group that is repeated possessively."""
    if isinstance(node, tuple) and node[0] is _constants.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) > 1 or body[0][0].name not in ("LITERAL", "NOT_LITERAL", "IN", "ANY"):
            yield body[0][0].name if len(body) == 1 else "SEQUENCE"
    if isinstance(node, tuple | list | _parser.SubPattern):
        for part in node:
            yield from repeated_groups(part)


def test_a_group_that_is_repeated_possessively_is_atomic():
    found = {}
    for folder in ("recalld", "daemon", "producers", "consumers"):
        for path in (ROOT / folder).rglob("*.py"):
            if _WRITTEN.search(path.read_text()):
                parts = path.relative_to(ROOT).with_suffix("").parts
                name = "recalld." + ".".join(parts).removeprefix("recalld.")
                found[name] = {
                    kind
                    for value in vars(import_module(name)).values()
                    if isinstance(value, re.Pattern)
                    for kind in repeated_groups(_parser.parse(value.pattern, value.flags))
                }
    assert "recalld.core.decoder" in found
    assert {name: kinds for name, kinds in found.items() if kinds != {"ATOMIC_GROUP"}} == {}
