"""Showing a long text in the user's pager."""

import os
import pydoc


def page(text: str) -> None:
    os.environ["LESS"] = os.environ.get("LESS", "-FX") + " -R"  # Let our colours through.
    pydoc.pager(text)
