import os
import socket

import pytest

from tests.clients.agents import CLIENTS, Agents
from tests.clients.model import Model
from tests.support.cli import Recalld
from tests.support.notes import Repo


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    """The connected agents, a repository and a running daemon. Codex trusts no hook yet."""
    assert "PYTEST_CLIENTS" in os.environ, "Run these through `make test-clients`."
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    folder = tmp_path_factory.mktemp("clients")
    with Recalld(folder) as recalld, Model() as model:
        shop = Repo.create(folder / "shop", files={"cart.py": "RATE = 19\n"})
        found = Agents(recalld, model, shop.path)
        recalld("connect", *{client.tool for client in CLIENTS.values()})
        recalld("start")
        yield found
        model.shutdown()
