"""`blame` on a joined machine."""

from tests.support.hub import over_mcp
from tests.support.transcripts import Transcript


def test_blame_reads_the_checkout_of_the_machine_that_asks(circle):
    laptop, top = circle.laptop, circle.at_laptop.path
    write = {"type": "tool_use", "id": "b", "name": "Write"}
    write["input"] = {"file_path": str(top / "fee.py"), "content": "FEE = read_fee(country)"}
    session = Transcript(laptop.home, "with-a-fee", top).say("Read the fee from the table")
    session.say([write], "`read_fee` is used, because fees differ.", role="assistant")
    (top / "fee.py").write_text(write["input"]["content"])
    laptop("sync")
    printed = laptop("blame", "fee.py:1", cwd=top).stdout
    [told] = over_mcp(laptop, top, ("memory_blame", {"target": "fee.py:1"}))
    assert all("with-a-fee" in text and "because fees differ" in text for text in (printed, told))
