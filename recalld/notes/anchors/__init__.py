"""Anchors tie a note to a dependency, a file or a symbol. They read, and run nothing."""

from recalld.notes.anchors.anchor import Anchor, load, parse, top
from recalld.notes.anchors.checks import (
    Check,
    all_dependencies,
    check,
    check_all,
    check_default_branch,
)
from recalld.notes.anchors.manifests import dependencies, is_manifest
from recalld.notes.anchors.mentions import is_about, is_named
from recalld.notes.anchors.nearest import nearest
from recalld.notes.anchors.outline import has_changed_much, symbols
from recalld.notes.anchors.references import Position, position

__all__ = [
    "Anchor",
    "Check",
    "Position",
    "all_dependencies",
    "check",
    "check_all",
    "check_default_branch",
    "dependencies",
    "has_changed_much",
    "is_about",
    "is_manifest",
    "is_named",
    "load",
    "nearest",
    "parse",
    "position",
    "symbols",
    "top",
]
