"""Notes: what was written down on purpose, and why it may be believed.

Every change is an event in the journal (`events`). A note's events fold into its `standing`,
which `projection` stores. Its `trust` is judged from that and the checkout at every read.
"""

from recalld.memory.notes.acts import confirm, pin, verify, vote
from recalld.memory.notes.bulk import Imported, supersede_all, write_all
from recalld.memory.notes.drafts import Draft
from recalld.memory.notes.events import KINDS, SCOPES, SEVERITIES, Author, Evidence
from recalld.memory.notes.parties import (
    Reader,
    Writer,
    agent_at_work,
    require_person,
    session_at_work,
)
from recalld.memory.notes.ranking import Match
from recalld.memory.notes.reading import (
    anchored_to,
    current,
    export,
    get,
    superseded,
    triggered,
    usage,
)
from recalld.memory.notes.searching import Found, search
from recalld.memory.notes.story import Story, why
from recalld.memory.notes.tiers import count_reads
from recalld.memory.notes.views import Note
from recalld.memory.notes.writing import Saved, write

__all__ = [
    "KINDS",
    "SCOPES",
    "SEVERITIES",
    "Author",
    "Draft",
    "Evidence",
    "Found",
    "Imported",
    "Match",
    "Note",
    "Reader",
    "Saved",
    "Story",
    "Writer",
    "agent_at_work",
    "anchored_to",
    "confirm",
    "count_reads",
    "current",
    "export",
    "get",
    "pin",
    "require_person",
    "search",
    "session_at_work",
    "supersede_all",
    "superseded",
    "triggered",
    "usage",
    "verify",
    "vote",
    "why",
    "write",
    "write_all",
]
