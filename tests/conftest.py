import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest

from recalld.core.instance import Instance
from tests.support import forked
from tests.support.isolation import scratch_environment
from tests.support.pipeline import Pipeline

pytest_plugins = ["tests.support.servers"]
LONGEST = ("tests/e2e/test_soak.py", "tests/e2e/test_upgrade.py", "tests/e2e/web/")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Replace the environment before any test module or session fixture can read it."""
    folder = Path(tempfile.mkdtemp(prefix="recalld-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    environment = scratch_environment(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.environ.setdefault(forked.RUN_FOLDER, str(folder))


def pytest_collection_modifyitems(items):
    """The longest files go first, so that none runs on alone at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """Each test has a HOME and a RECALLD_HOME of its own."""
    for name, value in scratch_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    return os.environ


@pytest.fixture
def home(environment):
    return Path(environment["HOME"])


@pytest.fixture
def instance(environment):
    return Instance(environment)


@pytest.fixture
def pipeline(environment, connection):
    return Pipeline(environment, connection)
