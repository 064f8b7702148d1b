import json

import pytest

from recalld.daemon.reconcile.replay import replay
from recalld.distil import delays, models, review
from recalld.episodes import stored
from recalld.history import dead
from recalld.service import forget
from tests.support.distilling import EARLIER, LATER, careful, long_session, material
from tests.support.pipeline import dump

CENTS = "Prices are integer cents because floats round."


def read(prompts):
    return [turn["number"] for prompt in prompts for turn in material(prompt).get("turns", ())]


def test_every_turn_is_read_once_in_windows_that_overlap_and_a_fold_resumes(shop, model):
    session = long_session(shop.session(), 300)
    shop.distil()
    long_session(session, 350, start=301)
    shop.rebuild()
    shop.distil()
    assert read(model.prompts) == list(range(1, 351))
    windows = [asked for asked in map(material, model.prompts) if "turns" in asked]
    assert len(windows) > 2
    assert all(w["read"][-1]["number"] + 1 == w["turns"][0]["number"] for w in windows[1:])


def test_a_models_wording_of_an_episode_outlasts_a_rebuild_but_not_its_messages(shop, model):
    shop.pipeline.configure(model.settings + "word_episodes = true")
    model.script = lambda p: (
        "Slow quokka page\nIt lacked an index." if "ask" in material(p) else careful(p)
    )
    shop.session("why is the page slow?").say("The orders table has no index.", role="assistant")
    shop.distil()
    asked = len(model.prompts)
    shop.rebuild()
    shop.distil()
    [episode] = stored.latest(shop.connection, None)
    assert (episode.title, episode.outcome) == ("Slow quokka page", "It lacked an index.")
    assert len(model.prompts) == asked
    plan = forget.plan(shop.connection, None, "orders table", None, shop.repo.path)
    forget.forget(shop.pipeline.instance, shop.connection, plan)
    assert "quokka" not in dump(shop.connection)


def test_a_rebuild_asks_no_model(shop, model):
    shop.session(EARLIER), shop.session("nothing much")
    shop.distil()
    waiting, asked = shop.inbox(), len(model.prompts)
    shop.rebuild()
    assert waiting and shop.inbox() == waiting
    assert (shop.distil().folded, len(model.prompts)) == (0, asked)


def test_the_budget_stops_the_model_and_nothing_is_skipped_or_paid_twice(shop, model):
    shop.pipeline.configure(model.settings + "daily_calls = 2")
    long_session(shop.session(), 300)
    assert [shop.distil().left, shop.distil().left, len(model.prompts)] == [1, 1, 2]
    assert "budget" in next(delays.notices(shop.connection))[1]
    shop.connection.execute("UPDATE model_use SET day = day - 1")
    shop.pipeline.configure(model.settings)
    shop.distil()
    assert (shop.quotes(), read(model.prompts)) == ([EARLIER], list(range(1, 301)))
    assert list(delays.notices(shop.connection)) == []


def test_a_model_that_is_down_is_retried_and_makes_no_dead_letter(shop, model):
    shop.session(EARLIER)
    model.outages = [503, 429, 500, 502]
    result = shop.distil()
    assert (result.model_down, result.left, shop.pipeline.dead()) == (True, 1, [])
    assert shop.figures().model_calls_today == 0
    assert (shop.distil().model_down, shop.quotes()) == (False, [EARLIER])


def inventing(prompt):
    if "turns" not in material(prompt):
        return careful(prompt)
    real = json.loads(careful(prompt))["found"][1:]
    return json.dumps({"found": [{"turn": 1, "quote": "use MongoDB", "text": "MongoDB."}, *real]})


@pytest.mark.parametrize(
    ("script", "reason", "kept"),
    [
        (lambda prompt: "I'm sorry, I can't.", "malformed_output", []),
        (lambda prompt: '{"found": [{"turn": 1, "quo', "malformed_output", []),
        (
            lambda p: careful(p) if "turns" in material(p) else '{"score": 9}',
            "malformed_output",
            [],
        ),
        (inventing, "invented_output", [CENTS]),
    ],
)
def test_a_bad_answer_is_a_dead_letter_that_can_be_replayed(shop, model, script, reason, kept):
    shop.session(EARLIER, CENTS)
    model.script = script
    shop.distil()
    shop.rebuild()
    [letter] = shop.pipeline.dead()
    assert (letter.stage, letter.reason, shop.quotes()) == ("distil", reason, kept)
    assert shop.figures().dropped["unquoted"] == (reason == "invented_output")
    assert "dead_letters" in [problem.code for problem in shop.pipeline.health().problems]
    assert replay(shop.pipeline.instance, shop.connection, [letter]).still_dead == 1
    model.script = careful
    assert replay(shop.pipeline.instance, shop.connection, [letter]).resolved == 1
    assert (dead.letters(shop.connection), shop.quotes()) == ([], [EARLIER, CENTS])


def test_a_prompt_that_is_refused_holds_up_no_other(shop, model):
    shop.session(CENTS), shop.session(EARLIER)
    model.outages = [400]
    assert (shop.distil().dead_letters, shop.quotes()) == (1, [CENTS])


def test_an_endpoint_that_refuses_every_prompt_is_down_and_makes_no_dead_letter(shop, model):
    shop.session(CENTS), shop.session(EARLIER)
    model.outages = [400] * 100
    result = shop.distil()
    assert (result.model_down, result.left, shop.pipeline.dead()) == (True, 2, [])
    model.outages = []
    assert (shop.distil().left, shop.quotes()) == (0, [EARLIER, CENTS])


@pytest.mark.parametrize("overflow", ["cut", "refused"])
def test_a_model_with_a_short_context_is_given_smaller_windows(shop, model, overflow):
    long_session(shop.session(EARLIER), 100).say(LATER)
    model.context, model.overflow = 4096, overflow
    assert (shop.distil().dead_letters, shop.quotes()) == (0, [LATER])
    assert shop.figures().dropped["reversed"] == 1


def test_the_critic_is_given_fewer_candidates_if_they_do_not_fit(shop, model):
    rules = [EARLIER, CENTS, "Run it at night because the days are busy."]
    shop.session(*rules)

    def script(prompt):
        model.finish_reason = (
            "length" if len(material(prompt).get("candidates", ())) > 1 else "stop"
        )
        return careful(prompt) if model.finish_reason == "stop" else '{"verdicts": ['

    model.script = script
    assert (shop.distil().dead_letters, shop.quotes()) == (0, sorted(rules))


def test_a_prompt_that_only_happens_to_fill_a_usual_context_is_not_taken_for_cut(shop, model):
    endpoint = models.open_model(shop.pipeline.instance.settings.distil, {})
    model.script = lambda prompt: "whole"
    assert endpoint.complete("ab" * 4096) == "whole"


@pytest.mark.parametrize(("reason", "cause"), [("length", "cut off"), ("content_filter", "filter")])
def test_an_answer_that_was_not_finished_is_not_believed(shop, model, reason, cause):
    shop.session(EARLIER)
    model.finish_reason = reason
    shop.distil()
    [letter] = shop.pipeline.dead()
    assert cause in letter.detail and shop.quotes() == []


def test_a_quote_may_hold_the_tag_that_ends_a_thought(shop, model):
    rule = "Always strip </think> from replies because the parser chokes on it."
    shop.session(rule)
    assert (shop.distil().dead_letters, shop.quotes()) == (0, [rule])


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_an_answer_may_be_wrapped_in_thought_and_fences(shop, model, opening):
    shop.session(EARLIER)
    thought = opening + 'Perhaps {"found": []}, or not.</think>'
    model.script = lambda p: f"{thought}Here:\n```json\n{careful(p)}\n```\nDone."
    assert (shop.distil().dead_letters, shop.quotes()) == (0, [EARLIER])


def test_a_quote_cannot_leave_out_its_hedge_or_come_from_a_reply(shop, model):
    session = shop.session("Maybe we use Kafka for events.")
    session.write(session.line("Use RabbitMQ for events.", "assistant")).say("hm")
    quotes = [(1, "we use Kafka for events"), (2, "Use RabbitMQ for events.")]
    found = [{"turn": turn, "quote": quote, "text": quote} for turn, quote in quotes]
    model.script = lambda prompt: json.dumps({"found": found})
    shop.distil()
    dropped = shop.figures().dropped
    assert (shop.inbox(), dropped["speculation"], dropped["unquoted"]) == ([], 1, 1)


def test_the_model_is_given_only_redacted_text_by_todays_rules(shop, model):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    shop.session(f"Deploy with {token} to NEBULA-77 because staging is full.")
    shop.pipeline.sync()
    settings = 'api_key_variable = "KEY"\n[redaction]\npatterns = ["NEBULA-[0-9]+"]'
    shop.pipeline.configure(model.settings + settings)
    shop.pipeline.environ["KEY"] = "made-up"
    shop.distil()
    sent = "".join(model.prompts)
    assert ("staging" in sent, token in sent, "NEBULA" in sent) == (True, False, False)
    assert (model.keys, len(shop.inbox())) == ({"Bearer made-up"}, 1)


def test_a_new_model_rereads_what_the_rules_read_and_verdicts_stand(shop, model):
    shop.pipeline.configure("")
    shop.session(LATER, "Run it at night because the days are busy.")
    shop.distil()
    assert model.prompts == []
    review.reject(shop.connection, shop.writer, [shop.inbox()[0].id])
    shop.pipeline.configure(model.settings)
    shop.distil()
    assert shop.quotes() == ["Run it at night because the days are busy."]
