"""The `[briefs]` table."""

from typing import Annotated

from msgspec import Meta

from recalld.core.settings.section import SettingsTable

Budget = Annotated[int, Meta(ge=0)]


class Briefs(SettingsTable, frozen=True):
    """Budgets are in characters, for a whole block. 0 turns that kind of brief off."""

    start_budget: Budget = 4000
    prompt_budget: Budget = 2500
    tool_budget: Budget = 1500
    history: Annotated[int, Meta(ge=0, le=3)] = 3
    sessions: Annotated[int, Meta(ge=0, le=10)] = 3
