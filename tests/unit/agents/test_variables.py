"""A service gets none of the shell's variables, so each that moves an agent is written down."""

import pytest

from recalld.agents import MODULES, registry
from recalld.core.instance import Instance
from recalld.daemon.install import service


class Asked(dict):
    """An empty environment that notes which variables were looked up."""

    def __init__(self):
        self.names = set()

    def get(self, name, default=None):
        self.names.add(name)
        return default


@pytest.mark.parametrize("tool", MODULES)
def test_every_variable_that_moves_an_agent_reaches_the_service(tool, home, environment):
    asked = Asked()
    registry.agent(tool).roots(home, asked)
    moved = {name: f"/moved/{name}" for name in asked.names}
    assert service.environment(Instance(environment | moved)).items() >= moved.items()


def test_a_name_within_an_agents_own_folder_reaches_the_service_as_it_is(environment):
    given = {"OPENCODE_DB": "work.db"}
    assert service.environment(Instance(environment | given)).items() >= given.items()
