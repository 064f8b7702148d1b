"""Two instances of two ordinary users on one machine."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

import httpx
import pytest

from recalld.core.redaction import current
from tests.soak.subject import TREE
from tests.support.isolation import CACHE
from tests.support.transcripts import Transcript

SYSTEM_PYTHON = Path(f"/usr/bin/python{sysconfig.get_python_version()}")
PACKAGES = Path(httpx.__file__).parents[1]
SOURCE = ("recalld", "daemon", "producers", "consumers", "deploy")

# What a neighbour tries with the addresses that `ps` and a port scan would give away.
PRYING = """
import asyncio, json, pathlib, sys, nats, psycopg
status = json.loads(sys.argv[1])
async def quiet(error): pass
def queue():
    address = status["nats_url"].rpartition("@")[2]
    asyncio.run(nats.connect(f"nats://{address}", allow_reconnect=False, error_cb=quiet))
attempts = {
    "folder": lambda: list(pathlib.Path(status["home"]).iterdir()),
    "database": lambda: psycopg.connect(status["database_url"]),
    "queue": queue,
    "process": lambda: pathlib.Path(f"/proc/{status['pids']['daemon']}/environ").read_bytes(),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print(name, "is open")
    except (OSError, psycopg.Error, nats.errors.Error) as error:
        print(name, "is shut" if "denied" in str(error) or "Authorization" in str(error) else error)
"""


class User:
    """An ordinary user with no `config.toml` and no RECALLD_HOME, whose home anyone may enter."""

    def __init__(self, folder, uid, *, own_cache):
        self.uid, self.home = uid, folder / str(uid)
        Transcript(self.home).say(f"The door of user{uid}x")
        cache = self.home / "cache" if own_cache else CACHE
        if own_cache:  # With another's cache, the catalogue of secrets takes long to compile.
            shutil.copytree(CACHE / "kingfisher", cache / "kingfisher")
        for path in (self.home, *self.home.rglob("*")):
            os.chown(path, uid, uid)
        for shared in ("servers", "models") if own_cache else ():
            (cache / shared).symlink_to(CACHE / shared)
        self._environment = {
            "HOME": str(self.home),
            "PATH": os.defpath,
            "PYTHONPATH": f"{folder}:{PACKAGES}",
            "RECALLD_CACHE": str(cache),
            "HF_HUB_OFFLINE": "1",
        }

    def python(self, *arguments):
        result = subprocess.run(
            [SYSTEM_PYTHON, *arguments],
            user=self.uid,
            group=self.uid,
            extra_groups=[],
            umask=0o022,
            cwd=self.home,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def recalld(self, *arguments):
        return json.loads(self.python("-m", "recalld", *arguments, "--json"))


@pytest.fixture
def users(postgres_server, nats_server, instance):
    """The servers' fixtures fill the cache, which these users can only read."""
    current.redactor(instance).text("This compiles the catalogue of secrets.")
    readable = all(
        p.stat().st_mode & 1 for p in (PACKAGES, *PACKAGES.parents, CACHE, *CACHE.parents)
    )
    if os.geteuid() or not (SYSTEM_PYTHON.exists() and readable):
        pytest.skip(f"it needs root, {SYSTEM_PYTHON}, and packages that other users can read")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        for part in SOURCE:
            shutil.copytree(TREE / part, folder / part, symlinks=True)
        users = [User(folder, 61001, own_cache=False), User(folder, 61002, own_cache=True)]
        yield users
        for user in users:
            user.python("-m", "recalld", "stop")


def test_two_users_with_default_settings_cannot_read_each_other(users):
    for user in users:
        assert user.recalld("sync")["records"]["stored"] == 1
    for owner, other in (users, users[::-1]):
        status = owner.recalld("status")
        assert Path(status["home"]).is_relative_to(owner.home)
        hits = owner.recalld("search", "door", "--all")["results"]
        assert [hit["text"] for hit in hits] == [f"The door of user{owner.uid}x"]
        assert other.python("-c", PRYING, json.dumps(status)).splitlines() == [
            f"{name} is shut" for name in ("folder", "database", "queue", "process")
        ]
        token = other.recalld("token", "create", "mine")["token"]
        for headers in ({}, {"authorization": f"Bearer {token}"}):
            url = f"{status['api_url']}/v1/search?q=door"
            assert httpx.get(url, headers=headers, trust_env=False, timeout=60).status_code == 401
        assert "door" not in httpx.get(status["metrics_url"], trust_env=False, timeout=60).text
