"""How often the right prompts bring a correction, and the wrong ones anything.

Runs each invented project through a real daemon. Exits 1 if the held-out one misses a target.
"""

import argparse
import json
import sys
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.__main__ import scratch
from benchmarks.recall import write_transcript
from benchmarks.subject import Recalld

LEAST_BROUGHT, MOST_DISTURBED = 0.9, 0.05
TUNING, HELD_OUT = ("shop", "pipeline"), "terminal"


def post(recalld: Recalld, path: str, **body: Any) -> Any:
    return recalld.http.post(path, json=body).raise_for_status().json()


def labelled(project: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{project}.toml").read_text("utf-8"))


def fill(recalld: Recalld, projects: Sequence[str]) -> None:
    for project in projects:
        for number, (asked, answered) in enumerate(labelled(project)["history"]):
            turns = [{"role": "user", "text": asked}, {"role": "assistant", "text": answered}]
            date = datetime(2026, 1, 1 + number, tzinfo=UTC).isoformat()
            session = {"id": f"{project}-{number}", "project": project, "date": date}
            write_transcript(recalld.home, session | {"turns": turns})
    recalld.capture()
    recalld.serve()
    for project in projects:
        memory = labelled(project)
        for text in memory["notes"]:
            post(recalld, "/v1/notes", text=text, project=project)
        for correction in memory["corrections"]:
            fields = {name: value for name, value in correction.items() if name != "prompts"}
            post(recalld, "/v1/corrections", **fields, project=project)


def score(recalld: Recalld, project: str, *, verbose: bool) -> bool:
    def brought(prompt: str) -> list[str]:
        brief = post(recalld, "/v1/brief", prompt=prompt, project=project)
        return [item["text"] for item in brief["items"]]

    memory = labelled(project)
    wanting = [(p, c["right"]) for c in memory["corrections"] for p in c["prompts"]]
    quiet = memory["unrelated"] + memory["filler"]
    answers = {prompt: brought(prompt) for prompt in [*dict(wanting), *quiet]}
    missed = [p for p, right in wanting if not any(right in text for text in answers[p])]
    disturbed = [prompt for prompt in quiet if answers[prompt]]
    others = sum(right not in text for p, right in wanting for text in answers[p])
    found = len(wanting) - len(missed)
    print(
        f"{project}: {found} of {len(wanting)} ({found / len(wanting):.0%}) brought their"
        f" correction, with {others / len(wanting):.1f} other items each; {len(disturbed)} of"
        f" {len(quiet)} ({len(disturbed) / len(quiet):.0%}) unrelated or filler prompts brought"
        " anything"
    )
    for prompt in missed + disturbed if verbose else ():
        print(f"  {'missed' if prompt in missed else 'disturbed'}: {json.dumps(prompt)}")
    return found >= LEAST_BROUGHT * len(wanting) and len(disturbed) <= MOST_DISTURBED * len(quiet)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.prompts", description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="only those, with their mistakes")
    parser.add_argument("--no-embeddings", action="store_true", help="as if there were no model")
    options = parser.parse_args()
    projects = TUNING if options.tuning else (*TUNING, HELD_OUT)
    with scratch() as folder:
        (folder / "state").mkdir()
        recalld = Recalld(
            folder / "home", folder / "state", embeddings=not options.no_embeddings, online=True
        )
        try:
            fill(recalld, projects)
            met = [score(recalld, project, verbose=options.tuning) for project in projects]
        finally:
            recalld.stop()
    return 0 if met[-1] else 1


if __name__ == "__main__":
    sys.exit(main())
