import os
import plistlib
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from recalld.core.instance import Instance
from recalld.daemon import control
from recalld.daemon.install import service
from recalld.daemon.install.managers import Launchd, Systemd

DEPLOY = Path(__file__).parents[2] / "deploy"
AWKWARD = 'my "agent" 100% $HOME \\ ü'

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs systemd's file")

# Stands in for `systemctl --user`, which has no manager to talk to in a test.
SYSTEMCTL = """#!/bin/sh
echo "$*" >> "$HOME/calls"
case "$2" in
    start) {python} -m recalld.daemon.main --background & ;;
    is-active) {python} -m recalld status ;;
esac
"""


def values(unit, key):
    """The words of a setting, unquoted as systemd does."""
    lines = [line.partition("=") for line in unit.read_text().splitlines()]
    words = [word for name, _, value in lines if name == key for word in shlex.split(value)]
    return [word.replace("%%", "%") for word in words]


@on_linux
def test_the_installed_unit_runs_in_an_empty_environment_and_talks_to_systemd(recalld):
    agents = {"CLAUDE_CONFIG_DIR": recalld.home / AWKWARD, "CODEX_HOME": "relative"}
    said = recalld("service", "install", env=agents | {"UNRELATED": "1"}).stdout
    assert "No service manager" in said
    state = recalld.json("service", "status")
    assert (state["running"], state["active"]) == (True, False)
    recalld("stop")

    unit = Path(state["path"])
    assert unit == recalld.home / ".config/systemd/user/recalld.service"
    environment = dict(word.split("=", 1) for word in values(unit, "Environment"))
    assert environment["CLAUDE_CONFIG_DIR"] == str(recalld.home / AWKWARD)
    assert environment["CODEX_HOME"] == str(recalld.home / "relative")
    assert "UNRELATED" not in environment

    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
    ):
        manager.bind(f"{folder}/notify")
        manager.settimeout(60)
        environment |= {"NOTIFY_SOCKET": f"{folder}/notify", "WATCHDOG_USEC": "600000"}
        daemon = subprocess.Popen(values(unit, "ExecStart"), env=environment, cwd="/")
        while manager.recv(100) != b"READY=1":
            pass
        status = control.status(recalld.instance)
        assert (status.ready, status.pids["daemon"]) == (True, daemon.pid)
        assert [manager.recv(100), manager.recv(100)] == [b"WATCHDOG=1"] * 2
        daemon.terminate()
        while manager.recv(100) != b"STOPPING=1":
            pass
    assert daemon.wait(60) == 0
    assert not any(control.status(recalld.instance).pids.values())

    assert "Your data stays" in recalld("service", "uninstall").stdout
    assert not unit.exists()
    recalld("service", "status", exits=1)


@on_linux
def test_a_running_manager_is_the_one_that_starts_the_daemon(recalld, tmp_path):
    (tmp_path / "systemctl").write_text(SYSTEMCTL.format(python=shlex.quote(sys.executable)))
    (tmp_path / "systemctl").chmod(0o700)
    recalld.env["PATH"] = f"{tmp_path}:{recalld.env['PATH']}"
    first = recalld.json("start")["pids"]["daemon"]
    assert recalld.json("service", "install")["active"] is True
    assert recalld.json("status")["pids"]["daemon"] != first
    assert recalld.json("service", "uninstall")["running"] is False
    calls = (recalld.home / "calls").read_text().replace("--user ", "").splitlines()
    assert [call for call in calls if not call.startswith(("show", "is-active"))] == [
        "daemon-reload",
        "enable recalld.service",
        "start --no-block recalld.service",
        "disable --now recalld.service",
        "daemon-reload",
    ]


@pytest.mark.skipif(
    not (shutil.which("systemd-analyze") or os.environ.get("CI")), reason="needs systemd-analyze"
)
def test_systemd_accepts_every_unit_and_would_refuse_a_typo(instance, tmp_path):
    def verify(*units):
        command = ["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, result.stderr

    units = list((DEPLOY / "systemd").iterdir())
    for number, name in enumerate(["with space 100%", AWKWARD]):
        (tmp_path / name).symlink_to(sys.executable)
        units.append(tmp_path / f"rendered{number}.service")
        text = Systemd(instance).render([str(tmp_path / name), "run"], {"CODEX_HOME": AWKWARD})
        units[-1].write_bytes(text)
    assert verify(*units) == (0, "")
    units[-1].write_bytes(text.replace(b"WatchdogSec", b"WatchdogSecs"))
    assert verify(units[-1])[0] != 0


def test_the_launch_agent_keeps_the_command_and_the_agents_folders(environment):
    instance = Instance({**environment, "CODEX_HOME": "/<a> & b"})
    agent = plistlib.loads(Launchd(instance).render(["/p", "run"], service.environment(instance)))
    assert agent["ProgramArguments"] == ["/p", "run"]
    assert agent["EnvironmentVariables"]["CODEX_HOME"] == "/<a> & b"
    assert agent["EnvironmentVariables"]["RECALLD_HOME"] == os.fspath(instance.home)
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert agent["ProcessType"] == "Interactive"


def test_a_service_keeps_its_roles_and_the_keys_that_the_settings_name(instance, environment):
    instance.folder("state")
    instance.config_path.write_text(
        '[embeddings]\napi_key_variable = "A"\n[distil]\napi_key_variable = "B"\n'
        '[distil.github]\ntoken_variable = "C"\n'
    )
    wanted = {"A": "1", "B": "2", "C": "3", "RECALLD_ROLES": "consumers"}
    assert wanted.items() <= service.environment(Instance({**environment, **wanted})).items()


@pytest.mark.parametrize("manager", [Systemd, Launchd])
def test_a_second_instance_gets_a_service_of_its_own(manager, instance, environment):
    first = manager(instance)
    first.path.parent.mkdir(parents=True)
    first.path.write_bytes(first.render(["/p"], service.environment(instance)))
    other = Instance({**environment, "RECALLD_HOME": f"{instance.home}2"})
    assert manager(instance).path == first.path != manager(other).path
