"""The hub's certificate: made once, or the user's own, and what an invite says to trust."""

import ipaddress
import ssl
from datetime import UTC, datetime
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.hub_address import certificate_files
from recalld.core.instance import Instance
from recalld.core.state import write_atomically

# The dates mean nothing to a client that pins it, and must not trouble one with a wrong clock.
_VALIDITY = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


def ensure(instance: Instance, address: str) -> None:
    """Generate a certificate unless there is one, and check that it can be served."""
    certificate, key = certificate_files(instance)
    if not instance.settings.hub.certificate and not (certificate.exists() and key.exists()):
        instance.folder("state")
        _generate(certificate, key, address)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise RecalldError(
            f"Cannot serve the certificate {certificate} with the key {key}: {error}. Both must"
            " be PEM files that belong together, and the key must have no passphrase."
        ) from error


def _generate(certificate: Path, key: Path, address: str) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def named(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host.encode("idna").decode())

    secret, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "recalld hub")])
    hosts = dict.fromkeys([address, "localhost", "127.0.0.1", "host.docker.internal"])
    signed = (
        x509.CertificateBuilder(name, name, secret.public_key(), x509.random_serial_number())
        .not_valid_before(_VALIDITY[0])
        .not_valid_after(_VALIDITY[1])
        .add_extension(x509.SubjectAlternativeName(map(named, hosts)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(secret, hashes.SHA256())
    )
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    certificate.unlink(missing_ok=True)  # After a crash here, both are made again.
    write_atomically(key, secret.private_bytes(pem, *plain))
    write_atomically(certificate, signed.public_bytes(pem), mode=0o644)
