"""A piece of code without its formatting: its tokens, nested as the syntax nests them.

The nesting carries precedence and Python's blocks, so parentheses and indentation can go.
Node types stay out of a shape, so that a grammar may rename them without changing it.
"""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING

from recalld.notes.anchors.definitions import text

if TYPE_CHECKING:
    from tree_sitter import Node

Shape = str | tuple["Shape", ...]

_NOTHING: Shape = ()
_CLOSERS = (")", "]", "}", ">")
_WRAPPERS = {
    "parenthesized_expression", "parenthesized_type", "with_clause", "import_from_statement",
}  # fmt: skip
_PYTHON_TUPLES = {"tuple", "expression_list", "pattern_list", "tuple_pattern"}
_SINGLE_NEEDS_COMMA = {"tuple_expression", "tuple_type", "tuple_pattern"}
_COMMAS_OPTIONAL = {"interface_body", "object_type", "match_arm"}
_NUMBERS = {
    "integer", "float", "number", "int_literal", "float_literal", "integer_literal",
}  # fmt: skip
_JUMPS = {"return_expression", "break_expression", "continue_expression"}
_ESCAPE = re.compile(r"""\\(['"])|(\\.)""", re.DOTALL)


def shape(node: Node, language: str) -> Shape:
    special = _SPECIAL[language](node)
    if special is not None:
        return special
    if not node.child_count:
        return _number(text(node)) if node.type in _NUMBERS else text(node)
    parts = _parts(node, language)
    if node.type in _WRAPPERS:
        parts = [part for part in parts if part not in ("(", ")")]
    return _nested(_without_optional_commas(node, parts))


def _nested(parts: list[Shape]) -> Shape:
    return parts[0] if len(parts) == 1 else tuple(parts)


def _code(node: Node) -> list[Node]:
    """The named children that are not comments."""
    return [child for child in node.named_children if not child.is_extra]


def _parts(node: Node, language: str) -> list[Shape]:
    """The shapes of the children, and any text between them that the grammar gives no node."""
    source, start = node.text or b"", node.start_byte
    keeps_semicolons = language == "rust" or node.type in ("for_clause", "for_statement")
    parts: list[Shape] = []
    end = 0
    for child in node.children:
        parts += source[end : child.start_byte - start].decode().replace("\\\n", "").split()
        end = child.end_byte - start
        if child.type == "empty_statement":
            parts += [";"] if node.type == "for_statement" else []
        elif child.is_extra or (child.type == ";" and not keeps_semicolons):
            continue
        elif child.is_named or text(child).strip():
            parts.append(shape(child, language))
    parts += source[end:].decode().split()
    return [part for part in parts if part != _NOTHING]


def _without_optional_commas(node: Node, parts: list[Shape]) -> list[Shape]:
    if node.type in _COMMAS_OPTIONAL:
        return [part for part in parts if part != ","]
    if parts.count(",") == 1 and (node.type in _SINGLE_NEEDS_COMMA or node.type == "subscript"):
        return parts
    last = len(parts) - (2 if parts and parts[-1] in _CLOSERS else 1)
    if last > 0 and parts[last] == ",":
        del parts[last]
    return parts


def _number(digits: str) -> str:
    """Formatters change a number's case, and the zeros around its point."""
    digits = digits.lower().replace("e+", "e")
    found = re.fullmatch(r"(\d*)\.(\d*)(e-?\d+)?", digits)
    return f"{found[1] or 0}.{found[2].rstrip('0')}{found[3] or ''}" if found else digits


def _unquoted(content: str) -> str:
    """Which quotes need a backslash depends on the quotes around them."""
    return _ESCAPE.sub(lambda found: found[1] or found[2], content)


def _python(node: Node) -> Shape | None:
    kind = node.type
    if kind in ("string", "concatenated_string"):
        return _python_string(_code(node) if kind == "concatenated_string" else [node])
    if kind == "expression_statement" and _is_docstring(node):
        return _NOTHING
    if kind == "argument_list" and not _code(node):
        return _NOTHING if node.parent and node.parent.type == "class_definition" else None
    has_comma = kind != "block" and any(child.type == "," for child in node.children)
    if kind in _PYTHON_TUPLES or (kind == "expression_statement" and has_comma):
        items = [shape(child, "python") for child in _code(node)]
        return items[0] if len(items) == 1 and not has_comma else ("tuple", *items)
    return None


def _is_docstring(statement: Node) -> bool:
    strings = _code(statement)
    return [child.type for child in strings] == ["string"] and not any(
        part.type == "interpolation" for part in strings[0].children
    )


def _python_string(strings: list[Node]) -> Shape:
    """Adjacent literals are one string, wherever the line is broken."""
    pieces: list[Shape] = []
    is_bytes = False
    for string in strings:
        prefix = text(string.children[0]).lower()
        is_bytes = "b" in prefix
        for part in string.children[1:-1]:
            if part.type == "interpolation":
                pieces.append(("t" if "t" in prefix else "f", shape(part, "python")))
                continue
            content = text(part).replace("\\", "\\\\") if "r" in prefix else _unquoted(text(part))
            formatted = "f" in prefix or "t" in prefix
            pieces.append(re.sub(r"([{}])\1", r"\1", content) if formatted else content)
    joined: list[Shape] = []
    for is_text, run in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
        group = list(run)
        joined += ["".join(map(str, group))] if is_text else group
    return ("bytes" if is_bytes else "string", *joined)


def _script(node: Node) -> Shape | None:
    kind = node.type
    if kind == "string":
        content, parent = _unquoted(text(node)[1:-1]), node.parent
        is_key = parent and node in map(parent.child_by_field_name, ("key", "name"))
        return content if is_key and content.isidentifier() else ("string", content)
    if kind == "object":  # Not to be taken for a block once its parentheses are gone.
        return ("object", *_without_optional_commas(node, _parts(node, "javascript")))
    if kind == "jsx_element":
        return _markup(node)
    if kind == "union_type" and node.children[0].type == "|":
        return shape(_code(node)[0], "javascript")
    if kind in ("formal_parameters", "arguments") and node.parent:
        items = _code(node)
        if node.parent.type == "arrow_function" and len(items) == 1:
            return shape(items[0], "javascript")
        if node.parent.type == "new_expression" and not items:
            return _NOTHING
    return None


def _markup(element: Node) -> Shape:
    """Text in JSX is its words: formatters wrap it, and spell some spaces as `{" "}`."""
    parts: list[Shape] = []
    for child in element.children:
        if child.type == "jsx_text":
            parts += text(child).split()
        elif (part := shape(child, "javascript")) not in (("{", ("string", " "), "}"), ("{", "}")):
            parts.append(part)
    return tuple(parts)


def _go(node: Node) -> Shape | None:
    return text(node) if node.type.endswith("string_literal") else None


def _rust(node: Node) -> Shape | None:
    if node.type.endswith("string_literal"):
        return re.sub(r"\\\n\s*", "", text(node)) if node.type == "string_literal" else text(node)
    items = _code(node)
    if len(items) != 1:
        return None
    if node.type == "expression_statement" and items[0].type in _JUMPS:
        return shape(items[0], "rust")
    is_body = node.parent and node.parent.type in ("match_arm", "closure_expression")
    return shape(items[0], "rust") if node.type == "block" and is_body else None


_SPECIAL = {"python": _python, "javascript": _script, "go": _go, "rust": _rust}
