"""Each stated limit, tried on a running instance. `python -m tests.soak.capped` runs them all.

A trial is a generator: it writes its input, yields, and then has recalld deal with it.
"""

import json
import os
import time
from itertools import islice
from random import Random

import httpx

from benchmarks import meters
from tests.soak.compression import zstd
from tests.support.cursor import EditorStore, prompt
from tests.support.transcripts import Transcript

MIB = 1024**2
_OUTPUT = "tests/test_cart.py::test_total PASSED in 0.02s with rate 0.19 and 3 items\n"


def _filler(size):
    return (_OUTPUT * (size // len(_OUTPUT) + 1))[:size]


def _is_dead_alone(recalld, transcript, reason):
    """It is the second line of three."""
    recalld("sync")
    letters = [x for x in recalld.json("dead", "list")["dead"] if x["path"] == str(transcript.path)]
    assert [(letter["line"], letter["reason"]) for letter in letters] == [(2, reason)]
    messages = recalld.json("show", transcript.session)["messages"]
    assert [message["text"] for message in messages] == ["before", "after"]


def _is_found(recalld, word):
    return any(word in hit["text"] for hit in recalld.json("search", word, "--all")["results"])


def _is_trimmed(recalld):
    health = recalld.json("sync")
    assert (health["ok"], health["trimmed"], health["records"]["stored"]) == (True, 1, 3)
    assert _is_found(recalld, "aardvark")
    assert _is_found(recalld, "after")


def _request(recalld, path, **options):
    url = recalld.json("status")["api_url"] + path
    token = recalld.json("token", "create", f"limit-{Random().getrandbits(32)}")["token"]
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
    return httpx.post(url, headers=headers, trust_env=False, timeout=60, **options)


def file_of_1_1_gb(recalld):
    transcript, random, records = Transcript(recalld.home), Random(1), 1
    words = [random.randbytes(4).hex() for _ in range(20_000)]
    transcript.say("aardvark")
    while transcript.path.stat().st_size < 1.1e9:
        output = " ".join(random.choices(words, k=200)) + _filler(8000)
        transcript.say("Run the tests").tool_result(output, toolUseResult={"stdout": output})
        records += 2
    transcript.say("zebra")
    yield
    health = recalld.json("sync")
    assert (health["ok"], health["records"]["stored"]) == (True, records + 1)
    assert _is_found(recalld, "aardvark")
    assert _is_found(recalld, "zebra")


def line_of_70_mb_of_tool_output(recalld):
    Transcript(recalld.home).say("before").tool_result("aardvark " + _filler(70_000_000)).say(
        "after"
    )
    yield
    _is_trimmed(recalld)


def line_of_70_mb_of_prompt(recalld):
    Transcript(recalld.home).say("before", "aardvark 🛒 " + _filler(70_000_000), "after")
    yield
    _is_trimmed(recalld)


def line_of_70_mb_with_a_private_tag(recalld):
    output = f"aardvark <private>x</private> {_filler(70_000_000)}"
    Transcript(recalld.home).say("before").tool_result(output).say("after")
    yield
    _is_trimmed(recalld)


def line_of_70_mb_of_small_values(recalld):
    blocks = [{"type": "text", "text": f"aardvark {n} {_OUTPUT}"} for n in range(600_000)]
    Transcript(recalld.home).say("before").tool_result(blocks).say("after")
    yield
    _is_trimmed(recalld)


def line_of_70_mb_that_breaks_off(recalld):
    transcript = Transcript(recalld.home).say("before")
    transcript.write(transcript.line(_filler(70_000_000))[:-9] + b"\n").say("after")
    yield
    _is_dead_alone(recalld, transcript, "invalid_json")


def record_of_256_mib(recalld):
    transcript = Transcript(recalld.home).say("before")
    line = transcript.line([{"type": "tool_result", "tool_use_id": "t", "content": "aardvark @"}])
    padding = _filler(256 * MIB + 2 - len(line)).replace("\n", " ").encode()
    transcript.write(line.replace(b"@", padding)).say("after")
    yield
    _is_trimmed(recalld)


def record_over_256_mib(recalld):
    transcript = Transcript(recalld.home).say("before", "x" * 256 * MIB, "after")
    yield
    _is_dead_alone(recalld, transcript, "too_large")


def compressed_record_of_2_gib(recalld):
    name = "rollout-2026-01-01T00-00-00-01a2abb7-5fa6-7702-bb9f-42fbf2a2860a.jsonl.zst"
    (folder := recalld.home / ".codex/archived_sessions").mkdir(parents=True)
    with zstd.open(folder / name, "wb") as file:
        file.writelines([b'{"text": "', *[b"x" * MIB] * 2048, b'"}\n'])
    yield
    recalld("sync")
    assert [letter["reason"] for letter in recalld.json("dead", "list")["dead"]] == ["too_large"]


def sqlite_row_over_256_mib(recalld):
    EditorStore(recalld.home).chat("chat", map(prompt, ["aardvark", "x" * 256 * MIB, "zebra"]))
    yield
    recalld("sync")
    assert [letter["reason"] for letter in recalld.json("dead", "list")["dead"]] == ["too_large"]
    assert _is_found(recalld, "zebra")


def old_gemini_file_over_256_mib(recalld):
    (folder := recalld.home / ".gemini/tmp/shop/chats").mkdir(parents=True)
    session = {"sessionId": "old", "messages": [{"type": "user", "content": "x" * 256 * MIB}]}
    (folder / "session-2026-01-01T00-00-old.json").write_text(json.dumps(session))
    yield
    recalld("sync")
    assert [letter["reason"] for letter in recalld.json("dead", "list")["dead"]] == ["too_large"]


def record_nested_ten_million_deep(recalld):
    transcript = Transcript(recalld.home).say("before")
    transcript.write(b'{"a":' * 10**7 + b"1" + b"}" * 10**7 + b"\n").say("after")
    yield
    _is_dead_alone(recalld, transcript, "too_deep")


def record_nested_200_and_201_deep(recalld):
    fits, deep = Transcript(recalld.home), Transcript(recalld.home).say("before")
    nested = json.loads("[" * 199 + "]" * 199)
    fits.say("armadillo", extra=nested)
    deep.say("too deep", extra=[nested]).say("after")
    yield
    _is_dead_alone(recalld, deep, "too_deep")
    assert _is_found(recalld, "armadillo")


def note_of_16_kb_and_a_byte_more(recalld):
    text = "basilisk " + _filler(16 * 1024 - 10) + "."
    yield
    assert recalld.json("remember", text, "--scope", "global")["text"] == text
    assert "16 KB" in recalld("remember", text + ".", "--scope", "global", exits=2).stderr


def request_of_1_mib_and_a_byte_more(recalld):
    body = json.dumps({"q": "cart"}).encode().ljust(MIB)
    yield
    assert _request(recalld, "/v1/search", content=body).status_code == 200
    assert _request(recalld, "/v1/search", content=body + b" ").status_code == 413


def query_of_100_kb(recalld):
    Transcript(recalld.home).say("The cassowary is in the cart")
    numbers = (f"word{number}x" for number in range(10**6))
    query = " ".join([*islice(numbers, 5000), "cassowary", *islice(numbers, 5200)])
    recalld("sync")
    yield
    assert "cassowary" in recalld.json("search", query, "--all")["results"][0]["text"]


def import_over_4_mb(recalld):
    (path := recalld.home / "NOTES.md").write_text(_filler(4 * MIB + 1))
    yield
    assert "4 MB" in recalld("import", path, exits=1).stdout


def idling_beside_an_unreadable_source(recalld):
    """For a minute, which takes in a scheduled reconcile. A retry loop would cost far more."""
    Transcript(recalld.home).say("before")
    os.mkfifo(Transcript(recalld.home).path)
    yield
    recalld("sync")
    assert _is_found(recalld, "before")
    time.sleep(20)  # The daemon warms its search once capture is quiet.
    daemon = recalld.json("status")["pids"]["daemon"]
    before = meters.cpu_seconds(meters.tree(daemon))
    time.sleep(60)
    share = (meters.cpu_seconds(meters.tree(daemon)) - before) / 60
    print(f"Idle CPU: {share:.2%} of a core")
    assert share < 0.01
    assert [x["reason"] for x in recalld.json("dead", "list")["dead"]] == ["unreadable_source"]


SMALL = (
    record_nested_200_and_201_deep,
    note_of_16_kb_and_a_byte_more,
    request_of_1_mib_and_a_byte_more,
    query_of_100_kb,
    import_over_4_mb,
)
LARGE = (
    file_of_1_1_gb,
    line_of_70_mb_of_tool_output,
    line_of_70_mb_of_prompt,
    line_of_70_mb_with_a_private_tag,
    line_of_70_mb_of_small_values,
    line_of_70_mb_that_breaks_off,
    record_of_256_mib,
    record_over_256_mib,
    compressed_record_of_2_gib,
    sqlite_row_over_256_mib,
    old_gemini_file_over_256_mib,
    record_nested_ten_million_deep,
    idling_beside_an_unreadable_source,
)
