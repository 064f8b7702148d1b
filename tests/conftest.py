import gc
import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest

from recalld.core.instance import Instance
from tests.support import forked
from tests.support.isolation import isolate, scratch_environment
from tests.support.pipeline import Pipeline

pytest_plugins = ["tests.support.servers"]

# Each of these runs in one worker, so that a folder's daemons start once. Any other file does too.
# They go first, so that none runs on alone at the end.
LONGEST = (
    "tests/e2e/test_soak.py::test_a_short_campaign",
    "tests/e2e/web/",
    "tests/e2e/hub/",
    "tests/e2e/test_upgrade.py",
    "tests/e2e/test_soak.py",
    "tests/e2e/web/test_reading.py",
    "tests/e2e/faces/test_tokens.py",
    "tests/e2e/faces/",
)
# These delete files and make new ones. A disk gives those the old inodes, and a tmpfs never does.
NEED_A_DISK = (
    "tests/unit/producers/",
    "tests/integration/test_accounting_machine.py",
    "tests/integration/test_agreement.py",
    "tests/integration/test_capture.py",
    "tests/integration/test_reconciler.py",
    "tests/e2e/test_agent_stores.py",
    "tests/e2e/test_running.py",
)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Replace the environment before any test module or session fixture can read it."""
    folder = Path(tempfile.mkdtemp(prefix="recalld-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    isolate(folder)
    os.environ.setdefault(forked.RUN_FOLDER, str(folder))
    gc.set_threshold(50_000, 20, 20)  # As in recalld's own processes.


def _group(item):
    longest = (name for name in LONGEST if item.nodeid.startswith(name))
    return max(longest, key=len, default=item.nodeid.partition("::")[0])


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(_group(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group(item)))


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk every module and test.


@pytest.fixture
def tmp_path(tmp_path, request):
    """When pytest's folders are in memory, as in CI, a test's is emptied once it has run."""
    if not tmp_path.is_relative_to("/dev/shm"):
        yield tmp_path
    elif request.node.nodeid.startswith(NEED_A_DISK):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
    else:
        yield tmp_path
        shutil.rmtree(tmp_path, ignore_errors=True)
        tmp_path.mkdir(exist_ok=True)  # So that no later test gets the same path.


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
