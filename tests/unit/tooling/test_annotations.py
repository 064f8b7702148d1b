"""Python 3.14 reads a class's annotations late, when its fields already hide outer names."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def hidden(source):
    for owner in ast.walk(ast.parse(source)):
        if isinstance(owner, ast.ClassDef):
            fields = [field for field in owner.body if isinstance(field, ast.AnnAssign)]
            used = (node for field in fields for node in ast.walk(field.annotation))
            names = {node.id for node in used if isinstance(node, ast.Name)}
            yield from names & {field.target.id for field in fields}


def test_no_field_hides_a_name_that_an_annotation_needs():
    assert list(hidden("class A:\n    notes: list[notes.Note]")) == ["notes"]
    found = {
        f"{path.relative_to(ROOT)}: {name}"
        for folder in ("recalld", "daemon", "producers", "consumers")
        for path in (ROOT / folder).rglob("*.py")
        for name in hidden(path.read_text("utf-8"))
    }
    assert found == set()
