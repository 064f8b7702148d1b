"""All that is known of an agent is in its module, and one that is absent costs almost nothing."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from recalld.agents import MODULES, registry
from recalld.agents.hooks import wirings

ROOT = Path(__file__).resolve().parents[3]
MAY_NAME_AGENTS = {
    "recalld/cli/demo.py": "its sample sessions are those of two agents",
    "recalld/cli/demo_project.py": "the same",
    "recalld/cli/distil.py": "it tells how to include the profile in CLAUDE.md",
    "recalld/distil/attribution.py": "it knows review bots, one of which shares an agent's name",
    "recalld/core/settings.py": "two agents' programs can serve as a model",
    "recalld/distil/models.py": "the same",
    "recalld/cli/judge_offer.py": "the same",
    "recalld/importers/claude_mem.py": "it reads the columns of another product",
}
# An example in a help text, another product, and the suffix of a file of rules.
HARMLESS = re.compile(r"(such as|as in) `[^`]*`|claude.mem|\.clinerules", re.I)
COMMENT = re.compile(r"/\*.*?\*/|^\s*(//|--|#)[^\n]*", re.S | re.M)
ORDINARY_WORDS = {"cursor", "pi"}
"""These count only as a whole string."""


def texts(path):
    """A program's strings, or another file's text, without comments."""
    if path.suffix != ".py":
        text = COMMENT.sub("", path.read_text())
        return [text, *re.findall(r"""["']([\w-]+)["']""", text)]
    nodes = list(ast.walk(ast.parse(path.read_text())))
    documentation = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in documentation)
    imports = (n.module for n in nodes if isinstance(n, ast.ImportFrom))
    return [text for text in (*constants, *imports) if isinstance(text, str)]


def test_no_source_outside_the_agents_package_names_an_agent():
    words = {name.partition("-")[0] for name in MODULES} - {"generic"}
    anywhere, whole = "|".join(words - ORDINARY_WORDS), "|".join(words & ORDINARY_WORDS)
    name = re.compile(rf"(?<![a-z])({anywhere})|(\A|\.)({whole})\Z", re.I)
    naming = {
        str(path.relative_to(ROOT))
        for folder in ("recalld", "daemon", "producers", "consumers", "deploy")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in {".py", ".sql", ".js", ".css", ".html", ".sh", ".service", ".plist"}
        and not path.is_relative_to(ROOT / "recalld/agents")
        and "vendor" not in path.parts
        and path.resolve() == path
        and any(name.search(HARMLESS.sub("", text)) for text in texts(path))
    }
    assert naming <= MAY_NAME_AGENTS.keys()


@pytest.mark.parametrize("tool", wirings())
def test_an_agent_that_can_be_connected_can_be_told_from_a_person(tool):
    assert registry.facts(tool).marks
    assert registry.facts(tool).client_pattern


def test_a_home_with_no_agent_loads_no_reader_or_parser():
    script = """
import sys
import recalld.daemon.main
from recalld.agents.hooks import wirings
from recalld.core.instance import Instance
from recalld.daemon.processes import folder_variables
from recalld.daemon.reconcile.reconciler import surveying
from recalld.health import outdated
from recalld.producers.file_queue import FileQueue

wirings(), folder_variables({}), outdated.parsers()
FileQueue(Instance(), print).look(None)
with surveying(Instance(), deep=False) as survey:
    survey.unclaimed()
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert {f"recalld.agents.{module}" for module in MODULES.values()} <= set(loaded)
    assert [m for m in loaded if re.match(r"recalld\.agents\.\w+\.(reader|parser)", m)] == []
