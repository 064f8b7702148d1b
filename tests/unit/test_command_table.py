import ast
import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import msgspec
import pytest
import typer

from recalld import cli
from recalld.cli.commands import COMMANDS


def test_the_table_lists_every_command_as_it_describes_itself():
    found = {}
    for module in {each.name for each in pkgutil.iter_modules(cli.__path__)} - {"app"}:
        if app := getattr(import_module(f"recalld.cli.{module}"), "app", None):
            for name, command in typer.main.get_group(app).commands.items():
                summary = " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())
                found[name] = (module, None if command.hidden else summary)
    assert found == COMMANDS


@pytest.mark.parametrize("module", ["app", "search", "mcp"])
def test_help_search_and_mcp_start_without_the_slow_libraries(module):
    code = f"import sys, recalld.cli.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"psycopg", "numpy", "fastapi"} & set(loaded)


def test_commands_take_only_structs_from_the_domain_packages():
    faces = ("cli", "backend", "daemon", "api", "client", "service", "core")
    taken = {
        f"{node.module}.{alias.name}": getattr(import_module(node.module), alias.name)
        for path in Path(cli.__path__[0]).glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("recalld.")
        if node.module.split(".")[1] not in faces
        for alias in node.names
    }
    assert "recalld.notes.views.Note" in taken
    assert not [name for name, value in taken.items() if not isinstance(value, msgspec.StructMeta)]
