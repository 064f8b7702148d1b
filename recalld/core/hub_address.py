"""How a hub is reached from other machines, by the `[hub]` table."""

import ipaddress
import socket
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.tls import Trust


def certificate_files(instance: Instance) -> tuple[Path, Path]:
    """The certificate and the key that the hub serves: the user's own, or the generated ones."""
    hub, state = instance.settings.hub, instance.home / "state"
    if hub.certificate and hub.key:
        return instance.path(hub.certificate), instance.path(hub.key)
    return state / "hub-certificate.pem", state / "hub-key.pem"


def anchor(instance: Instance) -> tuple[Trust, str] | None:
    """The certificate that machines are to trust. None leaves it to their systems' authorities."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    authority = instance.settings.hub.authority
    path = instance.path(authority) if authority else certificate_files(instance)[0]
    try:
        first = x509.load_pem_x509_certificates(path.read_bytes())[0]
    except (OSError, ValueError) as error:
        raise RecalldError(f"Cannot read a certificate from {path}: {error}") from error
    pem = first.public_bytes(Encoding.PEM).decode()  # The file may hold the key as well.
    if authority:
        return "ca", pem
    return ("pin", pem) if first.issuer == first.subject else None


def address(instance: Instance) -> str:
    """The hub's name or IP address, for other machines."""
    hub = instance.settings.hub
    return hub.address or (socket.gethostname() if _is_wildcard(instance) else str(hub.listen))


def own_host(instance: Instance) -> str:
    """Where the hub's own processes find a server that listens as `[hub] listen` says."""
    listen = str(instance.settings.hub.listen)
    return listen if not _is_wildcard(instance) else "::1" if ":" in listen else "127.0.0.1"


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _is_wildcard(instance: Instance) -> bool:
    return ipaddress.ip_address(str(instance.settings.hub.listen)).is_unspecified
