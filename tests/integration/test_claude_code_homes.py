"""Homes rebuilt from reports of real use, from the files to what is listed."""

import pytest

from recalld.history import sessions
from tests.support.transcripts import install

REFUSED = "No, never use npm here, always use pnpm"
HOMES = {
    "cowork": (["Rename the logo file", "Sort my receipts"], []),
    "command-args": (["why the quokka queue lags on Mondays"], []),
    "rejection": (["Add a date library"], [REFUSED]),
    "stub-copy": (["Check the slide order", "Check the speaker notes"], []),
    "unknown-skill": (["Tidy the imports"], []),
    "probes": (["Fix the footer link"], []),
    "plan-handover": (["Add a test for it"], []),
}
"""The prompts that title a session, and the later ones."""


@pytest.mark.parametrize("name", HOMES)
def test_a_home_gives_the_typed_prompts_once_and_lists_their_sessions(pipeline, home, name):
    titles, later = HOMES[name]
    install(f"field/claude-{name}", home)
    assert pipeline.sync().ok
    assert sorted(pipeline.texts()) == titles + later
    shown = ["Cache the catalogue"] if name == "plan-handover" else titles
    assert sorted(s.title for s in sessions.recent(pipeline.connection, None, None)) == shown
