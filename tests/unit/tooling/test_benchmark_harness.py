import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from benchmarks.bench import Corpus
from benchmarks.history import History
from benchmarks.isolation import environment as measured_environment
from benchmarks.meters import BenchmarkError
from benchmarks.report import Figure


@pytest.mark.parametrize(
    ("absolute", "readings", "verdict"),
    [
        (False, {"recalld": [1, 4, 90], "agentsview": [10]}, "met"),
        (False, {"recalld": [6], "agentsview": [10]}, "missed"),
        (False, {"recalld": [0.1]}, "not judged"),
        (True, {"recalld": [0.6], "agentsview": [10]}, "missed"),
        (True, {"recalld": [0.0]}, "met"),
        (True, {"agentsview": [0.1]}, "not judged"),
    ],
)
def test_a_target_is_met_only_by_a_measured_median_within_it(absolute, readings, verdict):
    assert Figure("Capture", "s", 0.5, absolute, readings=readings).verdict == verdict


def test_a_capture_that_misses_one_planted_word_gets_no_figure(tmp_path):
    corpus = Corpus(tmp_path, History(["first", "second"], {}))
    hasty = SimpleNamespace(name="hasty", finds=lambda word: word == "first")

    with pytest.raises(BenchmarkError, match="1 of 2 planted words, such as second"):
        corpus.check_whole(hasty)


def test_a_measured_program_sees_neither_the_users_agents_nor_a_proxy(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "mine"))
    variables = measured_environment(tmp_path / "scratch")
    proxy = urlsplit(variables["HTTPS_PROXY"])

    assert variables["HOME"] == str(tmp_path / "scratch")
    assert not {"CLAUDE_CONFIG_DIR", "RECALLD_HOME"} & variables.keys()
    assert proxy.hostname == "127.0.0.1"
    with pytest.raises((ConnectionRefusedError, TimeoutError)):
        socket.create_connection((proxy.hostname, proxy.port), timeout=1)
