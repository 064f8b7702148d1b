"""Loopback ports and the NATS password: chosen once, and remembered."""

import secrets
import socket

import msgspec
import structlog

from recalld.core import hub_address
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.state import StateFile, locked
from recalld.daemon.servers import users

log = structlog.get_logger()

LOOPBACK = "127.0.0.1"
_PORTS = range(20000, 32000)  # Below those that kernels give to outgoing connections.


class Addresses(msgspec.Struct):
    nats_password: str
    ports: dict[str, int]


def remembered(instance: Instance) -> Addresses | None:
    return _file(instance).load_or_forget()


def choose(instance: Instance, wanted: dict[str, int | None]) -> Addresses:
    """Give each name a free port: the one that is configured, or else the one it had."""
    with locked(instance.folder("run") / "addresses.lock"):
        known = remembered(instance) or Addresses(secrets.token_hex(24), {})
        ports = dict(known.ports)
        for name, configured in wanted.items():
            others = {port for other, port in (ports | _given(wanted)).items() if other != name}
            port = configured or ports.get(name)
            if port is None or port in others or not _is_free(port):
                setting = "hub.nats_port" if name == "nats" else f"{name}_port"
                if port and not configured and _is_known_to_machines(instance, name):
                    raise RecalldError(
                        f"Port {port} is in use, and joined machines look for the hub there. Free"
                        f" it, or set `{setting}` in {instance.config_path} and join them again."
                    )
                if configured:
                    raise RecalldError(
                        f"{instance.config_path}: `{setting}` is {port}, which is in use or not"
                        " allowed. Free it, change it, or remove it to have one chosen."
                    )
                taken, port = port, _free_port(others)
                if taken:
                    log.warning("port_taken", name=name, taken=taken, chosen=port)
            ports[name] = port
        chosen = Addresses(known.nats_password, ports)
        if chosen != known:
            _file(instance).save(chosen)
        return chosen


def of_api(instance: Instance) -> tuple[str, str, str]:
    """The URLs of the API, of the metrics, and of the API over TLS if the hub listens."""
    settings = instance.settings
    wanted = {"api": settings.api_port, "metrics": settings.metrics_port}
    if settings.hub.listen:
        wanted["hub.api"] = settings.hub.api_port
    ports, hub_url = choose(instance, wanted).ports, ""
    if settings.hub.listen:
        hub_url = (
            f"https://{hub_address.host_and_port(hub_address.address(instance), ports['hub.api'])}"
        )
    api, metrics = (f"http://{LOOPBACK}:{ports[name]}" for name in ("api", "metrics"))
    return api, f"{metrics}/metrics", hub_url


def _is_known_to_machines(instance: Instance, name: str) -> bool:
    theirs = ("nats", "hub.api" if instance.settings.hub.listen else "api")
    return name in theirs and bool(users.applied(instance).load_or_forget())


def _given(wanted: dict[str, int | None]) -> dict[str, int]:
    return {name: port for name, port in wanted.items() if port}


def _file(instance: Instance) -> StateFile[Addresses]:
    return StateFile(instance.folder("state") / "addresses.json", Addresses)


def _free_port(besides: set[int]) -> int:
    for _ in range(200):
        port = secrets.choice(_PORTS)
        if port not in besides and _is_free(port):
            return port
    raise RecalldError(f"No port on {LOOPBACK} can be opened. Is the loopback interface up?")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
