"""How an agent's command is run. The real ones are in tests/clients."""

import psutil
import pytest

from recalld.core.settings import Distil
from recalld.distil import models
from tests.support.waiting import wait_for


def command(folder, script, **settings):
    if script:
        (folder / "claude").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}")
        (folder / "claude").chmod(0o700)
    return models.open_model(Distil(judge="claude", **settings), {"PATH": str(folder)})


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("", "cannot be run"),
        ("cat >&2; echo; echo '\nNot logged in' >&2; exit 1", "1: Not logged in$"),
    ],
)
def test_a_command_that_fails_is_an_outage_with_its_cause(tmp_path, script, cause):
    with pytest.raises(models.ModelDownError, match=cause):
        command(tmp_path, script).complete("a prompt")


def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    script = f"sleep 600 & echo $! > {tmp_path}/child; wait"
    with pytest.raises(models.ModelTimeoutError):
        command(tmp_path, script, call_seconds=1).complete("a prompt")
    child = int((tmp_path / "child").read_text())

    def has_ended():
        try:
            return psutil.Process(child).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended)


def test_codex_is_run_without_the_users_mcp_servers(tmp_path):
    (tmp_path / "codex").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "codex").chmod(0o700)
    (tmp_path / "config.toml").write_text('[mcp_servers.mail]\ncommand = "x"\n')
    environ = dict.fromkeys(("PATH", "HOME", "CODEX_HOME"), str(tmp_path))

    arguments = models.open_model(Distil(judge="codex"), environ).complete("a prompt")

    assert "-c mcp_servers.mail.enabled=false" in arguments
