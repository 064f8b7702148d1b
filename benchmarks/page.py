"""How long the page takes to open a long session and to scroll in it, beside a short one.

Run `python -m benchmarks.page`. It needs `chromium` on PATH.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from tests.support.browser import chromium, find_chromium
from tests.support.cli import Recalld

OPENED, SCROLLED = (30, 3000), (500, 10_000)
OPENINGS = 21
FRAMES, PIXELS = 300, 120
REPLY = "**Done.** {words}\n\n```python\ndef total(lines):\n    return sum(lines)\n```"
OPEN = """async (address) => {
    const start = performance.now();
    const before = document.querySelector(".episode");
    location.hash = address;
    do await new Promise(requestAnimationFrame);
    while ([null, before].includes(document.querySelector(".episode")));
    return performance.now() - start;
}"""
SCROLL = """async ([frames, pixels]) => {
    const times = [];
    let before = await new Promise(requestAnimationFrame);
    while (times.length < frames) {
        scrollBy(0, -pixels);
        const now = await new Promise(requestAnimationFrame);
        times.push(now - before);
        before = now;
    }
    return times;
}"""


def write(folder: Path, size: int) -> None:
    with (folder / f"of-{size}.jsonl").open("w") as file:
        for turn in range(size // 2):
            reply = REPLY.format(words="Some words. " * (turn * 7 % 60))
            print(json.dumps({"kind": "prompt", "text": f"Question {turn}?"}), file=file)
            print(json.dumps({"kind": "reply", "text": reply}), file=file)


def opening_times(page: Page) -> list[float]:
    """From the change of address to the first frame with an episode. The sizes take turns."""
    times: dict[int, list[float]] = {size: [] for size in OPENED}
    for _ in range(OPENINGS):
        for size in OPENED:
            times[size].append(page.evaluate(OPEN, f"#/sessions/of-{size}"))
            page.locator(".episode .badge").first.wait_for()
    return [statistics.median(times[size]) for size in OPENED]


def frame_times(page: Page, size: int) -> list[float]:
    """Upwards from the end, where every row that appears corrects the position."""
    page.evaluate("(address) => { location.hash = address }", f"#/sessions/of-{size}")
    page.get_by_text(f"{size:,} messages").wait_for()
    page.keyboard.press("End")
    page.get_by_text(f"Question {size // 2 - 1}?", exact=True).last.wait_for()
    return page.evaluate(SCROLL, [FRAMES, PIXELS])


def main() -> None:
    if find_chromium() is None:
        sys.exit("Put `chromium` on PATH.")
    with tempfile.TemporaryDirectory() as folder, Recalld(folder) as recalld:
        recalld.configure(f"[roots]\ngeneric = [{json.dumps(str(history := Path(folder, 'h')))}]")
        history.mkdir()
        for size in OPENED + SCROLLED:
            write(history, size)
        recalld("sync")
        with chromium(recalld.env) as browser:
            page = browser.new_page()
            page.goto(recalld.json("open")["url"])
            page.get_by_role("heading", name="Health").wait_for()
            medians = opening_times(page)
            for size, median in zip(OPENED, medians, strict=True):
                print(f"{size:>6,} messages: it opens in {median:.0f} ms")
            print(f"ratio: {medians[1] / medians[0]:.2f}")
            means = []
            for size in SCROLLED:
                times = frame_times(page, size)
                means.append(statistics.mean(times))
                slow = statistics.quantiles(times, n=20)[-1]
                print(f"{size:>6,} messages: a frame takes {means[-1]:.1f} ms, p95 {slow:.1f} ms")
    print(f"ratio: {means[1] / means[0]:.2f}")


if __name__ == "__main__":
    main()
