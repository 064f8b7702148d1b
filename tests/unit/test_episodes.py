from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recalld.agents.base import Kind
from recalld.core.text import TRIM_MARK
from recalld.episodes import lines, titles
from recalld.episodes.failures import signatures
from recalld.episodes.projection import ASK_LIMIT, OPEN_EPISODES, episodes
from tests.support.episodes import Session

TASKS = {
    "english": [
        "The cart total is a cent too low for mixed tax rates, can you fix it?",
        "The total was low because tax was rounded once per cart. It is now rounded per line.",
        "yes, do that",
        "Add rate limiting to the login endpoint",
        "The login endpoint now allows five attempts a minute for each address.",
    ],
    "polish": [
        "Suma koszyka jest o grosz za niska przy różnych stawkach podatku, napraw to",
        "Suma była za niska, bo podatek zaokrąglano raz na koszyk. Teraz liczymy go dla pozycji.",
        "tak, zrób to",
        "Dodaj ograniczenie liczby prób logowania",
        "Logowanie pozwala teraz na pięć prób w ciągu minuty dla każdego adresu.",
    ],
    "chinese": [
        "购物车的总价在混合税率时少了一分钱，请修复",
        "总价偏低是由于税额按整个购物车取整。现在税额按每一行分别取整。",
        "好的",
        "给登录接口加上频率限制",
        "登录接口现在对每个地址每分钟只允许五次尝试。",
    ],
}
COMMIT = """git add . && git commit -m "$(cat <<'EOF'
Round tax per line

Rounding once per cart lost a cent, which the
payment provider refused.

Co-Authored-By: Agent <agent@example.com>
EOF
)\""""


def two_tasks(language):
    ask, answer, assent, second, second_answer = TASKS[language]
    session = Session().ask(ask).edit("cart.py", "a", "tax = round_per_line(cart)").say(answer)
    session.ask(assent).run("pytest").say("OK.")
    return session.ask(second).edit("login.py", "b", "limit(attempts=5)").say(second_answer)


@pytest.mark.parametrize("language", TASKS)
def test_a_new_task_opens_an_episode_and_a_follow_up_does_not(language):
    ask, answer, _, second_ask, second_answer = TASKS[language]
    first, second = two_tasks(language).episodes()
    assert (first.ask, first.outcome, first.files) == (ask, answer, ("cart.py",))
    assert (second.ask, second.outcome, second.title) == (second_ask, second_answer, second_ask)


@pytest.mark.parametrize("language", TASKS)
def test_tasks_are_told_apart_without_any_tool_call(language):
    ask, answer, assent, second, second_answer = TASKS[language]
    session = Session().ask(ask).say(answer).ask(assent).say("OK.").ask(second).say(second_answer)
    assert [episode.ask for episode in session.episodes()] == [ask, second]


def test_checking_mending_and_committing_belong_to_the_task_even_next_day():
    ask, answer, *_ = TASKS["english"]
    session = Session().ask(ask).edit("cart.py", "a", "tax = round_per_line(cart)").say(answer)
    session.ask("fix the lint").edit("util.py", "import os", "").say("Removed an unused import.")
    session.ask("now run the whole suite again please").run("pytest").say("All 12 tests pass.")
    session.at += timedelta(days=1)
    session.ask("looks good, please commit all of that")
    episode = session.run(COMMIT, "[main 1a2b3c4] Round tax per line").say("Committed.").only()
    [commit] = episode.commits
    assert (commit.hash, episode.title) == ("1a2b3c4", "Round tax per line")
    assert commit.body.endswith("provider refused.")
    assert "Rounding once per cart lost a cent, which the payment provider" in episode.outcome


def test_a_subagent_edits_for_its_episode_and_does_not_speak_for_it():
    session = Session().ask("Rename the price helper")
    session.ask("Completely unrelated instructions for searching", subagent="a")
    session.edit("price.py", "a", "b", subagent="a").say("The helper is now called `net_price`.")
    episode = session.say("Searched forty files for the helper.", subagent="a").only()
    assert (episode.files, episode.outcome) == (
        ("price.py",),
        "The helper is now called `net_price`.",
    )


def test_the_outcome_is_whole_sentences_without_narration_or_markdown():
    session = Session().ask("why does the export time out?").say("Let me look at the export.")
    session.run("ls").say(
        "Perfect! Here's what I found:\n\n## Cause\n\nThe export times out because **each row** "
        "opens a connection in `db.open()`.\n\n```python\nfor row in rows: open()\n```\n\n"
        "Here's what I did:\n\n```\ndiff\n```\n\nWant me to add a pool?\n- A pool of ten of them"
    )
    assert session.only().outcome == (
        "The export times out because each row opens a connection in `db.open()`."
    )


def test_an_attempt_that_was_taken_back_is_neither_the_outcome_nor_among_the_lines():
    session = Session().ask("The price lookup is slow, speed the lookup up")
    session.edit("price.py", "return lookup(sku)", "return cached_lookup(sku)")
    session.say("The price lookup now goes through a cache that holds each price for an hour.")
    session.ask("no, stale").edit("price.py", "return cached_lookup(sku)", "return indexed(sku)")
    episode = session.say("I dropped the cache and gave the price table an index.").only()
    assert episode.outcome == "I dropped the cache and gave the price table an index."
    first, second = sorted(episode.written, key=lambda row: row.message)
    assert (first.added, set(first.taken_back)) == ((), lines.marks("return cached_lookup(sku)"))
    assert set(second.added) == lines.marks("  return   indexed( sku )")


@pytest.mark.parametrize("complaint", ["That didn't help", "no, it still times out", "same error"])
def test_a_theory_that_did_not_help_is_not_the_outcome_once_there_is_another(complaint):
    theory = "The upload times out because its limit is too short for large images."
    cause = "The real cause was the proxy, which buffered the whole request."
    session = Session().ask("The upload times out on large images")
    session.edit("upload.py", "", "UPLOAD_SECONDS = 300\nUPLOAD_RETRIES = 3").say(theory)
    assert session.ask(complaint).only().outcome == theory
    session.edit("upload.py", "buffer", "stream_request()").say(cause)
    assert session.only().outcome == cause


def test_an_edit_to_a_part_of_its_own_line_changes_that_line():
    session = Session().ask("x").edit("a.py", "", "TAX_RATE = 0.19").edit("a.py", "0.19", "0.21")
    added = {mark for row in session.only().written for mark in row.added}
    assert added == lines.marks("TAX_RATE = 0.21")


@pytest.mark.parametrize(
    "command", ["rm -f a.py", "git checkout -- a.py", "ls && git restore a.py"]
)
def test_a_file_that_is_discarded_is_taken_back(command):
    [row] = Session().ask("x").edit("a.py", "", "print(debugging)").run(command).only().written
    assert (row.added, set(row.taken_back)) == ((), lines.marks("print(debugging)"))


def test_a_plan_that_is_the_reply_gives_the_title_and_loses_its_tags():
    body = "Tax is rounded for each line, so that the total matches the provider's own sum."
    reply = f"<proposed_plan>\n# Round tax per line\n\n{body}\n</proposed_plan>"
    episode = Session(tool="codex").ask("how should we go about it?").say(reply).only()
    assert (episode.title, episode.outcome) == ("Round tax per line", body)


def test_a_refused_edit_and_the_ends_of_a_cut_wrote_nothing():
    session = Session().ask("x").edit("a.py", "", "refused_line()", failed=True)
    episode = session.edit("b.py", "", f"first_line()\nhalf_a_line{TRIM_MARK}other_half\n").only()
    assert episode.files == ("b.py",)
    assert set(episode.written[0].added) == lines.marks("first_line()")


@pytest.mark.parametrize("preface", ["Implement the following plan:", "次の計画を実装して:"])
def test_a_plan_is_titled_by_its_heading(preface):
    plan = f"{preface}\n\n# Plan: Round tax per line\n\n## Steps\n" + "- Change the total.\n" * 9
    assert Session().ask(plan).say("Done.").only().title == "Round tax per line"


def test_a_rambling_ask_is_titled_by_the_change_that_answered_it():
    ask = "when a basket is empty we block the checkout page, and I guess that was never wanted"
    report = "Removed the check that blocked the checkout page for an empty basket"
    session = Session().ask(f"{ask} by anyone, was it?").edit("shop.py", "block()", "")
    assert session.say(f"{report}. Renamed a local variable in the tests.").only().title == report


def test_a_question_that_led_to_a_change_is_titled_by_the_change():
    session = Session().ask("what does the export command do?").say("It writes the orders as CSV.")
    report = "Removed the export command and its orders writer"
    session.ask("ok, drop it").edit("export.py", "def export(orders): write_csv(orders)", "")
    assert session.say(f"{report}.").only().title == report


@pytest.mark.parametrize("tag", ["<details open>", "<summary>Cause</summary>", "<!-- cause"])
def test_a_line_that_opens_with_a_tag_does_not_swallow_the_markdown_below_it(tag):
    cause = "The export was slow because each `Row<Order>` opened a connection."
    reply = f"{tag}\n```python\nopen(row)\n```\n## Cause\n{cause}"
    assert Session().ask("why is the export slow?").say(reply).only().outcome == cause


def test_a_power_is_no_emphasis():
    reply = "The **limit** of the cart is now 2**16 items, which fits the column."
    assert Session().ask("x").say(reply).only().outcome == reply.replace("**limit**", "limit")


def test_a_pull_request_is_kept_and_gives_the_title():
    command = "gh pr create --title 'Limit logins' --body 'Five attempts a minute.'"
    episode = Session().ask("open a PR").run(command, "https://example.com/a/b/pull/7\n").only()
    [request] = episode.pull_requests
    assert (request.url, request.body) == (
        "https://example.com/a/b/pull/7",
        "Five attempts a minute.",
    )
    assert episode.title == "Limit logins"


def test_an_amended_commit_replaces_the_first_and_a_quoted_one_is_none():
    session = Session().ask("commit").run("git commit -m One", "[main (root-commit) aaaaaa1] One")
    session.run("git commit --amend -m Two", "[main bbbbbb2] Two")
    session.run("grep 'git commit' log.txt", "[main cccccc3] Three")
    assert [(c.hash, c.subject) for c in session.only().commits] == [("bbbbbb2", "Two")]


@pytest.mark.parametrize(
    ("folder", "path", "expected"),
    [
        ("/home/dev/shop", "/home/dev/shop/.worktrees/dev/tax/src/a.py", ("src/a.py",)),
        ("/home/dev/shop", "/home/dev/shop/.claude/worktrees/calm/src/a.py", ("src/a.py",)),
        ("/home/dev/shop", "/home/dev/trees/dev-tax/src/a.py", ("src/a.py",)),
        ("/home/dev/shop", "/Users/other/code/shop/src/a.py", ("src/a.py",)),
        ("C:\\code\\shop", "C:\\code\\shop\\src\\a.py", ("src/a.py",)),
        ("/home/dev/shop", "/home/dev/.claude/plans/shop/plan.md", ()),
        ("/home/dev/shop", "/home/dev/shop/../blog/a.py", ()),
        ("/home/dev/shop", "/tmp/scratch.py", ()),
    ],
)
def test_files_are_relative_to_the_repository(folder, path, expected):
    assert Session(folder, branch="dev/tax").ask("x").edit(path, "a", "b").only().files == expected


def test_an_agent_that_started_in_a_subfolder_names_files_from_the_top():
    session = Session("/home/dev/shop/src", "codex").ask("x")
    session.use("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+a\n*** End Patch")
    assert session.only(roots=["/home/dev/shop"]).files == ("src/a.py",)


def fixes(session):
    return [(failure.command, failure.fix) for failure in session.only().failures]


def test_a_fix_is_what_changed_before_the_same_command_passed():
    error = "collected 3\nE   KeyError: 'currency'\n1 failed in 0.2s"
    session = Session().ask("x").run("pytest", error, 1).run("cat cart.py")
    session.say("The fixture has no `currency` key. Let me add it.").edit("conftest.py", "a", "b")
    [failure] = session.run("pytest 2>&1 | tail -5").only().failures
    assert (failure.error, failure.fix) == ("E   KeyError: 'currency'", "Edited conftest.py.")
    assert failure.diagnosis == "The fixture has no `currency` key."


def test_a_fix_may_be_a_command_between_or_the_corrected_command():
    session = Session().ask("x").run("npm test", "Error: Cannot find module 'zod'", 1)
    session.run("npm install zod").run("npm test")
    session.run("git show HEAD --no-stat", "fatal: unrecognized argument: --no-stat", 128)
    assert fixes(session.run("git show HEAD --stat")) == [
        ("npm test", "Ran `npm install zod`."),
        ("git show HEAD --no-stat", "Ran `git show HEAD --stat` instead."),
    ]


def test_the_next_command_a_lucky_rerun_and_an_error_behind_a_pipe_are_no_fix():
    error = "--- FAIL: TestRounding (0.1s)"
    session = Session().ask("x").run("make deploy", "connection refused", 2).run("make deploy")
    session.run("go test -v -run TestRounding", error, 1).run("go test -v -run TestOther")
    session.edit("a.go", "a", "b").run("go test -v -run TestRounding | tail", error)
    assert fixes(session) == [("make deploy", None), ("go test -v -run TestRounding", None)]


def test_an_empty_search_and_a_refused_command_are_no_failures():
    session = Session().ask("x").run("grep -r tax src", "Exit code 1", 1)
    session.use("Bash", {"command": "make"}, "The tool use was rejected.", failed=True)
    assert fixes(session) == []


def test_an_error_is_the_same_whatever_its_paths_numbers_hashes_times_and_colours():
    one = signatures("12:01:07 \x1b[31merror\x1b[0m: lock /home/a/x.lock held by 9f3cdf3a for 3s")
    assert one == signatures("09:15:00 error: lock /srv/b/y.lock held by 1bcefa5e for 41s") != ()
    assert signatures("--- FAIL: TestRounding (1s)") != signatures("--- FAIL: TestDiscount (1s)")
    assert signatures("Exit code 1\nFAIL\tshop/cart\t0.4s\n[test] ERROR task failed") == ()


def test_an_interrupted_turn_and_an_open_checklist_are_unfinished():
    assert Session().ask("x").say("Let me look.").run("ls").only().unfinished
    assert not Session().ask("x").run("ls").say("It is empty.").only().unfinished
    todos = [{"content": "Write the docs", "status": "pending"}]
    episode = Session().ask("x").use("TodoWrite", {"todos": todos}).say("Paused.").only()
    assert (episode.unfinished, episode.left) == (True, ("Write the docs",))


def test_a_compaction_does_not_end_the_task_and_speaks_only_if_no_reply_does():
    summary = "Continued.\n\nThe total is low because tax is rounded once for the whole cart."
    session = Session().ask("Fix the cart total").run("ls").add(Kind.SUMMARY, summary).run("ls")
    assert session.only().outcome == summary.partition("\n\n")[2]
    assert session.say("Tax is now rounded per line.").only().outcome.startswith("Tax is now")


def test_sessions_with_no_prompt_no_folder_or_nothing_are_read():
    assert Session().add(Kind.SYSTEM, "hook").episodes() == []
    episode = Session(None).say("The branch has two unused imports.").only()
    assert (episode.ask, episode.title) == ("", "The branch has two unused imports")


@pytest.mark.parametrize(
    "piece", ["word ", "x", "a/", "`", "[", "- a\n", "\n", "字", "<<A\n", "a."]
)
def test_a_megabyte_of_anything_gives_a_short_title_and_ask(piece):
    paste = piece * (2**20 // len(piece))
    session = Session().ask(f"{paste}!").say(paste).run(paste[:32_000], paste, 1)
    episode = session.edit("a.py", "", paste[:32_000]).say(paste).only()
    assert 0 < len(episode.title) <= titles.LIMIT
    assert len(episode.ask) <= ASK_LIMIT + len(TRIM_MARK)


def test_five_thousand_turns_on_one_subject_are_cut_into_episodes_that_can_be_resumed():
    session = Session()
    for number in range(5000):
        session.ask(f"Raise the limit of the cart to {number}").say(f"The limit is {number}.")
    made = session.episodes()
    assert made[-1].last_message == 9999
    assert max(len(episode.conclusions) for episode in made) <= 100


_TEXTS = st.sampled_from([text for texts in TASKS.values() for text in texts])
_MOVES = st.one_of(
    st.tuples(st.sampled_from(["ask", "ask", "say", "run"]), _TEXTS),
    st.tuples(st.just("edit"), st.sampled_from(["a.py", "b.py", "c.py"]), _TEXTS, _TEXTS),
    st.tuples(st.just("add"), st.sampled_from(list(Kind)), _TEXTS),
)


@settings(max_examples=60)
@given(st.lists(_MOVES, min_size=12, max_size=30))
def test_resuming_as_a_session_grows_equals_a_full_run_and_covers_every_message(moves):
    session, held = Session(), []
    for name, *arguments in moves:
        getattr(session, name)(*arguments)
    for end in range(1, len(session.entries) + 1):
        held, reopened = held[:-OPEN_EPISODES], held[-OPEN_EPISODES:]
        start = reopened[0].first_message if reopened else 0
        held += episodes(session.entries[start:end], session.agent, session.folder)
    assert held == session.episodes()
    for entry in session.entries:
        holders = sum(e.first_message <= entry.id <= e.last_message for e in held)
        assert holders == 1 or entry.kind == Kind.SYSTEM


def test_a_long_talk_that_ends_in_a_document_is_titled_by_its_heading():
    session = Session().ask("take the following scenario: two carts").say("They would clash.")
    text = "# Getrennte Warenkörbe\n\n" + "Jeder Warenkorb hat seine eigene Sperre. " * 5
    session.ask("and then?").say("One would wait.").ask("write it down")
    session.use("Write", {"file_path": f"{session.folder}/carts.md", "content": text})
    assert session.say("It is written.").only().title == "Getrennte Warenkörbe"


def test_a_list_of_questions_is_no_outcome():
    reply = "No pull request exists for this branch.\n\nShall I:\n\n- Open one?\n- Wait for Ada?"
    episode = Session().ask("Where were we on this branch").say(reply).only()
    assert episode.outcome == "No pull request exists for this branch."


@pytest.mark.parametrize(
    "typed", ["2*3*4", "2**3**4", "a ** b", "src/**/*.py", "**/*.md", "test_*", "*args, **kwargs"]
)
def test_stars_that_are_no_emphasis_stay_in_a_title_and_an_outcome(typed):
    session = Session().ask(f"Can you please explain what {typed} means in the build script?")
    [episode] = session.say(f"In **the build script**, {typed} is *never* expanded.").episodes()
    assert typed in episode.title
    assert episode.outcome == f"In the build script, {typed} is never expanded."


def test_the_outcome_opens_with_the_main_work_and_not_with_the_talk_before_it():
    session = Session().ask("Could the export to the warehouse time out?")
    session.run("ls").say("The export would need a pool, and that could be added at some point.")
    session.ask("yes").run("ls").edit("export.py", "", "pool = open_pool(size=10)\nuse_pool(pool)")
    main = "The export now takes its warehouse connections from a pool, so it no longer times out."
    session.run("pytest").say(f"All tests pass and the linter is clean.\n\n## Summary\n\n{main}")
    session.ask("fix lint").edit("util.py", "import os", "").say("Removed an unused import there.")
    outcome = session.only().outcome
    assert outcome.startswith(main) and "linter" not in outcome and "would need" not in outcome


def written(name, count):
    return "\n".join(f"{name}_step_{number} = compute({number})" for number in range(count))


def test_a_late_adjustment_neither_titles_the_work_nor_opens_its_outcome():
    main = "Added a nightly export of the orders to the warehouse."
    session = Session().ask("we have no way to get orders over to the warehouse at night")
    session.edit("export.py", "", written("export", 30)).say(main)
    session.ask("rename that").edit("export.py", "", written("label", 3))
    late = "The label of the orders export is now `nightly`, because the warehouse shows it."
    episode = session.say(late).only()
    assert (episode.title, episode.outcome[: len(main)]) == (main[:-1], main)


def test_work_that_a_later_turn_only_moved_is_still_the_main_work():
    lines_of_export = written("export", 30)
    session = Session().ask("orders must reach the warehouse").edit("cli.py", "", lines_of_export)
    session.say("Added a nightly export of the orders to the warehouse.").ask("move it")
    session.edit("cli.py", lines_of_export, "").edit("export.py", "", lines_of_export)
    episode = session.say("Moved the code out of the command line module.").only()
    assert episode.outcome.startswith("Added a nightly export")


def test_tests_for_a_change_belong_to_it_and_do_not_name_it():
    ask, answer, *_ = TASKS["polish"]
    session = Session().ask(ask).edit("cart.py", "a", written("tax", 2)).say(answer)
    session.ask("dopisz proszę kilka przypadków, żeby ta usterka już nigdy więcej nie wróciła")
    session.edit("tests/test_cart.py", "", written("case", 90))
    episode = session.say("Dopisałem cztery przypadki sprawdzające różne stawki.").only()
    assert episode.title == ask and episode.outcome.startswith(answer)


@pytest.mark.parametrize("folder", ["/home/dev/test/app", "/home/dev/load_test"])
@pytest.mark.parametrize("second", ["refunds.py", "tests/refunds.py"])
def test_the_folders_above_a_repository_do_not_make_its_files_tests(folder, second):
    def told(session):
        ask, answer, *_ = TASKS["polish"]
        session.ask(ask).edit("cart.py", "a", written("tax", 2)).say(answer)
        session.ask("dopisz proszę kilka przypadków, żeby ta usterka już nigdy więcej nie wróciła")
        session.edit(second, "", written("case", 90))
        return session.say("Dopisałem cztery przypadki sprawdzające różne stawki.").episodes()

    assert told(Session(folder)) == told(Session())


@pytest.mark.parametrize("will", ["I'll", "I\u2019ll", "Right. Let me", "The fix is to"])
def test_a_prompt_that_only_points_is_titled_by_what_the_agent_set_out_to_do(will):
    session = Session().ask("hmm, this looks odd to me, can you take a look?")
    session.say("Let me read the invoice module and the refund module.").run("cat invoice.py")
    session.say(f"{will} round each invoice line before the sum.")
    session.edit("invoice.py", "", written("round", 3))
    assert session.say("Done.").only().title == "Round each invoice line before the sum"


def test_a_long_title_ends_with_a_clause():
    ask = (
        "Please show the date of the last delivery on the order page of a customer,"
        " because support keeps being asked for it by telephone"
    )
    title = Session().ask(ask).say("Done.").only().title
    assert title == "Show the date of the last delivery on the order page of a customer"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (
            "I've successfully added a limit to the login page.\n\n**Changes:**\n"
            "- `login.py` - imports\n- `LIMIT` - how many attempts an address has\n\n"
            "All 12 tests pass.",
            "Added a limit to the login page.",
        ),
        (
            "Changes made:\n- `src/login.py:14` \u2014 Added a limit of five attempts a minute",
            "Added a limit of five attempts a minute.",
        ),
        (
            "The login page now:\n1. Counts attempts - for each address\n2. Refuses the sixth",
            "The login page now counts attempts and refuses the sixth.",
        ),
        (
            "The fix is complete and verified.\n\nThat keeps out the scripts which guess passwords"
            " all night long.\n\n## Login\n\nLogins now stop after five attempts.",
            "Logins now stop after five attempts.",
        ),
        (
            "Logins now stop after five attempts.\n\nTests not run (not requested).\n\n"
            "If you\u2019d like, the login limit could come from the settings of the shop too.",
            "Logins now stop after five attempts.",
        ),
    ],
    ids=["torn items", "file label", "list", "leaning", "offer"],
)
def test_an_outcome_is_sentences_that_can_be_read_alone(reply, outcome):
    session = Session().ask("Limit the login attempts").edit("login.py", "", written("limit", 3))
    assert session.say(reply).only().outcome == outcome


def test_of_what_was_said_before_the_work_only_a_cause_is_kept():
    cause = "The export is slow because each row opens a connection to the warehouse."
    fix = "The export now takes its warehouse connections from a pool."
    session = Session().ask("why is the warehouse export slow?").run("ls")
    session.say(f"{cause} The export has no pool of warehouse connections at present.")
    session.ask("fix it").edit("export.py", "", written("pool", 3))
    assert session.say(fix).only().outcome == f"{cause} {fix}"


def test_a_cause_is_told_with_its_fix():
    cause = "The export was slow because each row opened a connection to the warehouse."
    session = Session().ask("The export is slow").edit("export.py", "", written("pool", 3))
    session.say(f"{cause}\n\n## Files\n- `a.py`: Added a pool of ten")
    assert session.only().outcome == f"{cause} Added a pool of ten."


@pytest.mark.parametrize(
    "empty", ["Done.", "You may want to restart the shop now.", "It fails because of this line:"]
)
def test_a_reply_that_tells_nothing_gives_way_to_one_that_does(empty):
    told = "The login page allows five attempts a minute."
    session = Session().ask("Limit the logins").edit("login.py", "", written("limit", 40))
    session.say(empty).ask("and so?")
    assert session.say(told).only().outcome == told
