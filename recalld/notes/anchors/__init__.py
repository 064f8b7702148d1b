"""Anchors tie a note to a dependency, a file or a symbol. They read, and run nothing."""

from recalld.memory.anchors.anchor import Anchor, load, parse, top
from recalld.memory.anchors.checking import (
    Check,
    all_dependencies,
    check,
    check_all,
    check_default_branch,
)
from recalld.memory.anchors.manifests import dependencies, is_manifest
from recalld.memory.anchors.mentions import is_about
from recalld.memory.anchors.outline import symbols
from recalld.memory.anchors.references import Position, position

__all__ = [
    "Anchor",
    "Check",
    "Position",
    "all_dependencies",
    "check",
    "check_all",
    "check_default_branch",
    "dependencies",
    "is_about",
    "is_manifest",
    "load",
    "parse",
    "position",
    "symbols",
    "top",
]
