from functools import partial

from tests.agent_cases import opencode, samples

CASES = samples("kilo-")
write = partial(opencode.write, name="kilo")
