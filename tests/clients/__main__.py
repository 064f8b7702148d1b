"""Install the agents, then run `check_*.py` where they can reach nothing but the scripted model.

`CLIENTS` names the folder that they are installed in. Arguments go to pytest.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.isolation import namespace_command, raise_loopback
from tests.clients.programs import clients
from tests.support.cli import Recalld
from tests.support.isolation import CACHE

PREFIX = Path(os.environ.get("CLIENTS") or CACHE / "clients").absolute()


def programs(client):
    return PREFIX / client.name / ("bin" if "==" in client.package else "node_modules/.bin")


def install(client):
    folder = PREFIX / client.name
    if "==" in client.package:
        # Vibe needs a newer Python than recalld does.
        newer = (shutil.which(f"python3.{minor}") for minor in (14, 13, 12))
        python = next(filter(None, newer), sys.executable)
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", client.package], check=True)
    else:
        npm = ["npm", "install", "--ignore-scripts=false", "--prefix", folder]
        subprocess.run([*npm, client.package], check=True)


def prepare():
    if not shutil.which("node"):
        sys.exit("The agents need Node 22.19 or later, which is not on the PATH.")
    for client in clients().values():
        if not (programs(client) / client.command[0]).exists():
            install(client)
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
    hidden = {client.machine_settings or "" for client in clients().values()}
    for folder in filter(os.path.isdir, hidden):
        subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=True)
    os.environ["PYTEST_CLIENTS"] = ":".join(str(programs(c)) for c in clients().values())
    pytest = [sys.executable, "-m", "pytest", "-o", "python_files=check_*.py", "--timeout=900"]
    os.execv(sys.executable, [*pytest, str(Path(__file__).parent), *arguments])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        check(sys.argv[2:])
    prepare()
    enter()
