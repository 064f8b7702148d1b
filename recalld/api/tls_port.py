"""The API for other machines: a second port, which speaks only TLS."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from urllib.parse import urlsplit

from recalld.core.errors import RecalldError
from recalld.core.hub_address import certificate_files
from recalld.core.threads import in_thread
from recalld.service.context import Services


async def serve(services: Services) -> None:
    """Serve until cancelled, if `[hub] listen` is set."""
    instance = services.instance
    host = instance.settings.hub.listen
    endpoints = instance.endpoints_file.load() if host else None
    if host and endpoints and endpoints.hub_url:
        with listening(host, urlsplit(endpoints.hub_url).port or 0) as listener:
            web = await in_thread(partial(import_module, "recalld.api.http_server"))
            certificate, key = certificate_files(instance)
            await web.listen(services, listener, tls=(str(certificate), str(key)))


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            raise RecalldError(
                f"Cannot listen on {host}: {error.strerror}. `recalld hub listen` takes one of"
                " this machine's IP addresses, or 0.0.0.0 for all."
            ) from error
        listener.listen(socket.SOMAXCONN)
        yield listener
