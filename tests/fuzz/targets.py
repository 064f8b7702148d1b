"""What must hold for any input. Each target takes bytes, and needs no fuzzer to be run."""

import json
import tempfile
from collections import Counter
from datetime import UTC, datetime
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import msgspec

from recalld.agents import MODULES, registry
from recalld.agents.base import Kind, UnreadableError
from recalld.agents.tags import without_injections
from recalld.core.decoder import decode
from recalld.core.redaction import Redactor
from recalld.search.index.bulk import occurrences
from recalld.search.index.terms import fold, term_hash, terms
from recalld.search.query_text import read_wording
from tests.fuzz.choices import Choices, bend
from tests.support.isolation import CACHE
from tests.support.parsing import sources_of, values_of

TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4" * 3
_RECORDS = 6


def decoding(data):
    """It never raises, drops nothing in silence, and agrees with `json` on what is plain JSON."""
    decoded = decode(data)
    assert decoded.values or decoded.fault
    assert all(type(value) is dict for value in decoded.values)
    assert msgspec.json.decode(msgspec.json.encode(decoded.values)) == list(decoded.values)
    if decoded.fault:
        msgspec.json.encode(decoded.fault)
    try:
        plain = json.loads(data.decode())
        json.dumps(plain, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return
    if type(plain) is dict and data.count(b"{") + data.count(b"[") <= 200 and len(data) < 4000:
        assert (decoded.values, decoded.fault) == ((plain,), None)


@cache
def _redactor():
    return Redactor((), CACHE)


def redaction(data):
    """No surroundings hide a token, and a second pass changes nothing."""
    before, _, after = data.decode(errors="replace").partition("\x01")
    text, redactor = f"{before} {TOKEN} {after}", _redactor()
    for redact in (redactor.text, redactor.damaged):
        assert TOKEN[4:] not in (once := redact(text))
        assert redact(once) == once
    values = [{before: [text, {"name": after, "value": text}], text: after}, *decode(data).values]
    redactor.values([values])
    assert TOKEN[4:] not in msgspec.json.encode(values[0]).decode()


def query(data):
    """Any text is a query, and the index has the terms that the same text is searched by."""
    text = data.decode(errors="surrogateescape")
    found = occurrences([text.encode("utf-8", "replace")])
    assert Counter(found.hashes.tolist()) == Counter(map(term_hash, terms(text)))
    if text.strip():
        wording = read_wording(text, datetime(2026, 3, 31, tzinfo=UTC), quotes=True)
        assert wording.terms or wording.phrases
        assert set(wording.terms) <= set(terms(text))
        for phrase in filter(None, [*wording.phrases, wording.literal]):
            phrase.spans(fold(text), most=3)


@cache
def _sessions(name):
    """The sources of the conformance suite's cases, and their values."""
    agent, found, scratch = registry.agent(name), [], tempfile.TemporaryDirectory()
    for case in import_module(f"tests.agent_cases.{MODULES[name]}").CASES:
        home = Path(scratch.name, case.name)
        case.build(home)
        sources = sources_of(agent, home, [home / "agent-logs"] if case.config else [])
        found += [(source, values) for source in sources if (values := values_of(agent, source))]
    return found, scratch


def bent_session(name, data):
    """A real source, and a run of its records with changes."""
    choices = Choices(data)
    source, values = choices.pick(_sessions(name)[0])
    start = choices.below(len(values))
    records = json.loads(json.dumps(values[: min(start, 1)] + values[start : start + _RECORDS]))
    while choices:
        bend(choices.pick(records), values, choices)
    return source, [json.dumps(record).encode() for record in records]


def parsing(name, data):
    """Slimming never raises, as that would hold up the file. A parser only refuses in words."""
    agent = registry.agent(name)
    source, lines = bent_session(name, data)
    parser = agent.parser(source.origin, None)
    for line in lines:
        values = decode(line).values
        for value in values:
            place = agent.place(source, value)
            assert place is None or type(place.folder) is str
        for value in map(agent.slim, values):
            for container, key in agent.bulky(value):
                _ = container[key]
            stored, resumed = msgspec.json.encode(value), agent.parser(source.origin, parser.save())
            assert _fed(parser, stored) == _fed(resumed, stored)


def _fed(parser, stored):
    value = msgspec.json.decode(stored)
    try:
        parsed = parser.feed(value)
    except UnreadableError as error:
        return error.reason
    assert msgspec.json.encode(value) == stored
    assert parsed.title is None or type(parsed.title) is str
    for message in without_injections(parsed.messages):
        assert type(message.kind) is Kind
        assert all(type(text) is str for text in (message.key, message.text, *message.files))
        labels = (message.session, message.subagent, message.branch, message.tool_name)
        assert all(label is None or type(label) is str for label in labels)
        assert message.at is None or (message.at.tzinfo and message.at.astimezone(UTC))
        for number, bits in (
            (message.exit_code, 31),
            (message.revision, 63),
            (message.position, 63),
        ):
            assert number is None or (type(number) is int and -(2**bits) <= number < 2**bits)
    return parsed


TARGETS = {"decoding": decoding, "redaction": redaction, "query": query} | {
    name: partial(parsing, name) for name in MODULES
}
