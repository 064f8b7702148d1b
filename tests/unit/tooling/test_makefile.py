"""Which Python `make` takes, and when it makes `.venv` anew."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Runs `-c` under a version of its own. Its venv holds itself, and a pip that installs nothing.
PYTHON = """#!{python} -S
import os, pathlib, shutil, sys
sys.version_info = {version}
sys.modules["pip"] = sys.modules["ensurepip"] = sys
if sys.argv[1] == "-c":
    exec(sys.argv[2])
os.makedirs(".venv/bin")
shutil.copy(sys.argv[0], ".venv/bin/python")
for name, command in ("pip", "true"), ("recalld", "echo ran on %d.%d" % sys.version_info):
    script = pathlib.Path(".venv/bin", name).absolute()
    script.write_text(f"#!/bin/sh\\n# {{script}}\\n{{command}}\\n")
    script.chmod(0o755)
"""


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "a clone"
    clone.mkdir()
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[3] / name, clone)
    (tmp_path / "bin").mkdir()
    for tool in ("make", "grep", "rm", "touch", "echo"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return clone


def make_run(clone, pythons):
    tools = clone.parent / "bin"
    for name, minor in pythons.items():
        (tools / name).write_text(PYTHON.format(python=sys.executable, version=(3, minor)))
        (tools / name).chmod(0o755)
    done = subprocess.run(
        ["make", "run"], cwd=clone, env={"PATH": str(tools)}, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("pythons", "said"),
    [
        ({"python3": 9, "python3.13": 13}, "ran on 3.13"),
        ({"python3": 15, "python3.12": 12}, "ran on 3.12"),
        ({"python3": 14}, "ran on 3.14"),
        ({"python3": 9}, "needs Python 3.11 to 3.14"),
    ],
)
def test_make_takes_a_supported_python_or_says_what_it_needs(clone, pythons, said):
    assert said in make_run(clone, pythons)


def test_a_venv_is_kept_until_it_breaks_or_moves(clone):
    assert "ran on 3.13" in make_run(clone, {"python3": 13})
    assert make_run(clone, {"python3": 12}) == "ran on 3.13\n"
    (clone / ".venv/bin/python").unlink()
    assert make_run(clone, {}) == "Installing recalld into .venv\nran on 3.12\n"
    assert "ran on 3.11" in make_run(clone.rename(clone.with_name("moved")), {"python3": 11})
