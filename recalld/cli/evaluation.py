"""`recalld eval`."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from recalld.backend import connect
from recalld.cli.common import (
    AllProjects,
    AsJson,
    Project,
    check_scope,
    print_json,
    say,
    say_table,
    tell,
)
from recalld.core.invocation import working_folder
from recalld.core.text import counted, one_line
from recalld.service.evaluation import evaluate_search

app = typer.Typer()

_SHOWN_MISSES = 10


@app.command("eval")
def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(help='Lines of {"query", "sessions", "project"}. Default: draw questions.'),
    ] = None,
    project: Project = None,
    everything: AllProjects = False,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many to draw.")] = 100,
    seed: Annotated[int, typer.Option(help="Another seed draws other questions.")] = 0,
    ranking: Annotated[
        Literal["fused", "lexical", "dense"], typer.Option(help="What to rank by.")
    ] = "fused",
    min_mrr: Annotated[float, typer.Option(min=0, max=1, help="Exit 1 below this MRR.")] = 0.3,
    as_json: AsJson = False,
) -> None:
    """Score search on your own history, so that broken recall is noticed."""
    check_scope(project, everything)
    backend = connect(None if everything else working_folder())
    score = backend.call(evaluate_search, file, project, count, seed, ranking)
    ok = score.mrr >= min_mrr
    if as_json:
        print_json({"ok": ok} | msgspec.structs.asdict(score))
    else:
        if score.degraded:
            tell(f"Search is degraded: {score.reason}")
        hits = "  ".join(f"hit@{k} {share:.2f}" for k, share in score.hit_at.items())
        say(f"{counted(score.questions, 'question')}  MRR {score.mrr:.3f}  {hits}")
        if misses := score.misses[:_SHOWN_MISSES]:
            say(f"\nNot in the first ten: {len(score.misses)}")
            rows = [(miss.rank, miss.sessions[0], one_line(miss.query, 70)) for miss in misses]
            say_table(("RANK", "SESSION", "QUERY"), rows)
        if not ok:
            tell(f"The MRR is below {min_mrr}. `recalld health` shows whether anything is missing.")
    raise typer.Exit(0 if ok else 1)
