"""`open`: the web page, signed in through a one-time link."""

import os
import shutil
import sys
import webbrowser
from typing import Annotated

import msgspec
import typer

from recalld.cli.common import AsJson, print_json, say, tell
from recalld.client import local
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.daemon import control
from recalld.service.context import Caller

app = typer.Typer()


@app.command("open")
def open_page(
    browser: Annotated[bool, typer.Option(help="Start a browser, or only print the link.")] = True,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="The page can change nothing.")
    ] = False,
    project: Annotated[
        list[str] | None,
        typer.Option("--project", "-p", help="Only this project or folder. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Open the web page. Starts the daemon if need be."""
    instance = Instance()
    control.require_hub(instance)
    address = control.start(instance, tell).api_url
    limits = {"read_only": read_only, "projects": project or []}
    answer = local.ask(instance, "/page/links", limits, Caller(folder=working_folder()))
    link = msgspec.json.decode(answer.body)
    url = f"{address}/#/sign-in/{link['code']}"
    if as_json:
        print_json({"url": url, "expires_at": link["expires_at"]})
        return
    say(url)
    advice = "Opening your browser." if browser and browse(url) else "Open this link in a browser."
    tell(f"{advice} The link works once, within {link['minutes']} minutes.")


def browse(url: str) -> bool:
    """Without a desktop, `webbrowser` would start a text browser, which cannot show the page."""
    if os.environ.get("BROWSER") or sys.platform == "darwin":
        return webbrowser.open(url)
    if wsl := shutil.which("wslview"):
        return webbrowser.GenericBrowser(wsl).open(url)
    desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(desktop) and webbrowser.open(url)
