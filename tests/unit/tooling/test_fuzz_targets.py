"""The fuzzers' properties hold on their seeds, and on each input that once broke one."""

import pytest

from tests.fuzz.seeds import seeds
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_on_its_seeds(name):
    for data in seeds(name):
        TARGETS[name](data)
