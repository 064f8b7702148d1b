"""What was released under a name keeps it. `released_names.toml` lists each with its parts."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest
import typer

from recalld.api.mcp import tools
from recalld.api.rest import app, routes
from recalld.cli.app import app as command_line
from recalld.cli.commands import load
from recalld.daemon.monitoring import catalogue, exposition, monitor

RELEASED = tomllib.loads(Path(__file__).with_name("released_names.toml").read_text())


def operations():
    return {
        f"{method} {path} {operation['operationId']}": {
            parameter["name"] for parameter in operation.get("parameters", ())
        }
        for path, methods in app.build(routes.modules()).openapi()["paths"].items()
        for method, operation in methods.items()
    }


def components():
    schemas = app.build(routes.modules()).openapi()["components"]["schemas"]
    return {name: set(schema.get("properties", ())) for name, schema in schemas.items()}


def mcp_tools():
    return {name: set(tool.schema.get("properties", ())) for name, tool in tools.table().items()}


def commands():
    def walk(name, command):
        spellings = (each for param in command.params for each in param.opts + param.secondary_opts)
        yield name, {each for each in spellings if each.startswith("-")}
        for inner, subcommand in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {inner}", subcommand)

    root = typer.main.get_command(command_line)
    root.commands = {name: load(name) for name in root.commands}
    return dict(walk("recalld", root))


def metrics():
    """Those outside the catalogue exist only in a running daemon, so their source is read."""
    source = inspect.getsource(exposition) + inspect.getsource(monitor)
    others = {name: set() for name in re.findall(r'"(recalld_\w+)"', source)}
    return others | {figure.name: set(figure.labels) for figure in catalogue.FIGURES}


@pytest.mark.parametrize("offered", [operations, components, mcp_tools, commands, metrics])
def test_every_released_name_is_still_there(offered):
    today = offered()
    lost = {
        name: set(parts.split()) - today[name] if name in today else "all of it"
        for name, parts in RELEASED[offered.__name__].items()
    }
    assert {name: parts for name, parts in lost.items() if parts} == {}
