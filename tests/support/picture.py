"""`python -m tests.support.picture` takes the page's pictures anew, from `recalld demo --open`.

It looks best with the fonts Inter and JetBrains Mono installed.
"""

import subprocess
import tempfile
from pathlib import Path

from tests.support.browser import chromium
from tests.support.cli import COMMAND
from tests.support.isolation import scratch_environment

FOLDER = Path(__file__).parents[2] / "docs" / "images"


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = scratch_environment(Path(folder))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            subprocess.Popen([COMMAND, "demo", "--open"], env=environment, **pipes) as demo,
            chromium(environment) as browser,
        ):
            page = browser.new_page(
                viewport={"width": 1280, "height": 930}, device_scale_factor=1.5, locale="en-US"
            )
            page.goto(next(line for line in demo.stdout if "/#/sign-in/" in line))
            page.get_by_role("link", name="Timeline").click()
            page.locator(".task").first.wait_for()
            page.screenshot(path=FOLDER / "timeline.png")
            page.set_viewport_size({"width": 1280, "height": 620})
            page.emulate_media(color_scheme="dark")
            page.locator(".task", has_text="Done").first.click()
            page.locator(".diff").first.wait_for()
            page.locator(".episode .badge").first.wait_for()
            page.screenshot(path=FOLDER / "web.png")
            demo.communicate("\n")


if __name__ == "__main__":
    main()
