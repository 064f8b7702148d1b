"""The many places where a Python project lists what it needs. Nothing is executed."""

import ast
import configparser
import re
import tomllib
import warnings
from typing import Any

import msgspec

_NAME = re.compile(r"\s*([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)\s*(?:$|[\[(<>=!~;@#,]|--)")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_WHEEL = re.compile(r"(?:^|/)([\w.]+)-\d[^/\s]*\.whl\b")
_INCLUDE = re.compile(r"(?:-r\s*|--requirement[=\s]\s*)(.+)")
_LOCATION = re.compile(r"[-./~$]|[\w+.-]+[:/]")
_SETUP_KEYS = ("install_requires", "extras_require", "tests_require", "setup_requires")


class Declared(msgspec.Struct):
    names: set[str] = set()
    includes: list[str] = []
    problem: str | None = None

    def add(self, requirements: object) -> None:
        """Take in requirement strings, however they are nested in lists and groups."""
        if isinstance(requirements, str):
            for line in requirements.splitlines():
                if found := _EGG.search(line) or _NAME.match(line) or _WHEEL.search(line):
                    self.names.add(found[1])
        elif isinstance(requirements, list):
            for item in requirements:
                if not isinstance(item, dict):  # That would name another group.
                    self.add(item)
        elif isinstance(requirements, dict):
            self.add(list(requirements.values()))


def table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) or {}
        if not isinstance(document, dict):
            raise ValueError(f"{key} is not a table")
    return document


def requirements(text: str) -> Declared:
    found = Declared()
    for whole in text.replace("\\\n", " ").split("\n"):
        line = re.split(r"(?:^|\s)#", whole, maxsplit=1)[0].strip()
        if include := _INCLUDE.match(line):
            found.includes.append(include[1].strip("\"'"))
        elif line and not _NAME.match(line) and not _LOCATION.match(line):
            found.problem = "has a line that is not a requirement"
        else:
            found.add(line)
    return found


def pyproject(text: str) -> Declared:
    document = tomllib.loads(text)
    project, tool = table(document, "project"), table(document, "tool")
    found = Declared()
    found.add(project.get("dependencies"))
    found.add(project.get("optional-dependencies"))
    found.add(document.get("dependency-groups"))
    found.add(table(document, "build-system").get("requires"))
    for manager in ("uv", "pdm", "rye"):
        found.add(table(tool, manager).get("dev-dependencies"))
    environments = table(tool, "hatch", "envs")
    for name in environments:
        found.add(table(environments, name).get("dependencies"))
        found.add(table(environments, name).get("extra-dependencies"))
    poetry, groups = table(tool, "poetry"), table(tool, "poetry", "group")
    for scope in (poetry, *(table(groups, name) for name in groups)):
        for section in ("dependencies", "dev-dependencies"):
            found.names |= table(scope, section).keys() - {"python"}
    dynamic = table(tool, "setuptools", "dynamic")
    extras = table(dynamic, "optional-dependencies")
    for source in (table(dynamic, "dependencies"), *(table(extras, name) for name in extras)):
        files = source.get("file", [])
        found.includes += map(str, files if isinstance(files, list) else [files])
    return found


def pipfile(text: str) -> Declared:
    document = tomllib.loads(text)
    categories = document.keys() - {"source", "requires", "scripts", "pipenv"}
    return Declared({name for category in categories for name in table(document, category)})


def setup_cfg(text: str) -> Declared:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    values = [parser.get("options", key, fallback="") for key in _SETUP_KEYS]
    if parser.has_section("options.extras_require"):
        values += parser["options.extras_require"].values()
    found = Declared()
    for value in filter(None, values):
        if value.strip().startswith("file:"):
            found.includes += map(str.strip, value.strip().removeprefix("file:").split(","))
        else:
            found.add(value if "\n" in value else _without_markers(value))
    return found


def _without_markers(line: str) -> list[str]:
    """On a single line, semicolons part requirements as well as start markers."""
    return [part for part in line.split(";") if not re.search("[\"']", part)]


def setup_py(text: str) -> Declared:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    variables: dict[str, list[ast.expr]] = {}
    wanted: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.keyword(arg=key, value=value) if key in _SETUP_KEYS:
                wanted.append(value)
            case ast.Dict(keys=keys, values=values):
                wanted += (
                    value
                    for label, value in zip(keys, values, strict=True)
                    if isinstance(label, ast.Constant) and label.value in _SETUP_KEYS
                )
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AugAssign(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.Call(func=ast.Attribute(value=target, attr="append" | "extend"), args=[value])
            ):
                holder = target.value if isinstance(target, ast.Subscript) else target
                if isinstance(holder, ast.Name):
                    variables.setdefault(holder.id, []).append(value)
    found = Declared()
    if not _take_literals(wanted, variables, found):
        # What is computed is nearly always read from a requirements file, a manifest itself.
        strings = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
        if not any(re.search(r"requirements\S*\.(?:txt|in)$", string) for string in strings):
            found.problem = "computes its requirements"
    return found


def _take_literals(
    wanted: list[ast.expr], variables: dict[str, list[ast.expr]], found: Declared
) -> bool:
    """Whether the expressions consist of nothing but literals."""
    literal = True
    for node in wanted:
        match node:
            case ast.Constant(value=value):
                found.add(value)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
                wanted += parts
            case ast.Dict(values=parts):
                wanted += parts
            case ast.BinOp(left=one, right=other) | ast.IfExp(body=one, orelse=other):
                wanted += (one, other)
            case ast.Starred(value=part) | ast.Subscript(value=part):
                wanted.append(part)
            case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
                wanted += (keyword.value for keyword in keywords)
            case ast.Name(id=name) if name in variables:
                wanted += variables[name]
                variables[name] = []
            case _:
                literal = False
    return literal
