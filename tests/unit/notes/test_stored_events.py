"""What is in journals and the log keeps its names, whatever the classes are called."""

from typing import get_args

import msgspec

from recalld.distil import shapes, verdicts
from recalld.notes import events, tenants


def test_note_events_keep_their_tags():
    tags = [event.__struct_config__.tag for event in get_args(events.AnyEvent)]
    released = ["written", "confirmed", "verified", "observed", "superseded", "pinned", "voted"]
    assert tags == [*released, "reinstated"]


def test_an_observation_keeps_its_field_names():
    check = {"state": "broken", "commit": "abc", "clone": "1"}
    stored = {"anchor": "file:a", "sighting": check}
    event = msgspec.convert(stored | {"type": "observed"}, events.AnyEvent)
    assert events.entry("id", event).body == stored


def test_distillation_keeps_its_tags():
    assert msgspec.to_builtins(shapes.Fold("a")) == {"type": "fold", "thread": "a"}
    assert msgspec.to_builtins(shapes.ModelAnswer("q", "a"))["type"] == "answer"


def test_the_journal_keeps_its_topics():
    assert (events.TOPIC, tenants.TOPIC, verdicts.TOPIC) == ("note", "tenant", "candidate")
