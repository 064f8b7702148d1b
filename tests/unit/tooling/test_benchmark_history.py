import json
from collections import Counter

import pytest

from benchmarks.history import write_coding_history, write_prose_history
from recalld.core.compression import zstd

MEGABYTES = 30
CHUNK = 512 * 1024


def transcripts(home):
    return {path.relative_to(home): path.read_bytes() for path in sorted(home.rglob("*.jsonl"))}


def weigh(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def parts(line):
    """Bytes by part, counted from the file and not by the generator."""
    record = json.loads(line)
    if record["type"] == "progress":
        return Counter(progress=len(line))
    found = Counter(copies=weigh(record["toolUseResult"]) if "toolUseResult" in record else 0)
    content = record.get("message", {}).get("content", [])
    for block in [{"text": content}] if isinstance(content, str) else content:
        found["prose"] += len(block.get("text") or block.get("thinking") or "")
        found["tools"] += sum(weigh(block[key]) for key in ("input", "content") if key in block)
    return found


@pytest.fixture(scope="module")
def coding(tmp_path_factory):
    home = tmp_path_factory.mktemp("history")
    return write_coding_history(home, MEGABYTES), transcripts(home)


def test_a_coding_history_has_the_proportions_of_a_real_one(coding):
    _, files = coding
    lines = b"".join(files.values()).splitlines()
    size = sum(map(len, lines))
    shares = {part: count / size for part, count in sum(map(parts, lines), Counter()).items()}

    assert size == pytest.approx(MEGABYTES * 1e6, rel=0.05)
    assert len(files) == round(273 * MEGABYTES / 351)
    assert len(lines) == pytest.approx(96_000 * MEGABYTES / 351, rel=0.05)
    assert shares == pytest.approx(
        {"prose": 0.014, "tools": 0.17, "copies": 0.43, "progress": 0.20}, rel=0.05
    )
    assert any("subagents" in path.parts for path in files)


def test_a_coding_history_compresses_like_a_real_one(coding):
    files = coding[1].values()
    chunks = [data[at : at + CHUNK] for data in files for at in range(0, len(data), CHUNK)]
    packed = sum(len(zstd.compress(chunk, 1)) for chunk in chunks)

    assert packed / sum(map(len, files)) == pytest.approx(0.14, abs=0.015)


def test_each_file_ends_with_a_word_that_is_nowhere_else(coding):
    history, files = coding
    everything = b"".join(files.values())
    endings = b"".join(data.splitlines()[-1] for data in files.values())

    assert len(set(history.planted)) == len(files)
    for word in history.planted:
        assert everything.count(word.encode()) == endings.count(word.encode()) == 1


def test_the_seed_alone_decides_a_history(tmp_path):
    def written(name, seed):
        return write_coding_history(tmp_path / name, 2, seed), transcripts(tmp_path / name)

    assert written("first", 7) == written("again", 7) != written("other", 8)


def test_a_prose_history_has_the_passages_asked_for_and_an_answer_to_every_query(tmp_path):
    history = write_prose_history(tmp_path, 2050)
    text = b"".join(transcripts(tmp_path).values()).decode()

    assert len(text.splitlines()) == 2050
    assert set(history.queries) == {"rare words", "common words", "whole prompts"}
    for queries in history.queries.values():
        assert queries
        assert all(query in text for query in queries)
