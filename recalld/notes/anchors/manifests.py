"""Which files declare dependencies, and the names that they declare."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from packaging.utils import canonicalize_name

from recalld.notes.anchors import python_manifests
from recalld.notes.anchors.files import decoded
from recalld.notes.anchors.python_manifests import Declared, table

Ecosystem = Literal["npm", "python", "cargo", "go"]

_REQUIREMENTS = re.compile(
    r"(?:^|/)(?:(?:[^/]*[-_.])?requirements[^/]*|requirements/(?!constraints|readme)[^/]+)"
    r"\.(?:txt|in)$",
    re.IGNORECASE,
)
_VENDORED = {
    "node_modules", "bower_components", "jspm_packages", "site-packages", "__pypackages__",
    "__pycache__", "venv", "vendor", "vendored", "_vendor", "third_party", "third-party",
    "thirdparty", "dist", "build", "target", "testdata", "fixtures", "__fixtures__",
}  # fmt: skip
_MEMBER_FOLDERS = {"packages", "apps", "crates", "libs", "services"}
_NPM_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_CARGO_SECTION = re.compile(r"(?:(?:dev|build)[-_])?dependencies")
_GO_DIRECTIVE = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*(?:\(([^()]*)\)|([^\n()]*)$)")


class Manifest(msgspec.Struct, frozen=True):
    ecosystem: Ecosystem
    names: frozenset[str] = frozenset()
    aliases: frozenset[str] = frozenset()
    """Every normalised spelling that an anchor may use."""
    includes: tuple[str, ...] = ()
    """Requirements files that it takes in, from its own folder."""
    problem: str | None = None
    """Why `names` may be incomplete. It completes "the file ..."."""

    def declares(self, name: str) -> bool:
        return _normalised(self.ecosystem, name) in self.aliases


def is_manifest(path: object) -> bool:
    """Whether a path names a manifest, and not one of somebody else's code."""
    *folders, name = str(path).split("/")
    if name not in _READERS and not _REQUIREMENTS.search(str(path)):
        return False
    if str(path).startswith("/"):  # Where the repository starts is not known.
        return True
    return not any(is_foreign("/".join(folders[: end + 1])) for end in range(len(folders)))


def is_foreign(folder: str) -> bool:
    """Whether a folder's name says that it holds vendored, built or sample code."""
    parent, _, name = folder.rpartition("/")
    if name in _VENDORED:
        return name == "node_modules" or parent.rpartition("/")[2] not in _MEMBER_FOLDERS
    return name.startswith(".") and name != "."


def dependencies(name: str, content: bytes) -> set[str] | None:
    """What one manifest declares, without its includes; None if that cannot be told."""
    if name.rpartition("/")[2] not in _READERS and not _REQUIREMENTS.search(name):
        return None
    manifest = read_manifest(name, content)
    return None if manifest.problem else set(manifest.names)


def read_manifest(path: str, content: bytes) -> Manifest:
    """A file of no known name is an included requirements file."""
    ecosystem, reader = _READERS.get(
        path.rpartition("/")[2], ("python", python_manifests.requirements)
    )
    text = decoded(content)
    try:
        if "\0" in text:
            raise ValueError("it is not text")
        declared = reader(text)
    except (ValueError, SyntaxError, RecursionError, MemoryError, configparser.Error) as error:
        return Manifest(ecosystem, problem=f"cannot be parsed ({_place(error)})")
    aliases = {_normalised(ecosystem, name) for name in declared.names}
    names = aliases if ecosystem == "python" else declared.names
    if ecosystem == "go":
        aliases = {alias for module in aliases for alias in _go_aliases(module)}
    return Manifest(
        ecosystem, frozenset(names), frozenset(aliases), tuple(declared.includes), declared.problem
    )


def _place(error: Exception) -> str:
    """Where the fault is, without the file's text, which may hold a secret."""
    line = re.search(r"\bline:? +(\d+)", str(error))
    return f"line {line[1]}" if line else "it is not in its usual format"


def _normalised(ecosystem: Ecosystem, name: str) -> str:
    if ecosystem == "python":
        return canonicalize_name(name)
    return name.lower().replace("_", "-") if ecosystem == "cargo" else name.lower()


def _go_aliases(module: str) -> list[str]:
    """`github.com/go-chi/chi/v5` also answers to `go-chi/chi` and `chi`."""
    paths = (module.split("/"), re.sub(r"[/.]v\d+$", "", module).split("/"))
    endings = ("/".join(parts[start:]) for parts in paths for start in range(len(parts)))
    return [ending for ending in endings if not re.fullmatch(r"v\d+", ending)]


def _npm(text: str) -> Declared:
    document = json.loads(text)
    if not isinstance(document, dict):
        raise ValueError("not an object")
    found = Declared()
    for section in _NPM_SECTIONS:
        if document.get(section) == []:  # As some generators write an empty section.
            continue
        for name, version in table(document, section).items():
            found.names.add(name)
            if alias := re.match(r"npm:(@?[^@]+)", str(version)):
                found.names.add(alias[1])
    return found


def _cargo(text: str) -> Declared:
    document = tomllib.loads(text)
    targets = table(document, "target")
    scopes: list[dict[str, Any]] = [document, table(document, "workspace")]
    found = Declared()
    for scope in scopes + [table(targets, name) for name in targets]:
        for section in filter(_CARGO_SECTION.fullmatch, scope):
            for name, details in table(scope, section).items():
                found.names.add(name)
                if isinstance(details, dict) and "package" in details:
                    found.names.add(str(details["package"]))
    return found


def _go(text: str) -> Declared:
    text = re.sub(r"//.*", "", text)
    directives = _GO_DIRECTIVE.findall(text)
    if _GO_DIRECTIVE.sub("", text).strip() or all(verb != "module" for verb, _, _ in directives):
        raise ValueError("not a module file")
    found = Declared()
    for verb, block, single in directives:
        for line in (block or single).splitlines() if verb == "require" else ():
            match line.split():
                case [module, _version]:
                    found.names.add(module.strip('"`'))
                case [_, *_]:
                    raise ValueError("not a requirement")
    return found


_READERS: dict[str, tuple[Ecosystem, Callable[[str], Declared]]] = {
    "package.json": ("npm", _npm),
    "Cargo.toml": ("cargo", _cargo),
    "go.mod": ("go", _go),
    "pyproject.toml": ("python", python_manifests.pyproject),
    "Pipfile": ("python", python_manifests.pipfile),
    "setup.cfg": ("python", python_manifests.setup_cfg),
    "setup.py": ("python", python_manifests.setup_py),
}
