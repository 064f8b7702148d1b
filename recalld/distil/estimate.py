"""What it would take for a model to read all that it has not read. No model is asked."""

import math
from collections.abc import Collection

from recalld.core.settings import Distil
from recalld.distil import fold, prompts, threads
from recalld.distil.model_judge import ModelJudge, is_worth_a_call
from recalld.distil.shapes import RULES, Fold
from recalld.distil.status import Estimate
from recalld.episodes import stored
from recalld.store.connection import Connection

_CHARACTERS_IN_A_TOKEN = 3.5
_CRITIC_TOKENS, _WORDING_TOKENS = 600, 1200


def estimate(
    connection: Connection, settings: Distil, projects: Collection[str] | None
) -> Estimate:
    sources = calls = tokens = 0
    for thread in threads.due(connection, projects, has_model=True):
        turns = list(filter(is_worth_a_call, threads.turns(connection, thread)))
        saved = threads.saved(connection, thread) or Fold(thread.name)
        start = fold.resumable(saved, turns, "a model" if saved.judge == RULES else saved.judge)
        windows = fold.windows(turns, start.turns, ModelJudge.window_characters)
        if sizes := [len(prompts.fold(window, start.held)) for window in windows]:
            sources, calls = sources + 1, calls + len(sizes) + 1
            tokens += round(sum(sizes) / _CHARACTERS_IN_A_TOKEN) + _CRITIC_TOKENS
        if settings.word_episodes and thread.session is not None:
            episodes = stored.of_sessions(connection, [thread.session])
            worded = sum(bool(episode.detail.conclusions) for episode in episodes)
            calls, tokens = calls + worded, tokens + worded * _WORDING_TOKENS
    days = math.ceil(calls / settings.daily_calls) if settings.daily_calls else None
    return Estimate(settings.judge, sources, calls, tokens, days)
