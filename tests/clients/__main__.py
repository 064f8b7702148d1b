"""Install the agents, then run `check_*.py` where they can reach nothing but the scripted model.

`CLIENTS` names the folder that npm installs them in. Arguments go to pytest.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.isolation import namespace_command, raise_loopback
from tests.support.cli import Recalld
from tests.support.isolation import CACHE

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
}
# Both versions call their program `opencode`, so this one has a folder of its own.
OPENCODE_2 = "@opencode/cli@2.2.5"
MACHINE_WIDE_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode")
PREFIX = Path(os.environ.get("CLIENTS") or CACHE / "clients").absolute()
PROGRAMS = PREFIX / "node_modules" / ".bin"
SECOND_PROGRAMS = PREFIX / "opencode2" / "node_modules" / ".bin"


def prepare():
    if not shutil.which("node"):
        sys.exit("The agents need Node 20 or later, which is not on the PATH.")
    install = ["npm", "install", "--ignore-scripts=false", "--prefix"]
    if not all((PROGRAMS / name).exists() for name in PACKAGES):
        subprocess.run([*install, PREFIX, *PACKAGES.values()], check=True)
    if not (SECOND_PROGRAMS / "opencode2").exists():
        subprocess.run([*install, SECOND_PROGRAMS.parents[1], OPENCODE_2], check=True)
    with tempfile.TemporaryDirectory() as folder, Recalld(folder) as recalld:
        recalld("start")  # Downloads the servers while there is a network.


def enter():
    if not (unshare := namespace_command()):
        sys.exit("The agents run only in namespaces of their own, and `unshare` is not allowed.")
    own = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    # The shell stays as process 1, to reap what the daemon's start leaves behind.
    reaper = ["/bin/sh", "-c", '"$@"; exit', "sh"]
    again = [sys.executable, "-m", "tests.clients", "--inside", *sys.argv[1:]]
    os.execvp(unshare[0], [*unshare, *own, *reaper, *again])


def check(arguments):
    raise_loopback()
    for folder in filter(os.path.isdir, MACHINE_WIDE_SETTINGS):
        subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
    os.environ["PYTEST_CLIENTS"] = f"{PROGRAMS}:{SECOND_PROGRAMS}"
    pytest = [sys.executable, "-m", "pytest", "-o", "python_files=check_*.py", "--timeout=900"]
    os.execv(sys.executable, [*pytest, str(Path(__file__).parent), *arguments])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        check(sys.argv[2:])
    prepare()
    enter()
