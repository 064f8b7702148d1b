"""The released recalld, unpacked from git and run as a command."""

import importlib.metadata
import json
import os
import select
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.support.cli import Recalld

COMMIT = "ed79ef1"
_CHECKOUT = Path(__file__).parents[2]
_PARTS = "recalld daemon producers consumers deploy pyproject.toml constraints.txt".split()  # noqa: SIM905


def unpack(folder):
    """Return the folder for `PYTHONPATH`, with any dependency that has since been dropped."""
    archive = subprocess.run(
        ["git", "-c", f"safe.directory={_CHECKOUT}", "archive", COMMIT, *_PARTS],
        cwd=_CHECKOUT,
        capture_output=True,
    )
    if archive.returncode:
        pytest.fail(
            f"The upgrade test needs the released commit {COMMIT}. In a shallow clone, run"
            f" `git fetch --unshallow`. git said: {archive.stderr.decode().strip()}"
        )
    folder.mkdir()
    subprocess.run(["tar", "-xf", "-"], cwd=folder, input=archive.stdout, check=True)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    if "{}.{}".format(*sys.version_info) not in SpecifierSet(project["requires-python"]):
        pytest.skip(f"the release runs on Python {project['requires-python']}")
    if lacking := [text for text in project["dependencies"] if not _is_met(Requirement(text))]:
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", folder]
        subprocess.run([*pip, "-c", folder / "constraints.txt", *lacking], check=True)
    return folder


def _is_met(requirement):
    try:
        return importlib.metadata.version(requirement.name) in requirement.specifier
    except importlib.metadata.PackageNotFoundError:
        return False


class Released(Recalld):
    """The release, on the same folders as a `Recalld` of today."""

    command = (sys.executable, "-P", "-m", "recalld")

    def __init__(self, folder, code):
        super().__init__(folder)
        self.env["PYTHONPATH"] = str(code)
        self._server = None
        if sys.platform == "linux":
            server = [sys.executable, "-P", Path(__file__).with_name("release_server.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._server = subprocess.Popen(
                server, env=self.env, text=True, start_new_session=True, **pipes
            )

    def __exit__(self, *_):
        self("stop", exits=None)
        if self._server:
            self._server.communicate()

    def _run(self, words, cwd, env, input):
        if not self._server:
            return super()._run(words, cwd, env, input)
        print(json.dumps([words, str(cwd), env, input]), file=self._server.stdin, flush=True)
        if not select.select([self._server.stdout], [], [], self.timeout)[0]:
            server, self._server = self._server, None
            os.killpg(server.pid, signal.SIGKILL)  # With the command, which is its child.
            server.communicate()
            raise subprocess.TimeoutExpired(words, self.timeout)
        return subprocess.CompletedProcess(words, *json.loads(self._server.stdout.readline()))
