"""Where each language defines a name, and which nodes make up the definition."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

Name = tuple[str, ...]

_PYTHON_BLOCK = re.compile(r"block|(?:if|try|with|for|while|match)_statement|\w+_clause")
_SCRIPT_NAMED = re.compile(
    r"(?:(?:generator_)?function|(?:abstract_)?class|interface|type_alias|enum)_declaration"
    r"|(?:function|(?:abstract_)?method|property)_signature|method_definition"
    r"|(?:public_)?field_definition|(?:internal_)?module|enum_assignment|pair"
)
_SCRIPT_BLOCK = re.compile(
    r"(?:expression|if|try)_statement|(?:else|catch|finally)_clause|statement_block"
    r"|(?:parenthesized|as|satisfies|call|function)_expression|arguments|arrow_function"
    r"|class|(?:class|interface|enum)_body|object|object_type"
)
_GO_GROUPS = {
    "type_declaration", "var_declaration", "var_spec_list", "struct_type", "interface_type",
    "field_declaration_list",
}  # fmt: skip
_SCRIPT_EXPORTS = re.compile(r"^(?:module\.)?exports\.?|^(?:window|globalThis)\.|\.prototype\b")


class Definition(NamedTuple):
    name: Name
    nodes: list[Node]
    context: str = ""
    """What belongs to its meaning but stands outside its nodes."""
    trait: str = ""

    def answers_to(self, wanted: Name) -> bool:
        names = (self.name, (self.trait, self.name[-1]))
        return any(name[-len(wanted) :] == wanted for name in names)


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _words(node: Node | None) -> Name:
    return tuple(re.findall(r"[\w$]+", text(node)))


def _bound(pattern: Node | None) -> Iterator[str]:
    """The variables that the left side of an assignment names."""
    if pattern is None:
        return
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield text(pattern)
    elif pattern.type.endswith("assignment_pattern"):
        yield from _bound(pattern.child_by_field_name("left"))
    elif "pattern" in pattern.type:
        for child in pattern.named_children:
            yield from _bound(child)


def _python(parent: Node, scope: Name, local: bool = False) -> Iterator[Definition]:
    for node in parent.named_children:
        inner = node.child_by_field_name("definition") or node
        if inner.type in ("function_definition", "class_definition"):
            name = (*scope, text(inner.child_by_field_name("name")))
            yield Definition(name, [node])
            yield from _python(inner, name, inner.type == "function_definition")
        elif node.type == "type_alias_statement":
            yield Definition((*scope, *_words(node.child_by_field_name("left"))[:1]), [node])
        elif node.type == "expression_statement" and not local:
            step: Node | None = node.named_children[0]
            while step and step.type in ("assignment", "augmented_assignment"):
                for variable in _bound(step.child_by_field_name("left")):
                    yield Definition((*scope, variable), [node])
                step = step.child_by_field_name("right")
        elif _PYTHON_BLOCK.fullmatch(node.type):
            yield from _python(node, scope, local)


def _script(parent: Node, scope: Name, context: str = "") -> Iterator[Definition]:
    decorators: list[Node] = []
    for node in parent.named_children:
        if node.type == "decorator":
            decorators.append(node)
        elif not node.is_extra:
            for found in _script_node(node, scope, context):
                is_own = len(found.name) == len(scope) + 1
                yield found._replace(nodes=decorators + found.nodes) if is_own else found
            decorators = []


def _script_node(node: Node, scope: Name, context: str) -> Iterator[Definition]:
    field = node.child_by_field_name
    names: list[Name] = []
    if node.type in ("export_statement", "ambient_declaration"):
        if field("value"):
            yield Definition((*scope, "default"), [node])
        yield from _script(node, scope, "export ")
    elif node.type in ("lexical_declaration", "variable_declaration"):
        yield from _script(node, scope, context + node.children[0].type)
    elif node.type == "variable_declarator":
        names = [(variable,) for variable in _bound(field("name"))]
    elif node.type == "assignment_expression" and "." in text(field("left")):
        target = _SCRIPT_EXPORTS.sub("", text(field("left")))
        if not target:
            yield from _script(node, scope)
        elif re.fullmatch(r"[\w$.]+", target):
            names = [tuple(target.removeprefix("this.").split("."))]
    elif _SCRIPT_NAMED.fullmatch(node.type) or (
        node.type == "function_expression" and field("name")
    ):
        names = [_words(field("name") or field("property") or field("key"))]
    elif node.type == "property_identifier" and node.parent and node.parent.type == "enum_body":
        names = [(text(node),)]
    elif _SCRIPT_BLOCK.fullmatch(node.type):
        yield from _script(node, scope)
    for name in filter(None, names):
        yield Definition((*scope, *name), [node], context)
        if len(names) == 1:
            yield from _script(node, (*scope, *name))


def _go(parent: Node, scope: Name) -> Iterator[Definition]:
    for node in parent.named_children:
        names = [text(name) for name in node.children_by_field_name("name") if name.is_named]
        if node.type == "const_declaration":
            yield from _go_constants(node)
        elif node.type == "method_declaration":
            receiver = node.child_by_field_name("receiver") or node
            owners = [item.child_by_field_name("type") for item in receiver.children]
            owner = next((_words(owner)[:1] for owner in owners if owner), ())
            yield Definition((*owner, *names), [node])
        elif names:
            for name in names:
                yield Definition((*scope, name), [node])
                if node.type == "type_spec":
                    yield from _go(node, (*scope, name))
        elif node.type in _GO_GROUPS:
            yield from _go(node, scope)


def _go_constants(group: Node) -> Iterator[Definition]:
    """A constant with no value repeats the last one, and `iota` is its place in the group."""
    repeated: list[Node] = []
    for place, node in enumerate(item for item in group.children if item.type == "const_spec"):
        parts = [part for key in ("type", "value") if (part := node.child_by_field_name(key))]
        repeated = parts or repeated
        counts = any("iota" in _words(part) for part in repeated)
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        for name in names:
            yield Definition((text(name),), names + repeated, str(place) if counts else "")


def _rust(parent: Node, scope: Name, trait: str = "") -> Iterator[Definition]:
    attributes: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif not node.is_extra:
            field = node.child_by_field_name
            name, body = text(field("name")), field("body")
            if node.type == "impl_item" and body:
                owner = _rust_type(field("type"))
                yield from _rust(body, (*scope, owner), _rust_type(field("trait")))
            elif name and node.type != "macro_invocation":
                own = (*scope, name.removeprefix("r#"))
                yield Definition(own, [*attributes, node], trait=trait)
                yield from _rust(body, own) if body else ()
            elif node.type == "foreign_mod_item" and body:
                yield from _rust(body, scope)
            attributes = []


def _rust_type(node: Node | None) -> str:
    """`Stack`, of `&mut crate::Stack<T>`."""
    while node and (inner := node.child_by_field_name("type") or node.child_by_field_name("name")):
        node = inner
    return "".join(_words(node)[-1:])


FINDERS: dict[str, Callable[[Node, Name], Iterator[Definition]]] = {
    "python": _python,
    "javascript": _script,
    "go": _go,
    "rust": _rust,
}
