"""An import-linter contract that also sees the imports that `import_module` makes."""

import ast
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from importlinter import ContractCheck, fields, output
from importlinter.contracts.layers import LayersContract


def named_imports(source: str) -> Iterator[str | None]:
    """The module that each use of `import_module` names, or None where the name is computed."""
    for call in ast.walk(ast.parse(source)):
        parts = [call.func, *call.args] if isinstance(call, ast.Call) else []
        for function, name in pairwise(parts):  # Also through `partial`.
            if getattr(function, "id", getattr(function, "attr", None)) == "import_module":
                yield name.value if isinstance(name, ast.Constant) else None


class LayersWithoutCircles(LayersContract):
    """Layers, and no circle between any modules.

    A module that computes the name of what it imports says in `computed_imports` what that can
    be, as `IMPORTER -> REGEX`.
    """

    computed_imports = fields.ListField(subfield=fields.StringField(), default=[])

    def check(self, graph, verbose):
        faults = list(self._add_named_imports(graph))
        layers = super().check(graph, verbose)
        imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            faults.append(f"A circle: {' -> '.join(reversed(error.args[1]))}")
        metadata = layers.metadata | {"faults": faults}
        return ContractCheck(layers.kept and not faults, metadata, layers.warnings)

    def render_broken_contract(self, check):
        super().render_broken_contract(check)
        for fault in check.metadata["faults"]:
            output.print_error(fault)

    def _add_named_imports(self, graph) -> Iterator[str]:
        declared = [line.split(" -> ") for line in self.computed_imports]
        for importer in sorted(graph.modules):
            path = Path(*importer.split("."))
            file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            names = set(named_imports(file.read_text())) if file.exists() else set()
            patterns = {pattern for module, pattern in declared if module == importer}
            if (None in names) != bool(patterns):
                yield f"`computed_imports` is wrong about {importer}."
            for pattern in patterns | names - {None}:
                for imported in graph.modules - {importer}:
                    if re.fullmatch(pattern, imported):
                        graph.add_import(importer=importer, imported=imported)
