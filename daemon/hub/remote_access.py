"""Opening a hub to other computers, by a change to `config.toml` that is undone if it fails."""

from collections.abc import Callable, Mapping

import msgspec
import tomlkit

from recalld.api.sockets import hub_socket
from recalld.core import hub_address
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.state import write_atomically
from recalld.daemon import control
from recalld.daemon.servers import addresses, certificate, users


class OpenedHub(msgspec.Struct, frozen=True):
    hub_url: str | None
    nats_address: str | None
    certificate: str | None
    cut_off: list[str]
    """The machines that joined at another address, or trust another certificate."""


def listen(
    instance: Instance, changes: Mapping[str, object], tell: Callable[[str], object]
) -> OpenedHub:
    """Set keys of the `[hub]` table, where None removes one, and restart the daemon."""
    control.require_hub(instance)
    before, was_running = _address_and_trust(instance), control.is_running(instance)
    instance.folder("state")
    path = instance.config_path.resolve()
    original = path.read_bytes() if path.exists() else b""
    document = tomlkit.parse(original.decode("utf-8-sig"))
    table = document.setdefault("hub", {})
    for key, value in changes.items():
        table.pop(key, None) if value is None else table.update({key: value})
    write_atomically(path, tomlkit.dumps(document).encode())
    try:
        changed = instance.current()
        _check(changed)
        control.stop(changed)
        running = control.start(changed, tell)
    except RecalldError:
        write_atomically(path, original)
        if was_running:
            control.start(instance, tell)
        raise
    machines = users.applied(changed).load_or_forget() or {}
    cut_off = sorted(machines) if _address_and_trust(changed) != before else []
    if not running.hub_url:
        return OpenedHub(None, None, None, cut_off)
    port = str(running.nats_url).partition("?")[0].rpartition(":")[2]
    nats = changed.settings.hub.nats_address or f"port {port}"
    return OpenedHub(running.hub_url, nats, str(hub_address.certificate_files(changed)[0]), cut_off)


def _check(instance: Instance) -> None:
    """Find what is wrong while the daemon still runs."""
    if host := instance.settings.hub.listen:
        certificate.ensure(instance, hub_address.address(instance))
        hub_address.anchor(instance)
        hub_socket(host, 0).close()


def _address_and_trust(instance: Instance) -> object:
    """All that a joined machine relies on."""
    known = addresses.remembered(instance)
    if not (instance.settings.hub.listen and known):
        return None
    try:
        anchor = hub_address.anchor(instance)
    except RecalldError:  # The very thing that is being mended.
        anchor = None
    ports = [known.ports.get(name) for name in ("hub.api", "nats")]
    return hub_address.address(instance), ports, anchor
