"""The system's Chromium and Firefox, cut off from every host but this one."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.support.waiting import wait_for

NAMES = (
    "chromium-headless-shell",  # The same engine at half the CPU time, as it draws no windows.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
OFFLINE = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "intl.accept_languages": "en-US",
}


def lacking(name):
    stop = pytest.fail if os.environ.get("PYTEST_NEEDS_BROWSER") else pytest.skip
    stop(f"the web page was not tested in this browser: put `{name}` on PATH")


def find_firefox():
    return shutil.which("firefox-esr") or shutil.which("firefox")


@contextmanager
def firefox(profile, environment):
    """Through Marionette, as Playwright drives only a Firefox of its own making."""
    from marionette_driver.marionette import Marionette

    settings = (
        f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in FIREFOX_SETTINGS.items()
    )
    (profile / "user.js").write_text("\n".join(settings))
    command = [find_firefox(), "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=environment) as process:
        try:
            port = profile / "MarionetteActivePort"
            wait_for(lambda: port.exists() and port.read_text(), "Firefox to listen")
            driver = Marionette(port=int(port.read_text()))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


def find_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium(environment):
    with sync_playwright() as playwright:
        path = find_chromium()
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE, env=environment)
