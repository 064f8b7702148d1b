import json
import subprocess
import sys
from pathlib import Path

import pytest

from recalld.core.logs import LOG_BYTES, OLD_LOGS, without_passwords

SECRET = "hunter" + "2x"


def log_in_a_process(path, code):
    start = (
        "import logging, pathlib, sys, structlog; from recalld.core.logs import log_to_file\n"
        "path = pathlib.Path(sys.argv[1]); log_to_file(path); log = structlog.get_logger()\n"
    )
    subprocess.run([sys.executable, "-c", start + code, path, SECRET], check=True)
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://me:{}@db/recalld",
        "postgresql://me:a/b@{}@db/recalld",
        "postgresql://db/recalld?password={}&sslmode=require",
        "host=db password='a {}'",
        "nats://{}@db:4222",
        "nats://one:4222,nats://me:{}@db:4222",
    ],
)
def test_passwords_are_masked_and_the_host_stays(text):
    masked = without_passwords(text.format(SECRET))
    assert SECRET not in masked
    assert "db" in masked


def test_a_log_is_json_with_no_local_variables_or_passwords(tmp_path):
    failure, library = log_in_a_process(
        tmp_path / "log",
        "def parse(line): raise ValueError('unreadable')\n"
        "try: parse(sys.argv[2])\n"
        "except ValueError: log.exception('failed', url=f'nats://me:{sys.argv[2]}@hub')\n"
        "logging.getLogger('nats').warning('slow %s', 'consumer')",
    )
    assert "ValueError: unreadable" in failure["exception"]
    assert SECRET not in json.dumps(failure)
    assert (library["event"], library["level"]) == ("slow consumer", "warning")


def test_logs_are_rotated_and_old_ones_go(tmp_path):
    code = f"for n in range(20): log.info('x' * {LOG_BYTES // 3}, n=n)"
    assert log_in_a_process(tmp_path / "log", code)[-1]["n"] == 19
    sizes = [path.stat().st_size for path in tmp_path.glob("log*")]
    assert len(sizes) == OLD_LOGS + 1
    assert max(sizes) <= LOG_BYTES


def test_a_torn_line_does_not_spoil_the_next(tmp_path):
    (tmp_path / "log").write_text('{"event": "whole but for its newline"}')
    assert log_in_a_process(tmp_path / "log", "log.info('next')")[1]["event"] == "next"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_log_outlives_a_full_disk_and_counts_what_it_lost(tmp_path):
    (tmp_path / "log").symlink_to("/dev/full")
    code = "log.info('one'); log.info('two'); path.unlink(); log.info('three'); log.info('four')"
    events = [line["event"] for line in log_in_a_process(tmp_path / "log", code)]
    assert events == ["2 log lines could not be written", "three", "four"]
