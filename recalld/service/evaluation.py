"""Scoring search on the user's own history."""

from pathlib import Path

from recalld.search import evaluation
from recalld.search.query import Ranking
from recalld.service.context import Context
from recalld.service.use_case import use_case


@use_case(hub_only=True)
def evaluate_search(
    context: Context,
    file: Path | None,
    project: str | None,
    count: int,
    seed: int,
    ranking: Ranking,
) -> evaluation.Score:
    """With the questions in `file`, or else `count` that are drawn from the history."""
    with context.connection() as connection:
        scope = context.project(connection, project)
        if file:
            questions = evaluation.read_questions(connection, file, scope)
        else:
            questions = evaluation.draw_questions(connection, scope, count, seed)
        return evaluation.evaluate(connection, context.searcher, questions, ranking)
