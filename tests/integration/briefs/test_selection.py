import threading
import time

from recalld.agents.hooks.contract import Moment
from recalld.briefs.calls import Outcome
from recalld.briefs.frame import CAP_BYTES
from recalld.notes import events
from recalld.notes.events import Author
from tests.support.notes import PERSON, Repo

ROUNDING = "How should the ledger round tax on refunds?"
ANSWER = "The ledger rounds tax on refunds down, because the auditors require it."


def sections(brief):
    return [item.section for item in brief.items]


def ids(brief):
    return [item.id for item in brief.items]


def test_a_session_starts_with_corrections_then_tier_1_the_stale_and_where_others_left_off(
    desk, shop, session, pipeline
):
    desk.remember("We test with jest", anchors=["dep:jest"])
    desk.remember("Prices are in cents", pin=True)
    desk.remember("An ordinary note")
    desk.correct("port 80", "port 8080", severity="critical")
    session().talk("Add refunds", "Refunds now go back to the card that paid for the order.")
    pipeline.sync()
    shop.depend_on("vitest")

    brief = session().start()

    assert sections(brief) == ["corrections", "notes", "stale", "sessions"]
    assert "unverified, stale: dep:jest does not hold" in brief.text
    assert "] Refunds now go back to the card that paid for the order.\n" in brief.text
    assert all(item.why for item in brief.items)


def test_an_empty_memory_injects_nothing(session):
    assert session().start().text == session().prompt(ROUNDING).text == ""


def test_hooks_never_widen_the_scope(desk, session, pipeline, tmp_path):
    desk.correct("round tax on the total", "round tax per ledger line", severity="critical")
    everywhere = desk.remember("Answer in British English", scope="global", pin=True)
    session().talk(ROUNDING, "The ledger rounds tax on refunds down.")
    pipeline.sync()

    for folder in (Repo.create(tmp_path / "other").path, tmp_path, None):
        assert ids(session(folder).start()) == [everywhere.id]
        assert session(folder).prompt(ROUNDING).text == ""


def test_a_prompt_brings_corrections_then_notes_then_an_episode(desk, session, pipeline):
    desk.remember("The ledger keeps tax on refunds apart")
    desk.correct("round tax on the total", "round tax per ledger line")
    for number in range(6):
        session().talk(f"Does the ledger round tax on refunds, case {number}?", ANSWER)
    pipeline.sync()

    brief = session().prompt(ROUNDING)

    assert sections(brief) == ["corrections", "notes", "history"]
    for item in brief.items:
        [line] = [line for line in brief.text.splitlines() if item.id[:12] in line]
        assert f"{item.at.astimezone():%Y-%m-%d} | unverified" in line
    assert line.endswith(ANSWER) and "fate no_edits" in line
    assert (
        sections(session().prompt(f"Remind me why we did this: {ROUNDING}")).count("history") == 3
    )
    for filler in ("yes", "ok thanks, go ahead", "Write a haiku about autumn rain", " "):
        assert session().prompt(filler).text == ""


def test_one_shared_word_brings_no_note(desk, session):
    note = desk.remember("The warehouse sync is slow, as the warehouse uploads all on Mondays")

    assert session().prompt("Rename the warehouse column").text == ""
    assert ids(session().prompt("Why is the warehouse sync late?")) == [note.id]


def test_nothing_comes_twice_in_one_context_until_it_is_compacted(desk, session, pipeline):
    note = desk.correct("round tax on the total", "round tax per line", triggers=["taxtool"])
    session().talk("Does the ledger round tax on refunds?", ANSWER)
    pipeline.sync()
    mine = session()

    assert len(mine.prompt(ROUNDING).items) == 2
    assert mine.prompt(ROUNDING).text == mine.tool_call("taxtool run").text == ""
    assert ids(mine.ask(Moment.TOOL, command="taxtool run", subagent="helper")) == [note.id]
    mine.compact()
    assert note.id in ids(mine.prompt(ROUNDING))


def test_nothing_comes_from_the_context_itself_or_the_session_it_was_forked_from(
    desk, session, pipeline
):
    parent, fork = session().talk(ROUNDING + " Be exact.", ANSWER), session()
    fork.transcript.write(
        parent.transcript.path.read_bytes().replace(parent.id.encode(), fork.id.encode())
    )
    fork.talk("Go on", "Going.")
    pipeline.sync()
    assert sections(session().prompt(ROUNDING)) == ["history"]
    assert parent.prompt(ROUNDING).text == fork.prompt(ROUNDING).text == ""

    desk.by(Author("mcp", "ada", "claude-code", parent.id)).correct(
        "round tax up", "round tax down"
    )
    assert parent.prompt(ROUNDING).text == ""
    assert "round tax down" in parent.compact().text


def test_tool_output_is_never_injected(session, pipeline):
    session().talk("Build it").transcript.tool_result("the ledger does round tax on refunds")
    pipeline.sync()

    assert session().prompt(ROUNDING).text == ""
    assert "ledger" not in session().start().text


def test_history_that_repeats_a_corrected_mistake_is_left_out(desk, session, pipeline):
    session().talk(ROUNDING, "The ledger must round tax upwards on refunds.")
    pipeline.sync()
    assert sections(session().prompt(ROUNDING)) == ["history"]

    desk.correct("round tax upwards", "round tax half to even")
    assert sections(session().prompt(ROUNDING)) == ["corrections"]


def test_compaction_restores_what_the_user_decided_in_their_words(session, pipeline):
    decided = ["Let's go with Postgres for the queue.", "No, don't touch legacy/, it is frozen."]
    mine = session().talk(
        decided[0], "I always use Redis.", "What should I run?", "make", decided[1]
    )
    session().talk("Never mind the other session, always use tabs.")
    pipeline.sync()

    said = [item.text for item in mine.compact().items if item.section == "said"]

    assert said == [f'"{text}"' for text in decided]


def test_an_agent_that_does_not_announce_compaction_is_briefed_at_its_next_prompt(
    desk, session, pipeline, connection
):
    desk.correct("port 80", "port 8080", severity="critical")
    mine = session(tool="gemini-cli").talk("Always use tabs.", "Yes.")
    mine.start()
    mine.talk("What was said so far", isCompactSummary=True)
    pipeline.sync()
    connection.execute("UPDATE sessions SET tool = 'gemini-cli'")
    assert mine.prompt("go on").text == ""

    connection.execute("UPDATE messages SET at = now() WHERE kind = 'summary'")
    assert sections(mine.prompt("go on")) == ["corrections", "said"]
    assert mine.prompt("go on").text == ""


def test_500_corrections_stay_under_the_cap_with_the_most_important_first(desk, session, configure):
    repository, entries = desk.writer.repository, []
    for number in range(500):
        severity = {77: "critical", 401: "critical", 5: "high"}.get(number, "normal")
        wrong, right = f"deploy service {number} by hand", "deploy it with helm " + "配備" * 20
        text, fix = f"Wrong: {wrong}\nRight: {right}", events.Correction(wrong, right, severity)
        written = events.Written(PERSON, "correction", "project", text, repository, correction=fix)
        story = (written, events.Pinned(PERSON, pinned=True, step=1))
        entries += [events.entry(f"{number:032x}", event) for event in story]
    desk.record(entries)
    configure("[briefs]\nstart_budget = 1_000_000\nprompt_budget = 2000")

    opening, prompted = session().start(), session().prompt("Deploy the service with helm")

    assert 8000 < len(opening.text.encode()) <= CAP_BYTES
    assert len(prompted.text) <= 2000
    for brief in (opening, prompted):
        kinds = [item.label.split(" | ")[0] for item in brief.items]
        assert kinds[:4] == [*["critical correction"] * 2, "high correction", "correction"]
        assert f"({500 - len(brief.items)} more items did not fit" in brief.text


def test_huge_one_turn_sessions_that_quote_others_do_not_crowd_briefs(session, pipeline):
    real = session().talk("Does the ledger round tax on refunds?", ANSWER)
    for _ in range(4):
        session().talk(f"Summarise this: {ROUNDING} " * 20_000, ANSWER)
    pipeline.sync()

    assert ids(session().start()) == [real.id]
    assert ids(session().prompt(ROUNDING)) == [real.id]


def test_the_brief_warns_when_capture_is_unhealthy(session, pipeline):
    other = session().talk("Hello", "Hi.")
    pipeline.sync()
    assert "unhealthy" not in session().start().text

    other.transcript.write(b"not json\n")
    pipeline.sync()
    assert "Capture is unhealthy (1 record could not be read)" in session().start().text


def test_a_tool_call_brings_the_triggered_correction_and_the_files_notes(desk, session):
    correction = desk.correct("npm install", "pnpm install", triggers=["npm install"])
    anchored = desk.remember("RATE is a percentage", anchors=["file:src/cart.py"])

    assert ids(session().tool_call("cd web && npm install left-pad")) == [correction.id]
    assert ids(session().tool_call("", "src/cart.py")) == [anchored.id]
    assert session().tool_call("pnpm install", "src/other.py").text == ""


def test_only_a_confirmed_critical_correction_that_opted_in_refuses_and_does_so_every_time(
    desk, session
):
    def correct(command, **options):
        desk.correct(
            command, f"never {command}", severity="critical", triggers=[command], **options
        )

    correct("git push --force", refuse=True, confirm=True)
    correct("terraform destroy", refuse=True)
    correct("dropdb", confirm=True)
    mine = session()
    mine.start()

    for _ in range(2):
        brief = mine.tool_call("git push --force origin")
        assert brief.refused
        assert "Right: never git push --force" in brief.text
    assert not mine.tool_call("terraform destroy").refused
    assert not mine.tool_call("dropdb shop").refused


def test_a_model_that_hangs_costs_the_history_but_not_the_correction(
    desk, session, services, monkeypatch
):
    note = desk.correct("round tax on the total", "round tax per line")
    services.instance.config_path.write_text("")
    released = threading.Event()

    class Stuck:
        episodes = services.searcher.episodes

        def embed(self, *_):
            released.wait()

        def search(self, *_):
            released.wait()
            raise TimeoutError

    monkeypatch.setattr(type(services), "searcher", Stuck())
    services.instance.__dict__.pop("settings", None)
    try:
        brief = session(deadline=time.monotonic() + 0.1).prompt(ROUNDING)
    finally:
        released.set()

    assert (ids(brief), brief.outcome, len(brief.notices)) == ([note.id], Outcome.PARTIAL, 2)
