"""What every agent module promises, held against the cases in `tests/agent_cases`."""

import copy
import json
import random
import shutil
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import msgspec
import pytest

from recalld.agents import MODULES, registry
from recalld.agents.base import Agent, Kind, UnreadableError
from recalld.core.settings import load_settings
from tests.agent_cases import Case
from tests.support.parsing import Capture, capture, files_of, sources_of, values_of

INJECTED_MARKS = ("MARK_cmd", "MARK_http")
ODD_VALUES = [
    None, True, 0, -1, 2**63 - 1, 1.5, 1e300, "", " ", "user", "text", "{", "<x>", "9" * 30,
    "0001-01-01T00:00:00+23:00", [], [None], [[]], [1, "a"], [{"type": []}], {}, {"type": {}},
    {"text": 1}, {"type": "text"},
]  # fmt: skip
MUTATIONS = 1500


def cases_of(tool):
    module = f"tests.agent_cases.{MODULES[tool]}"
    return import_module(module).CASES if find_spec(module) else []


@dataclass
class Built:
    agent: Agent
    case: Case
    home: Path

    @property
    def extra_roots(self):
        config = self.home.parent / "config.toml"
        config.write_text((self.case.config or "").replace("{home}", str(self.home)))
        folders = load_settings(config, {}).roots.get(self.agent.name, ())
        return [self.home / folder.removeprefix("~/") for folder in folders]

    def capture(self, **options):
        return capture(self.agent, self.home, self.extra_roots, **options)

    def sources(self):
        return sources_of(self.agent, self.home, self.extra_roots)

    def transcripts(self):
        return [(source, values_of(self.agent, source)) for source in self.sources()]


@pytest.fixture(
    params=[
        pytest.param((tool, case), id=f"{tool}:{case.name}")
        for tool in MODULES
        for case in cases_of(tool)
    ]
)
def built(request, home):
    tool, case = request.param
    case.build(home)
    return Built(registry.agent(tool), case, home)


@pytest.mark.parametrize("tool", MODULES)
def test_every_registered_agent_has_cases(tool):
    assert cases_of(tool)
    assert registry.agent(tool).name == tool


def test_every_file_is_claimed(built):
    files = list(files_of(built.agent, built.home, built.extra_roots))
    assert files
    assert [path for root, path in files if built.agent.sources(root, path) is None] == []


def test_every_source_has_a_name_of_its_own(built):
    origins = [source.origin for source in built.sources()]
    assert {origin.tool for origin in origins} == {built.agent.name}
    assert len({origin.name for origin in origins}) == len(origins)


def test_the_prompts_are_exactly_those_that_were_typed(built):
    assert sorted(built.capture().prompts) == sorted(built.case.prompts)


def test_every_record_is_understood(built):
    captured = built.capture()
    assert (captured.dead, captured.unrecognised) == ([], 0)


def test_injected_text_is_in_no_prompt_or_reply(built):
    captured = built.capture()
    said = captured.texts(Kind.PROMPT) + captured.texts(Kind.REPLY)
    assert [text for text in said if any(mark in text for mark in INJECTED_MARKS)] == []


def test_every_time_has_a_zone(built):
    assert all(message.at.tzinfo for message in built.capture().messages if message.at)


def test_resuming_at_every_record_changes_nothing(built):
    assert built.capture(resume=True) == built.capture()


def test_saved_state_holds_no_prompt(built):
    prompts = [prompt.encode() for prompt in built.case.prompts]
    for source, values in built.transcripts():
        parser = built.agent.parser(source.origin, None)
        for value in values:
            parser.feed(built.agent.slim(value))
            state = parser.save()
            assert not any(prompt in state for prompt in prompts)


def test_moving_the_home_changes_no_identity(built, tmp_path):
    def identities():
        messages = {(m.key, m.text, m.session) for m in built.capture().messages}
        return [source.origin for source in built.sources()], messages

    before = identities()
    built.home = Path(shutil.move(built.home, tmp_path / "autre dossier é"))
    assert identities() == before


def test_slimming_twice_is_slimming_once(built):
    for _, values in built.transcripts():
        for value in values:
            once = built.agent.slim(value)
            assert built.agent.slim(copy.deepcopy(once)) == once


def test_parsing_leaves_its_input_alone(built):
    for source, values in built.transcripts():
        slimmed = [built.agent.slim(value) for value in values]
        before = copy.deepcopy(slimmed)
        parser = built.agent.parser(source.origin, None)
        for value in slimmed:
            parser.feed(value)
        assert slimmed == before


def test_cutting_bulky_text_spares_prompts_and_replies(built):
    whole, cut = built.capture(), Capture()
    for source, values in built.transcripts():
        slimmed = [built.agent.slim(value) for value in values]
        for container, key in [slot for value in slimmed for slot in built.agent.bulky(value)]:
            if isinstance(container[key], str):
                container[key] = container[key][:40]
        cut.read(built.agent, source.origin, slimmed)
    for kind in (Kind.PROMPT, Kind.REPLY):
        assert cut.texts(kind) == whole.texts(kind)


def test_a_place_is_found(built):
    places = [
        built.agent.place(source, value)
        for source, values in built.transcripts()
        for value in values
    ]
    assert any(place and place.folder for place in places)


def slots_in(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield value, key
        if isinstance(item, dict | list):
            yield from slots_in(item)


def mutated(value, rng):
    """A copy with up to three fields, at any depth, removed or given the wrong type."""
    value = json.loads(json.dumps(value))
    for _ in range(rng.randint(0, 3)):
        if slots := list(slots_in(value)):
            container, key = rng.choice(slots)
            if rng.random() < 0.25:
                del container[key]
            else:
                container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return value


def test_garbage_is_at_worst_unreadable(built):
    agent, rng = built.agent, random.Random(built.case.name)
    transcripts = [(source, values) for source, values in built.transcripts() if values]
    passes = max(1, MUTATIONS // sum(len(values) for _, values in transcripts))
    for source, values in transcripts * passes:
        parser = agent.parser(source.origin, None)
        for value in (mutated(value, rng) for value in values):
            place = agent.place(source, value)
            assert place is None or isinstance(place.folder, str)
            value = agent.slim(value)
            for container, key in agent.bulky(value):
                assert key in (container if isinstance(container, dict) else range(len(container)))
            with suppress(UnreadableError):
                parsed = parser.feed(value)
                # Decoding checks that no field has taken a wrong type from the input.
                msgspec.msgpack.decode(msgspec.msgpack.encode(parsed), type=type(parsed))
            parser = agent.parser(source.origin, parser.save())
