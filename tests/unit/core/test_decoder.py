import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.core.decoder import decode, is_too_deep, is_whole
from recalld.core.events import Reason
from recalld.core.text import storable

RECORD = {
    "parentUuid": None,
    "message": {
        "content": [{"type": "text", "text": 'a } " { \\'}, {"type": "image", "source": {"n": 1}}],
        "usage": {"timestamp": 7},
    },
    "uuid": "é",
}
LINE = msgspec.json.encode(RECORD)

texts = st.text('ab{}[]",:\\\n é', max_size=8)
trees = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=10,
)
records = st.dictionaries(texts, trees, min_size=1, max_size=4)


def nested(depth):
    return b'{"a":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    "line",
    [
        LINE,
        LINE + b"\r\n",
        b"\xef\xbb\xbf" + LINE,
        b"\x00" * 512 + LINE,
        LINE + b"\x00" * 512,
        b" \x00\t" + LINE.replace(b',"uuid"', b',\x00\x00"uuid"'),
    ],
)
def test_padding_reads_as_a_clean_line_does(line):
    assert decode(line) == decode(LINE)
    assert decode(line).values == (RECORD,)
    assert is_whole(line)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (rb'"a\u0000b"', "a\x00b"),
        (b'"\x1b[31m\t\x07"', "\x1b[31m\t\x07"),
        (rb'"C:\\new\\ud83c"', r"C:\new\ud83c"),
        (rb'"a \ud83c b \ud83c\udf89"', "a \ufffd b 🎉"),
        (rb'{"\udc00":["\udfff"]}', {"\ufffd": ["\ufffd"]}),
        (b'"a \xff\xfe b"', "a \ufffd\ufffd b"),
        ('"a\u2028b"'.encode(), "a\u2028b"),
        (b"[NaN,-Infinity]", [None, None]),
        (b"1e999", "1e999"),
        (b"9" * 30, int("9" * 30)),
        (b"9" * 5000, "9" * 5000),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_odd_value_is_kept_and_can_be_encoded_again(written, value):
    decoded = decode(b'{"v":' + written + b"}")
    assert decoded.fault is None
    assert msgspec.json.decode(msgspec.json.encode(decoded.values)) == [{"v": value}]


@pytest.mark.parametrize("line", [b"[]", b"12", b'"text"', b"null", b"[" + LINE + b"]", b"NaN"])
def test_json_that_is_no_object_is_a_fault(line):
    decoded = decode(line)
    assert decoded.values == ()
    assert (decoded.fault.reason, decoded.fault.payload) == (Reason.UNEXPECTED_SHAPE, line.decode())


def test_a_line_of_nuls_is_a_fault():
    assert decode(b"\x00" * 100).fault.reason is Reason.INVALID_JSON
    assert not is_whole(b"\x00" * 100)


def test_no_cut_makes_an_inner_object_a_record():
    for end in range(1, len(LINE)):
        decoded = decode(LINE[:end])
        assert decoded.values == ()
        assert decoded.fault.payload == LINE[:end].decode(errors="replace").strip()
        assert not is_whole(LINE[:end])


def test_a_record_that_lost_its_start_gives_no_inner_object():
    for start in range(1, len(LINE)):
        assert decode(LINE[start:]).values == ()


@pytest.mark.parametrize("gap", [b"", b"\x00" * 9])
def test_a_whole_record_is_saved_wherever_its_neighbour_was_cut(gap):
    for end in range(1, len(LINE)):
        fragment = LINE[:end]
        for line in (fragment + gap + LINE, LINE + gap + fragment):
            decoded = decode(line)
            assert decoded.values == (RECORD,), line
            assert decoded.fault.payload == fragment.decode(errors="replace").strip()


def test_a_whole_record_is_saved_from_between_two_fragments():
    decoded = decode(LINE[:30] + LINE + LINE[:40])
    assert decoded.values == (RECORD,)
    assert decoded.fault.payload == f"{LINE[:30].decode()}\n{LINE[:40].decode()}"


def test_nesting_stops_at_two_hundred():
    assert decode(nested(200)).fault is None
    assert decode(b"\x00" + nested(200)).fault is None
    for depth in (201, 1_000_000):
        assert decode(nested(depth)).fault.reason is Reason.TOO_DEEP


@given(st.lists(st.booleans(), min_size=197, max_size=202), st.sampled_from(["[{", 1, [], {}]))
def test_a_decoded_value_is_as_deep_as_its_brackets(objects, value):
    for is_object in objects:
        value = {"a": "]", "b": value} if is_object else [[], value]
    line = json.dumps({"top": value}).encode()
    assert (decode(line).fault is not None) == is_too_deep(line)


def test_brackets_in_strings_and_siblings_are_not_nesting():
    value = {"a": '\\"' + "[{" * 50_000 + "\\", "b": [[1]] * 50_000, "c": "[" * 300}
    assert decode(json.dumps(value).encode()).values == (value,)


def test_a_fragment_cannot_smuggle_in_a_deep_record():
    assert decode(b'{"a":"b' + nested(5000)).values == ()
    assert decode(b'{"a":"b' + nested(201)).values == ()


@pytest.mark.parametrize(
    "unit",
    [b'{"a":"', b'"', b"\\", b"}", b'{"a":1,}', b'"\x00', b'\\"}', b'{"timestamp":"}', b"{}x"],
)
def test_a_hostile_line_of_megabytes_ends_as_a_fault(unit):
    assert decode(b"x" + unit * (1_000_000 // len(unit)) + b"}").fault


@given(st.lists(records, min_size=1, max_size=3), st.sampled_from([b"", b" ", b"\x00\x00"]))
def test_glued_records_all_come_out(values, gap):
    decoded = decode(gap.join(map(msgspec.json.encode, values)))
    assert (list(decoded.values), decoded.fault) == (values, None)


@given(records, st.data())
def test_a_cut_record_is_only_a_fault(value, data):
    line = msgspec.json.encode(value)
    decoded = decode(line[: data.draw(st.integers(1, len(line) - 1))])
    assert decoded.fault
    assert decoded.values == ()


@given(
    st.lists(st.sampled_from([LINE, b'{"a":', rb'"\ud800"', b"}", b"\x00"]) | st.binary(max_size=3))
)
def test_any_bytes_give_something_that_can_be_stored(pieces):
    decoded = decode(b"".join(pieces))
    assert decoded.values or decoded.fault
    msgspec.json.encode(decoded)
    assert not decoded.fault or decoded.fault.payload == storable(decoded.fault.payload)
