"""Tests see a scratch home and an allow-list of variables, never the developer's agents."""

import os
import tempfile
from pathlib import Path

ALLOWED = {
    "PATH", "LANG", "TMPDIR", "CI", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy",
    "no_proxy", "HF_ENDPOINT",
}  # fmt: skip
ALLOWED_PREFIXES = ("PIP_", "HF_HUB_", "PYTEST_", "COVERAGE_")

# Servers and models are downloaded once for all test runs.
CACHE = Path(
    os.environ.get("RECALLD_CACHE") or Path(tempfile.gettempdir(), f"recalld-cache-{os.getuid()}")
)


def scratch_environment(folder):
    """The only environment in which a test may run recalld."""
    home = folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in ALLOWED or name.startswith(ALLOWED_PREFIXES)
    }
    return kept | {
        "HOME": str(home),
        "RECALLD_HOME": str(folder / "recalld"),
        "RECALLD_CACHE": str(CACHE),
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def isolate(folder):
    """Make that this process's environment."""
    environment = scratch_environment(folder)
    os.environ.clear()
    os.environ.update(environment)
    return environment
