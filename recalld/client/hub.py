"""A connection to a hub's API from another machine."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Self
from urllib.parse import urlsplit

from recalld.client import local
from recalld.client.local import HttpAnswer, NotRunningError
from recalld.core import tls
from recalld.core.errors import RevokedError, UnavailableError
from recalld.core.instance import Membership

GREETING_SECONDS = 10
_OLDER_HUB = "The hub is older than this machine. Upgrade recalld on the hub, and restart it there."


class HubConnection:
    """Good for several requests in a row. `NotRunningError` means that nothing was sent."""

    def __init__(self, url: str, context: ssl.SSLContext | None, token: str | None = None) -> None:
        self._url, host = url, urlsplit(url).netloc
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        secure = url.startswith("https:")
        self._http = HTTPSConnection(host, context=context) if secure else HTTPConnection(host)

    @classmethod
    def of(cls, membership: Membership) -> Self:
        secure = membership.api_url.startswith("https:")
        context = tls.client_context(membership.trust, membership.certificate) if secure else None
        return cls(membership.api_url, context, membership.token)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hang_up()

    def hang_up(self) -> None:
        """The next request connects again."""
        self._http.close()

    def ask(
        self, path: str, data: bytes | None, timeout: float, headers: Mapping[str, str] = {}
    ) -> HttpAnswer:
        """GET `path`, or POST JSON to it."""
        with self._response(path, data, timeout, headers) as response:
            return HttpAnswer(response.read(), response.headers)

    def stream(self, path: str, data: bytes, timeout: float) -> Iterator[bytes]:
        """A long answer, piece by piece. One that is cut short raises an error."""
        with self._response(path, data, timeout, {}) as response:
            yield from iter(lambda: response.read(1 << 16), b"")

    @contextmanager
    def _response(
        self, path: str, data: bytes | None, timeout: float, headers: Mapping[str, str]
    ) -> Iterator[HTTPResponse]:
        self._connect(min(timeout, GREETING_SECONDS))
        sent = {"content-type": "application/json", **self._headers, **headers}
        try:
            self._http.sock.settimeout(timeout)
            self._http.request("GET" if data is None else "POST", path, data, sent)
            response = self._http.getresponse()
            if response.status == HTTPStatus.UNAUTHORIZED and self._headers:
                raise RevokedError
            if response.status >= HTTPStatus.BAD_REQUEST:
                raise local.refusal(response.status, response.read(), _OLDER_HUB)
            yield response
        except (OSError, HTTPException) as error:
            raise UnavailableError(self._away(error)) from error

    def _connect(self, timeout: float) -> None:
        try:
            if self._http.sock is None:
                self._http.timeout = timeout
                self._http.connect()
        except ssl.SSLCertVerificationError as error:
            raise NotRunningError(
                f"The server at {self._url} does not show a certificate that this machine trusts"
                f" ({error.verify_message}), so nothing was sent. If the hub has a new one, join"
                " again with a new invite. A private authority needs `hub listen --authority`."
            ) from error
        except OSError as error:
            raise NotRunningError(self._away(error)) from error

    def _away(self, error: Exception) -> str:
        return (
            f"The hub at {self._url} does not answer ({error})."
            " Check the network, and `recalld status` on the hub."
        )
