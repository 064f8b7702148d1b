"""What the rules take from the agent's words and from commits, and what they leave."""

import json

import pytest
from msgspec.structs import replace

from recalld.distil import fold, worth
from recalld.distil.binder import Binder
from tests.support.judging import committed, found

PLAN = """# Plan: Expire baskets

## Key Design Decisions

1. **No TTL column**: a nightly job deletes old baskets, because a TTL would lose open orders.
2. Add the job.

## Alternatives considered

| Approach | Why not |
|---|---|
| Redis keyspace events | They are lost while the listener is down, so baskets would stay |

## Open decisions

- Keep the archive rather than deleting it, because support may want it.
"""
ADVICE = "I recommend storing prices as integer cents rather than floats, because floats round."
OPTIONS = """There are two options:

1. **Poll the carrier** - simple, though an hour late
2. **Carrier webhooks** - parcels update at once and we stay under the rate limit

Which do you prefer?"""
CAUSE = """Fixed.

**Root cause:** the `csv` module doesn't support NUL bytes, so one bad row ended the whole import.

**Fix:** rows are now stripped of NUL bytes before parsing."""
EDIT = ("call", "Edit", {"file_path": "/shop/rows.py", "old_string": "a", "new_string": "b"})


def planned(*answer):
    return (
        ("prompt", "plan it"),
        ("call", "ExitPlanMode", {"plan": PLAN}),
        ("summary", PLAN),
        *answer,
    )


@pytest.mark.parametrize(
    ("agent", "script", "assent"),
    [
        ("claude-code", planned(("result", "User has approved your plan. Go on.")), "User has"),
        ("claude-code", [("summary", f"Implement the following plan:\n\n{PLAN}")], "Implement"),
        ("codex", [("summary", f"PLEASE IMPLEMENT THIS PLAN:\n{PLAN}")], "PLEASE"),
        (
            "codex",
            [("prompt", "plan it"), ("summary", PLAN), ("prompt", "Implement the plan.")],
            "Implement the plan.",
        ),
    ],
)
def test_an_approved_plan_gives_its_decisions_and_what_it_rejects(agent, script, assent):
    decision, rejected = found(*script, agent=agent)
    assert decision.text == (
        "Expire baskets: No TTL column: a nightly job deletes old baskets,"
        " because a TTL would lose open orders."
    )
    assert (rejected.kind, "Redis keyspace events" in rejected.text) == ("dropped_approach", True)
    assert decision.more[-1].quote.startswith(assent)


@pytest.mark.parametrize(
    "script",
    [
        planned(),
        planned(("result", "The user doesn't want to proceed with this tool use."), EDIT),
        planned(("result", "The agent proposed a plan that was rejected"), ("prompt", "ok")),
        planned(("result", "It was rejected"), ("reply", "Left as it is."), ("prompt", "ok")),
        [("prompt", "plan it"), ("summary", PLAN), ("prompt", "No, leave baskets alone")],
        [("prompt", "go"), ("summary", f"This session is being continued.\n{PLAN}"), EDIT],
    ],
)
def test_a_plan_that_was_not_approved_gives_nothing(script):
    assert found(*script) == ()


@pytest.mark.parametrize("answer", ["yes", "Sounds good, go ahead.", "ok do that"])
def test_a_proposal_counts_with_a_yes_and_the_evidence_shows_both(answer):
    [finding] = found(("prompt", "how?"), ("reply", f"{ADVICE} Shall I?"), ("prompt", answer))
    assert (finding.text, finding.more[-1].quote) == (ADVICE, answer)


@pytest.mark.parametrize(
    "answer", ["no", "yes, but not yet", "ok, and what about tax?", "yeah right", "run the tests"]
)
def test_a_proposal_counts_with_nothing_less(answer):
    assert found(("prompt", "how?"), ("reply", ADVICE), ("prompt", answer)) == ()


@pytest.mark.parametrize("answer", ["2", "let's go with option 2"])
def test_an_option_that_is_picked_is_told_with_the_others(answer):
    [finding] = found(("prompt", "how?"), ("reply", OPTIONS), ("prompt", answer))
    assert finding.text == (
        "Carrier webhooks - parcels update at once and we stay under the rate limit."
        " Chosen over: Poll the carrier."
    )


@pytest.mark.parametrize(
    ("agent", "tool", "result"),
    [
        ("claude-code", "AskUserQuestion", 'User has answered: "Where do uploads go?"="S3".'),
        ("codex", "request_user_input", json.dumps({"answers": {"up": {"answers": ["S3"]}}})),
    ],
)
def test_an_option_that_is_picked_in_a_dialog_counts(agent, tool, result):
    options = [
        {"label": "Disk", "description": "Nothing to set up."},
        {"label": "S3", "description": "Both web servers see the same files."},
    ]
    asked = {"question": "Where do uploads go?", "options": options}
    arguments = {"questions": [asked | ({"id": "up"} if agent == "codex" else {})]}
    script = [("prompt", "uploads"), ("call", tool, arguments), ("result", result)]
    assert [finding.text for finding in found(*script, agent=agent)] == [
        "Where do uploads go? S3, rather than Disk. Both web servers see the same files."
    ]
    assert found(script[0], ("call", "mcp__ask", arguments), script[2], agent=agent) == ()


TABLE = """**Next question:** Where should receipts be rendered?

| Option | Description |
|---|---|
| **A. In the worker (Recommended)** | After the order is paid. |
| **B. In the request** | At once. |

I recommend **Option A** because:
- Rendering takes longer than the gateway waits

Which do you prefer?"""


@pytest.mark.parametrize("answer", ["A", "I think A) is fine", "I'd like it to do A, and log it"])
def test_a_pick_from_a_table_is_told_with_its_question_and_the_reasons_for_it(answer):
    [finding] = found(("prompt", "how?"), ("reply", TABLE), ("prompt", answer))
    assert finding.text == (
        "Where should receipts be rendered? In the worker: After the order is paid."
        " Why: Rendering takes longer than the gateway waits. Chosen over: In the request."
    )


EXPIRY = "Every write clears its entry, so the expiry only evicts rows that are still right."


@pytest.mark.parametrize(
    ("answer", "opening"),
    [
        ("It sounds like we're dropping the expiry.", "We're dropping the expiry."),
        ("good idea", "I'd drop the expiry."),
        ("So we're dropping the expiry?", None),
        ("Sounds like we're dropping the expiry, but I disagree.", None),
    ],
)
def test_a_decision_that_the_person_only_echoes_has_the_replys_reason(answer, opening):
    reply = ("reply", f"{EXPIRY}\n\nI'd drop the expiry.")
    texts = [finding.text for finding in found(("prompt", "cache?"), reply, ("prompt", answer))]
    assert texts == ([f"{opening} {EXPIRY}"] if opening else [])


@pytest.mark.parametrize(
    ("before", "said", "context"),
    [
        (
            [("reply", "When should the basket be emptied?")],
            "guests should keep their items for a week",
            'In answer to: "When should the basket be emptied?"',
        ),
        (
            [("reply", "Refunds go through the ledger service. Done.")],
            "that is wrong, refunds skip the ledger",
            'In answer to: "Refunds go through the ledger service."',
        ),
        (
            [("reply", OPTIONS)],
            "Option 1 doesn't work since the carrier bans frequent callers",
            'That option: "Poll the carrier"',
        ),
        (
            [("call", "Bash", {"command": "make reset"}), ("result", "It was rejected")],
            "stop, that deletes the shared staging data",
            'Refusing: "Bash: make reset"',
        ),
    ],
)
def test_words_that_lean_on_what_came_before_are_quoted_with_it(before, said, context):
    [finding] = found(("prompt", "go"), *before, ("prompt", said))
    assert (finding.text[1:], finding.evidence.quote) == (f"{said[1:]}. ({context})", said)


@pytest.mark.parametrize(
    "said", ["it should be red", "the tests should cover the empty basket and the full one too"]
)
def test_a_wish_with_no_subject_or_for_a_chore_is_left(said):
    assert found(("prompt", "go"), ("reply", "Done."), ("prompt", said)) == ()


def test_a_plan_is_told_by_its_problem_and_its_way_out():
    plan = (
        "**Fix logouts after a deploy**\n\n**Context**\nEach worker generates a random signing key."
        "\n\n**Fix**\nRead the key from the environment.\n\n**Assumptions**\n- One region."
        "\n- Refuse to start without a key, so that nobody runs on a default."
    )
    script = ("prompt", "plan it"), ("summary", plan)
    assert [f.text for f in found(*script, ("prompt", "Implement the plan."), agent="codex")] == [
        "Fix logouts after a deploy. Each worker generates a random signing key."
        " Read the key from the environment.",
        "Fix logouts after a deploy: Refuse to start without a key,"
        " so that nobody runs on a default.",
    ]
    declined = ("prompt", "No, we should use sticky sessions instead of a shared key")
    assert found(*script, declined, agent="codex") == ()


def test_a_cause_counts_only_with_a_fix_that_was_kept_and_helped():
    script = [("prompt", "the import dies"), EDIT, ("result", "ok"), ("reply", CAUSE)]
    [finding] = found(*script)
    assert (finding.kind, finding.more[-1].quote) == ("root_cause", "Edit: /shop/rows.py")
    assert finding.text.endswith("Fix: rows are now stripped of NUL bytes before parsing.")
    slip = "The issue was that I was editing a copy of the file instead of the one in the checkout."
    assert found(*script[:-1], ("reply", slip)) == ()
    assert found(*script, kept=False) == ()
    assert found(*script, ("prompt", "it still dies")) == ()
    assert found(script[0], EDIT, ("result", CAUSE), ("reply", "Done.")) == ()


def test_an_approach_that_was_dropped_is_a_kind_of_its_own():
    said = "We tried SQLite for the queue. We dropped it because writers blocked each other."
    for script in [("prompt", said)], [("prompt", "go"), EDIT, ("result", "ok"), ("reply", said)]:
        assert [(f.kind, f.text) for f in found(*script)] == [("dropped_approach", said)]


def test_the_words_of_a_refusal_need_no_other_signal():
    said = "Don't edit the generated client, change the schema and regenerate"
    refusal = ("result", "The user doesn't want to proceed with this tool use.")
    [finding] = found(("prompt", "add a field"), EDIT, refusal, ("prompt", said))
    assert (finding.text, finding.signal) == (said, "a tool call refused")


def test_a_commit_is_told_with_the_sentences_that_explain_it():
    [finding] = committed(
        "fix: reset with the git command (#12)\n\nThe library's reset doesn't respect ignored\n"
        "folders. This caused users to lose their settings.\n\nAdd tests for it."
    )
    assert (finding.kind, finding.text) == (
        "root_cause",
        "Reset with the git command. The library's reset doesn't respect ignored folders."
        " This caused users to lose their settings.",
    )


def test_a_cause_needs_no_word_for_one_and_a_squash_gives_the_commit_that_explains_itself():
    why = "The gateway times out after it has charged. Our retry sent a new idempotency key."
    own = f"Fix double charges\n\n{why}"
    for message in own, f"Payments (#4)\n\n* Add a flag\n\n* {own}\n\n* lint\n":
        assert [(f.kind, f.text) for f in committed(message)] == [
            ("root_cause", f"Fix double charges. {why}")
        ]


def test_a_limit_that_still_holds_ranks_above_an_oversight():
    limit, slip = committed(
        "Fix large uploads of receipts\n\nThe proxy drops them because it buffers each body.",
        "Fix empty invoices of guests\n\nThey were blank because the total was missing from it.",
    )
    assert worth.of_finding(limit) > worth.of_finding(slip)


def test_a_long_message_is_told_by_its_symptom_its_cause_and_its_way_out():
    [finding] = committed(
        "fix(mail): stop sending receipts twice [SHOP-7]\n\n## Problem\n\nCustomers get a second"
        " receipt after a deploy.\n\n## Root cause\n\nThe broker redelivers whatever is not"
        " acknowledged. A worker that is stopped cannot acknowledge.\n\n## Fix\n\nRecord each"
        " receipt in a table first.\n\nThe column is nullable because old rows must load, rather"
        " than crash.\n\n## Testing\n\nThe suite fails here because it cannot reach the broker."
    )
    assert finding.text == (
        "mail: stop sending receipts twice. Customers get a second receipt after a deploy."
        " The broker redelivers whatever is not acknowledged. A worker that is stopped cannot"
        " acknowledge. Record each receipt in a table first."
    )


def test_a_reason_is_never_told_without_what_it_refers_to():
    message = "Fix the order of rows\n\nThe query was:\n\n    SELECT 1\n\nThis caused slow pages."
    assert committed(message) == ()


def test_a_list_gives_the_reason_that_opens_it_and_none_from_among_its_changes():
    items = ["Add a table", "Drop the client so that builds are quicker", "Update the settings"]
    reason = "Redis evicts keys under pressure, which logged people out"
    title = "Keep logins in Postgres instead of Redis"
    told = [committed("\n- ".join([f"{title}\n", *lines])) for lines in (items, [reason, *items])]
    assert [[f.text for f in held] for held in told] == [[], [f"{title}. {reason}."]]


def test_a_choice_is_taken_back_by_a_commit_whose_body_replaces_it():
    earlier = "Use tree.Status() instead of a walk\n\nThe walk was slow because it read everything."
    later = (
        "Use the git command for changed files\n\nSwitch from the library's tree.Status() to the"
        " git command. This ensures that global settings are read."
    )
    assert [len(committed(earlier)), *(f.turn for f in committed(earlier, later))] == [1, "1"]


def test_a_new_feature_is_left_though_it_has_a_purpose():
    assert committed("Add a badge to the list\n\nIt shows the count, so users can see it.") == ()


def test_a_pick_that_was_told_in_the_persons_words_is_the_same_finding():
    said = "let's go with option 2"
    [new] = found(("prompt", "how?"), ("reply", OPTIONS), ("prompt", said))
    old = replace(new, form="prompt", turn="2", text=said, evidence=new.more[-1], more=())
    assert fold.rewords(new, old)
    assert not fold.rewords(new, replace(old, turn="0"))


def test_a_refused_file_or_an_option_that_lost_is_no_anchor(tmp_path):
    for name in "poll.py", "hooks.py":
        (tmp_path / name).touch()
    reply = OPTIONS.replace("Poll the carrier", "Keep poll.py").replace(
        "Carrier webhooks", "hooks.py"
    )
    edit = ("call", "Edit", {"file_path": "poll.py"})
    refusal = ("prompt", "stop, that deletes the shared staging data")
    script = ("reply", reply), ("prompt", "2"), edit, ("result", "It was rejected"), refusal
    held = found(("prompt", "how?"), *script)
    assert all("poll.py" in finding.text for finding in held)
    assert [Binder(tmp_path).bind(finding, list) for finding in held] == [("file:hooks.py",), ()]


def test_a_cause_that_other_rules_quoted_otherwise_is_the_same_finding():
    [new] = found(("prompt", "it dies"), EDIT, ("result", "ok"), ("reply", CAUSE))
    old = replace(new, evidence=replace(new.evidence, quote="Another sentence."))
    assert fold.rewords(new, old)
    assert not fold.rewords(new, replace(old, kind="decision"))


def test_a_commit_with_no_reason_or_of_housekeeping_is_left():
    messages = [
        "Add a status command\n\nIt lists the sessions.",
        "Address review feedback\n\nUse a set instead of a list because it is quicker.",
        'Revert "Cache the prices"\n\nThis reverts commit 1234567.',
    ]
    assert committed(*messages) == ()


def test_a_reason_and_being_said_again_each_add_worth():
    [bare] = found(("prompt", "We decided to use Redis for the job queue."))
    [reasoned] = found(("prompt", "We decided to use Redis for the job queue because we run it."))
    [again] = committed("Use Redis for the job queue because we run it")
    worths = [worth.of_group(group, None) for group in ([bare], [reasoned], [reasoned, again])]
    assert worths == sorted(set(worths))
