"""Which certificate a TLS client trusts."""

import ssl
from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, quote

from recalld.core.errors import RecalldError

Trust = Literal["pin", "ca"]
"""A certificate is the server's very own, or that of the authority which vouches for its name."""

_IGNORE_DATES = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME, which `ssl` does not name.


def client_context(trust: Trust | None, certificate: str | Path | None) -> ssl.SSLContext:
    """`certificate` is PEM text or its file. With none, the system's authorities are trusted.

    A certificate that was handed over is good whatever this machine's clock says.
    """
    if trust is None or certificate is None:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        pem = certificate if isinstance(certificate, str) else certificate.read_text()
        context.load_verify_locations(cadata=pem)
    except (OSError, ValueError, TypeError) as error:
        raise RecalldError(f"Cannot read a certificate to trust: {error}") from error
    context.check_hostname = trust == "ca"
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _IGNORE_DATES
    return context


def with_trust(urls: str, trust: Trust | None, certificate: Path) -> str:
    """NATS URLs that say which certificate to trust, as in `tls://HOST?ca=FILE`."""
    return f"{urls}?{trust}={quote(bytes(certificate))}" if trust else urls


def split_trust(urls: str) -> tuple[list[str], ssl.SSLContext | None]:
    """The comma-separated URLs without their queries, and the context that those ask for."""
    parts = [url.strip().partition("?") for url in urls.split(",")]
    options = dict(parse_qsl("&".join(query for _, _, query in parts), errors="surrogateescape"))
    kinds: tuple[Trust, ...] = ("pin", "ca")
    contexts = (client_context(kind, Path(options[kind])) for kind in kinds if kind in options)
    return [url for url, _, _ in parts], next(contexts, None)
