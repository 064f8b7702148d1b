"""A project with a checkout, in which one week's work was done, dropped and left open."""

from functools import partial

from tests.support.transcripts import Transcript
from tests.support.working import Workshop

PROMPT = "Round flour weights to whole grams in src/__init__.py, so that 2*3*4 stays whole"
TASK = "Find every place in the mill where a weight is divided."
HEAD = 'MILL_NAME = "The old water mill"\nAPI_KEY = "ghp_' + "Zq8rT2" * 6 + '"\n\n'
KEY = "-----BEGIN {0}-----\n{1}-----END {0}-----\n".format("PRIVATE KEY", f"{'TWlsbA' * 10}\n" * 3)
OLD = "def weight(sacks):\n    return sum(sack.kilograms for sack in sacks)\n"
NEW = "def weight(sacks):\n    return round(sum(sack.kilograms * 1000 for sack in sacks))\n"
USAGE = {"input_tokens": 1200, "output_tokens": 3400, "cache_read_input_tokens": 56_000}


def call(id, tool, **arguments):
    return {"type": "tool_use", "id": id, "name": tool, "input": arguments}


def result(id, content, **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def on_branch(session, name):
    session.transcript.line = partial(session.transcript.line, gitBranch=name)
    return session


def build(home):
    mill = Workshop(home, home / "mill")
    (mill.top / "src").mkdir()
    (mill.top / ".env").write_text("The miller's own secret\n")
    (mill.top / ".gitignore").write_text(".env\n")
    (mill.top / "link.txt").symlink_to(".env")
    (mill.top / "key.txt").write_text(f"Before\n{KEY}After\n")
    mill.replace("src/__init__.py", "", HEAD + OLD)
    mill.commit("Start the mill")
    grind = _grind(mill)

    cache = mill.session("cache", "Memoise the totals to make the scales faster")
    memoised = "@functools.lru_cache(maxsize=4096)\ndef remembered_weight(sacks_on_scale):\n"
    cache.edit("src/__init__.py", "def weight", f"{memoised}    return weight(sacks)\n\ndef weight")
    cache.say("Memoising gave stale totals, because sacks change. Please revert it.")
    mill.git("checkout", "--", "src")

    mill.tick(days=3)
    on_branch(grind, "sieve").ask("# Sieve bran out of the barley meal\n\nUse a `MeshSieve` class.")
    grind.edit("sieve.py", "", "class MeshSieve:\n    openings_per_centimetre = 40\n")
    grind.use("TodoWrite", {"todos": [{"content": "Calibrate the mesh", "status": "pending"}]})
    grind.say("The sieve exists, and is not calibrated yet.")

    mill.tick(days=-21)
    mill.session("wheel", "Is the wheel overshot?").say("Yes, the water comes from above.")
    return mill


def _grind(mill):
    grind = mill.session("grind", PROMPT)
    grind.say([call("t", "Task", description="Survey the divisions", prompt=TASK)])
    helper = Transcript(mill.home, "grind", mill.top, subagent="a1b2c3")
    helper.say(TASK, timestamp=mill.tick(), isSidechain=True)
    helper.say("Only the hopper divides.", role="assistant", timestamp=mill.tick())
    grind.ask([result("t", "One place.")])
    calls = [
        call("r", "Read", file_path="hopper.py"),
        call("b", "Bash", command="make check"),
        call("g", "Grep", pattern="grams"),
    ]
    for each in calls:
        grind.say([each])
    grind.ask([result("g", "three matches")])
    grind.ask([result("b", "Exit code 2\nthe check broke", is_error=True)])
    grind.ask([result("r", "File does not exist.", is_error=True)])
    grind.say("So 2*3*4 in src/__init__.py needs **rounding**, as in a/*.py and b/*.py.")
    grind.edit("src/__init__.py", OLD, NEW)
    grind.say("Committing.")
    subject = "Round weights to whole grams"
    grind.run(f'git commit -am "{subject}"', f"[main {mill.commit(subject)[:7]}] {subject}")
    reply = "Weights are now rounded to whole grams, because the scales show no less."
    message = {"role": "assistant", "content": reply, "usage": USAGE}
    grind.transcript.say(reply, role="assistant", message=message, timestamp=mill.tick())
    return grind
