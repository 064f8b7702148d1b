"""Letting machines in and shutting them out: the database decides, and NATS is told."""

import subprocess
from collections.abc import Collection
from datetime import datetime, timedelta
from urllib.parse import unquote, urlsplit

from recalld.auth import members, revocations
from recalld.core import hub_address, invites, tls
from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Endpoints, Instance
from recalld.core.invites import Invite, Welcome
from recalld.core.state import locked, write_atomically
from recalld.daemon import control
from recalld.daemon.servers import addresses, users
from recalld.daemon.servers.nats import reload_embedded
from recalld.health import machines
from recalld.store.connection import Connection

_RELOAD_SECONDS = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def invite(
    instance: Instance,
    connection: Connection,
    name: str,
    lasts: timedelta,
    projects: Collection[str] = (),
    tenant: str | None = None,
) -> tuple[Invite, datetime]:
    """An invite to the running hub, and when it expires."""
    endpoints = _serving(instance)
    if name == instance.identity.machine:
        raise RecalldError(f"{name} is the hub's own name. Choose another for the machine.")
    _nats_servers(instance, endpoints)
    anchor = hub_address.anchor(instance) if endpoints.hub_url else None
    secret, expires_at = members.invite(connection, name, lasts, projects, tenant)
    pin = (anchor[0], invites.fingerprint(anchor[1])) if anchor else ()
    return Invite(endpoints.hub_url or endpoints.api_url, secret, *pin), expires_at


def admit(instance: Instance, connection: Connection, secret: bytes) -> Welcome:
    """If NATS cannot be told of the machine, the invite stays good."""
    servers, identity = _nats_servers(instance, _serving(instance)), instance.identity
    with locked(instance.folder("run") / "users.lock"), connection.transaction():
        name, token, password = members.admit(connection, secret)
        machines.reinstate(connection, name)
        _apply(instance, members.passwords(connection))
    revocations.remember(instance, connection)
    limit = members.limit_of(connection, name)
    login = f"{users.user_of(name)}:{password}"
    urls = ",".join(f"{scheme}://{login}@{host}" for scheme, host in servers)
    return Welcome(
        identity.machine,
        name,
        identity.owner,
        identity.key,
        token,
        urls,
        limit.projects if limit else None,
    )


def revoke(instance: Instance, connection: Connection, name: str) -> None:
    """End a token. If it is a machine's, NATS drops that machine's connections too."""
    was_machine, settings = name in members.names(connection), instance.settings
    members.revoke(connection, name)
    revocations.remember(instance, connection)
    if was_machine and settings.nats_url and not settings.hub.nats_users:
        raise RecalldError(
            f"{name} can no longer read. It can write until the daemon that has `nats_users`"
            " under [hub] next updates NATS, which it does about once a minute."
        )
    enforce(instance, connection)


def enforce(instance: Instance, connection: Connection) -> None:
    """Make NATS let in exactly the machines that the database lists. Safe to repeat."""
    with locked(instance.folder("run") / "users.lock"):
        _apply(instance, members.passwords(connection))


def _apply(instance: Instance, machines: dict[str, str]) -> None:
    settings, applied = instance.settings, users.applied(instance)
    if machines == (applied.load_or_forget() or {}):
        return
    if not settings.nats_url:
        reload_embedded(instance, machines)
    elif settings.hub.nats_users:
        own = urlsplit(settings.nats_url.split(",")[0])
        login = unquote(own.username or ""), unquote(own.password or "")
        text = users.configuration(*login, machines)
        _reload_external(instance, settings.hub.nats_users, text)
    else:
        return
    applied.save(machines)


def _reload_external(instance: Instance, setting: str, text: str) -> None:
    path, command = instance.path(setting), instance.settings.hub.nats_reload
    try:
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
        write_atomically(path, text.encode(), mode=mode)
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_RELOAD_SECONDS)
        said = done.stderr.decode(errors="replace").strip()[-300:]
        cause = f"`nats_reload` exited {done.returncode}. {said}" if done.returncode else None
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    if cause:
        users.applied(instance).save({"": "unknown"})  # Like no list, so it is tried again.
        raise UnavailableError(
            f"NATS was not told which machines to let in: {cause} Check `nats_users` and"
            " `nats_reload` under [hub]. The hub tries again about once a minute."
        )


def _serving(instance: Instance) -> Endpoints:
    endpoints = control.serving(instance)
    if not (endpoints and endpoints.api_url):
        raise UnavailableError("Invites need the hub's API, which this instance is not running.")
    return endpoints


def _nats_servers(instance: Instance, endpoints: Endpoints) -> list[tuple[str, str]]:
    """The scheme and address of each server, for a machine that joins."""
    settings, hub = instance.settings, instance.settings.hub
    if settings.nats_url and not hub.nats_users:
        raise RecalldError(
            "With `nats_url`, the hub needs a way to give each machine a NATS user of its own."
            f" Set `nats_users` and `nats_reload` under [hub] in {instance.config_path}."
        )
    if endpoints.hub_url and not (settings.nats_url or hub.nats_address):
        known = addresses.remembered(instance)
        port = known.ports["nats"] if known else 0
        return [("tls", hub_address.host_and_port(hub_address.address(instance), port))]
    urls = [urlsplit(url) for url in tls.split_trust(hub.nats_address or endpoints.nats_url)[0]]
    for url in urls:
        if url.scheme != "tls" and url.hostname not in _LOOPBACK:
            raise RecalldError(
                f"Machines would reach NATS at {url.hostname} without TLS. Give its tls:// URLs"
                " as `nats_address` under [hub]."
            )
    return [(url.scheme, url.netloc.rpartition("@")[2]) for url in urls]
