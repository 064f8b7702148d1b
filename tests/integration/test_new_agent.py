"""An agent that has only a module and a line in the registry is one like any other."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.requests import Request

import recalld.agents
from recalld.agents import hooks, registry
from recalld.api.web import files
from recalld.auth.access import ForbiddenError
from recalld.cli import connect
from recalld.core.instance import Instance
from recalld.daemon.install import service
from recalld.history import sessions
from recalld.notes.callers import require_person
from recalld.service.authors import console_author
from tests.agent_cases import write_lines

TURN = [
    {"id": "1", "from": "person", "text": "Hello", "cwd": "/code/shop"},
    {"id": "2", "from": "acme", "text": "Good day"},
]


@pytest.fixture(autouse=True)
def _acme(tmp_path, monkeypatch):
    (package := tmp_path / "agents").mkdir()
    shutil.copy(Path(__file__).parents[1] / "support/acme.py", package)
    monkeypatch.setattr(recalld.agents, "__path__", [*recalld.agents.__path__, str(package)])
    monkeypatch.setitem(recalld.agents.MODULES, "acme", "acme")
    hooks.wirings.cache_clear()
    yield
    hooks.wirings.cache_clear()
    sys.modules.pop("recalld.agents.acme", None)


def test_it_is_captured_from_its_own_folder_and_a_configured_one_and_resumed(pipeline, home):
    write_lines(home / ".acme/sessions/a.jsonl", TURN)
    write_lines(home / "old/sessions/b.jsonl", [TURN[0] | {"id": "3", "text": "Again"}])
    pipeline.configure('[roots]\nacme = ["~/old"]')

    health = pipeline.sync()

    assert (health.ok, health.tools["acme"].records.stored) == (True, 3)
    assert sorted(pipeline.texts()) == ["Again", "Hello"]
    session = SimpleNamespace(tool="acme", session_id="a", resume_folder=None)
    assert sessions.resume_command(session) == "acme --continue a"


def test_it_is_not_taken_for_a_person(environment):
    author = console_author(Instance(environment | {"ACME_SESSION": "a"}))

    assert (author.tool, author.session_id) == ("acme", "a")
    assert registry.client_agent("Acme-MCP/2") == "acme"
    with pytest.raises(ForbiddenError):
        require_person(author, "sign off")


def test_it_is_found_connected_and_disconnected(home):
    (settings := home / ".acme/settings.json").parent.mkdir()
    settings.write_text("{}")

    connect.connect(["acme"])
    wired = json.loads(settings.read_text())
    connect.disconnect()

    assert "recalld-hook.sh acme" in str(wired["hooks"]["SessionStart"])
    assert "recalld" in wired["servers"]
    assert json.loads(settings.read_text()) == {}


def test_its_variable_reaches_the_service(environment):
    moved = {"ACME_HOME": "/moved"}
    assert service.environment(Instance(environment | moved)).items() >= moved.items()


def test_the_page_has_its_name_and_colour():
    def served(path):
        return files.serve(Request({"type": "http", "path": path, "headers": []})).body.decode()

    assert '["acme", "Acme Coder"],' in served("/static/lib/format.js")
    assert '[data-tool="acme"] { --colour: #123456; }' in served("/static/styles/controls.css")
