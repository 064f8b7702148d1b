"""Requests to GitHub's REST API: one at a time, conditional, and within its rate limits."""

import time
from collections.abc import Mapping

import httpx

from recalld.core.settings import Github

_SECONDS = 20
_MOST_REDIRECTS = 3
_SHORT_WAIT_SECONDS = 5
_UNSTATED_WAIT_SECONDS = 60


class GithubError(Exception):
    """The poll ends here, and the next one takes up where it did."""


class Client:
    def __init__(self, settings: Github, environ: Mapping[str, str], blocked_until: float) -> None:
        self.base = settings.url.rstrip("/")
        self.blocked_until = blocked_until
        """No request is made before this time, in seconds since the epoch."""
        self._variable = settings.token_variable
        self._token = environ.get(self._variable, "").strip() if self._variable else None

    def get(self, url: str, etag: str | None) -> httpx.Response:
        """A success, or 304 if `etag` is still that of the answer."""
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._request(url, etag)
            if response.has_redirect_location:  # The repository was renamed.
                url = str(response.url.join(response.headers["location"]))
            elif response.is_success or response.status_code == httpx.codes.NOT_MODIFIED:
                return response
            elif self.blocked_until <= time.time():
                break
        status = response.status_code
        hint = " Check its name and `distil.github.token_variable`." * (status in (401, 403, 404))
        raise GithubError(f"GitHub answered {status}.{hint}")

    def _request(self, url: str, etag: str | None) -> httpx.Response:
        if self._token == "":
            raise GithubError(f"the variable {self._variable}, with the token, is not set")
        if not url.startswith(f"{self.base}/"):  # The token goes nowhere else.
            raise GithubError(f"it links to a place outside {self.base}")
        if (wait := self.blocked_until - time.time()) > _SHORT_WAIT_SECONDS:
            until = time.strftime("%H:%M", time.localtime(self.blocked_until))
            raise GithubError(f"GitHub's rate limit is reached, so the rest is read after {until}")
        time.sleep(max(wait, 0))
        headers = {
            "accept": "application/vnd.github+json",
            "x-github-api-version": "2022-11-28",
            "user-agent": "recalld",
            "authorization": self._token and f"Bearer {self._token}",
            "if-none-match": etag,
        }
        try:
            response = httpx.get(
                url,
                headers={name: value for name, value in headers.items() if value},
                timeout=_SECONDS,
                trust_env=httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise GithubError(f"GitHub cannot be reached ({type(error).__name__})") from error
        self.blocked_until = _not_before(response)
        return response


def _not_before(response: httpx.Response) -> float:
    headers, status = response.headers, response.status_code
    if (after := headers.get("retry-after", "")).isdecimal():
        return time.time() + int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return int(reset)
    limited = status == 429 or (status == 403 and "rate limit" in response.text.lower())
    return time.time() + _UNSTATED_WAIT_SECONDS if limited else 0
