"""Checking candidates against what happened next, ranking them, and letting them age out."""

import json
import time
from datetime import timedelta
from types import SimpleNamespace

from recalld.distil import fates, inbox, review
from recalld.distil.estimate import estimate
from recalld.distil.finding_groups import grouped
from tests.support.distilling import EARLIER, LATER, long_session, material

CODE = "def rows(text):\n    cleaned = text.replace(NUL, '')\n    return csv.reader(cleaned)\n"
CAUSE = "Root cause: the csv module doesn't support NUL bytes, so one bad row ended the whole run."
RULE = "Never log the card number."


def fixed(shop, *prompts):
    session, path = shop.session(*prompts), str(shop.repo.path / "rows.py")
    call = {"type": "tool_use", "id": "t", "name": "Write"}
    call["input"] = {"file_path": path, "content": CODE}
    session.write(session.line([call], "assistant")).tool_result("Written.")
    session.write(session.line(CAUSE, "assistant"))
    shop.repo.write("rows.py", CODE)
    return shop.commit("Read rows")


def test_what_was_decided_in_work_that_is_gone_leaves_the_inbox_and_a_rule_stays(shop):
    commit = fixed(shop, f"{EARLIER}\n{RULE}")
    shop.distil()
    assert sorted(c.kind for c in shop.inbox()) == ["decision", "root_cause", "rule"]
    shop.repo.git("revert", "--no-edit", commit)
    shop.distil()
    shop.rebuild()
    assert ([c.text for c in shop.inbox()], shop.figures().dropped["gone"]) == ([RULE], 2)


def test_a_turn_checks_fates_though_grouping_took_all_its_time(shop, monkeypatch):
    def slowly(*arguments):
        clock[0] += 10
        return grouped(*arguments)

    fixed(shop, EARLIER)
    shop.distil()
    monkeypatch.setattr(fates, "_IN_BACKGROUND_EVERY", timedelta())
    clock = [time.monotonic()]
    monkeypatch.setattr(fates, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(fates, "grouped", slowly)
    assert fates.check(shop.connection, None, until=clock[0]) == 2
    assert fates.check(shop.connection, None, until=clock[0] + 5) == 0


def test_a_commit_whose_lines_were_rewritten_is_not_proposed(shop):
    shop.repo.write("rows.py", CODE)
    shop.commit("Use csv instead of pandas for rows\n\nIt starts faster because it is built in.")
    shop.distil()
    assert len(shop.inbox()) == 1
    shop.repo.write("rows.py", "import polars as frames\n")
    shop.commit("Tidy")
    shop.distil()
    assert shop.inbox() == []


def test_the_best_come_first_and_the_rest_age_out_and_the_counts_add_up(shop, monkeypatch):
    shop.session(EARLIER), shop.session(EARLIER), shop.session("We decided to use Sass for styles.")
    shop.session(
        "Always sign the webhooks.", "Maybe we should use Kafka for events because it scales."
    )
    shop.distil()
    review.reject(shop.connection, shop.writer, [shop.inbox()[1].id])
    project = shop.writer.repository.identity
    assert (shop.inbox()[0].text, inbox.worth_a_mention(shop.connection, project)) == (EARLIER, 2)
    monkeypatch.setattr(inbox, "_WAIT", timedelta(0))
    monkeypatch.setattr(inbox, "_LASTING", 1)
    assert [candidate.text for candidate in shop.inbox()] == [EARLIER]
    assert inbox.worth_a_mention(shop.connection, project) == 0
    figures = shop.figures()
    assert (figures.proposed, figures.rejected, figures.waiting) == (5, 1, 1)
    assert [figures.dropped[stage] for stage in ("speculation", "duplicate", "aged")] == [1, 1, 1]


def test_a_verdict_on_the_releases_wording_holds_for_todays(shop):
    shop.commit("Use SQS instead of Redis\n\nJobs were lost. This ensures that they are kept.")
    shop.session(RULE)
    shop.distil()
    for source, state in shop.connection.execute("SELECT source, state FROM folds").fetchall():
        released = {name: state[name] for name in state.keys() - {"version"}}
        released["held"] = [
            {name: old[name] for name in old.keys() - {"more", "gist", "form", "found_at"}}
            | {"id": old["id"][::-1], "text": old["text"][:22]}
            | {"evidence": old["evidence"] | {"quote": old["text"][:22]}}
            for old in state.get("held", ())
        ]
        update = "UPDATE folds SET state = %s WHERE source = %s"
        shop.connection.execute(update, [json.dumps(released), source])
    for candidate in shop.inbox():
        review.reject(shop.connection, shop.writer, [candidate.id])
    assert (shop.distil().folded, shop.inbox(), shop.figures().rejected) == (2, [], 2)


def test_a_model_reads_episodes_and_may_quote_a_reply_whose_work_was_kept(shop, model):
    fixed(shop, "the nightly run dies halfway")
    model.script = lambda prompt: json.dumps(
        {"verdicts": [{"number": 1, "verdict": "keep"}]}
        if "candidates" in material(prompt)
        else {"found": [{"turn": 2, "quote": CAUSE, "text": CAUSE, "kind": "root_cause"}]}
    )
    shop.distil()
    [episode], [candidate] = material(model.prompts[0])["episodes"], shop.inbox()
    assert "NUL bytes" in episode["outcome"]
    assert [e.quote for e in candidate.evidence] == [CAUSE, f"Write: {shop.repo.path}/rows.py"]


def test_the_estimate_asks_no_model_and_is_what_a_run_then_takes(shop, model):
    long_session(shop.session(), 300), shop.session(LATER), shop.session("thanks")
    shop.pipeline.sync()
    settings = shop.pipeline.instance.settings.distil
    told = estimate(shop.connection, settings, None)
    assert (model.prompts, told.sources) == ([], 2)
    assert shop.distil().model_calls == told.calls
    assert 0.8 < told.tokens * 3.5 / len("".join(model.prompts)) < 1.25
    assert estimate(shop.connection, settings, None).calls == 0
