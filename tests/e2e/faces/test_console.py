import re
import shlex

import pytest
from markdown_it import MarkdownIt

from tests.support.terminal import at_a_terminal
from tests.support.world import CLAUDE_SESSION, LONG_TURNS, SECRET


def test_recent_lists_the_folders_project_newest_first_and_says_when_there_is_more(world):
    listed = world.recalld("recent", "-n", 2, cwd=world.shop)
    assert re.findall(r"shop-\w+", listed.stdout) == ["shop-tax", "shop-odd"]
    assert listed.stderr == "\nThere are more: --offset 2\n"


@pytest.mark.parametrize(
    ("options", "variables", "cause"),
    [
        (["--project", "~nosuchuser"], {}, "There is no project"),
        ([], {"RECALLD_HOME": "~nosuchuser/data"}, "no such user"),
    ],
)
def test_the_home_of_an_unknown_user_is_refused_by_name(world, options, variables, cause):
    said = world.recalld("recent", *options, env=variables, exits=2).stderr
    assert cause in said and "~nosuchuser" in said


def test_show_gives_a_resume_command_that_a_shell_reads_as_meant(world):
    [line] = re.findall(r"(?m)^resume +(.*)", world.recalld("show", CLAUDE_SESSION[:6]).stdout)
    assert shlex.split(line) == ["cd", str(world.shop), "&&", "claude", "--resume", CLAUDE_SESSION]


def test_show_folds_long_tool_output_and_says_so(world):
    folded = world.recalld("show", "shop-tax").stdout
    assert "build line 39" not in folded and "--full" in folded and "half to even" in folded
    assert "build line 39" in world.recalld("show", "shop-tax", "--full").stdout


def test_show_starts_around_a_message_and_names_the_next_page(world):
    [message] = world.get("/v1/sessions/shop-long", offset=11, limit=1)["messages"]
    page = world.recalld("show", "shop-long", "--around", message["id"][:12], "-n", 3).stdout
    assert re.findall(r"Turn (\d+) of", page) == ["8", "9", "10"]
    assert f"{LONG_TURNS - 11} more messages: --offset 12" in page


def test_show_uses_the_pager_at_a_terminal(world):
    assert "paged:    Refunds done." in at_a_terminal(world, "show", "shop-tax")
    assert "paged:" not in at_a_terminal(world, "show", "shop-tax", "--no-pager")


@pytest.mark.parametrize("command", ["show shop-odd", "recent", "standup week", "digest"])
def test_stored_escape_sequences_never_reach_the_terminal(world, command):
    written = at_a_terminal(world, *command.split())
    assert "img src=x" in written
    assert not re.search("[\x1b\x07\x9b\u202e]", re.sub(r"\x1b\[\d+m", "", written))


def test_stats_count_what_is_stored(world):
    stats = world.recalld.json("stats")
    assert (stats["sessions"], stats["messages"]) == (5, LONG_TURNS + 13)
    assert [(p["name"], p["sessions"], p["prompts"]) for p in stats["projects"]] == [
        ("shop", 4, 5),
        ("vault", 1, 1),
    ]
    assert "1 session and 2 messages" in world.recalld("stats", cwd=world.vault).stdout


def test_standup_tells_each_day_its_own_part_of_a_session(world):
    def work(period):
        [project] = world.recalld.json("standup", period, cwd=world.shop)["projects"]
        [session] = project["sessions"]
        return [session[key] for key in ("prompts", "edited", "resumed_with", "last_reply")]

    assert work("yesterday") == [1, ["cart.py"], None, "We round tax per line, half to even."]
    assert work("today") == [1, [], "Now the refunds.", "Refunds done."]
    assert "No sessions" in world.recalld("standup", "2001-02-03").stdout
    assert "someday" in world.recalld("standup", "someday", exits=2).stderr


def test_the_digest_covers_seven_days_and_keeps_stored_text_as_text(world):
    html = MarkdownIt().render(world.recalld("digest").stdout)
    assert "4 sessions" in html and SECRET in html and "shop-long" not in html
    assert "&lt;img src=x&gt; [link](http://x.example) **bold**" in html
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "h3", "p", "ul", "li", "strong"}


def test_the_shell_completes_commands_and_periods(world):
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": len(line.split()) - 1}
        return world.recalld(env=words | {"_RECALLD_COMPLETE": "complete_bash"}).stdout.split()

    assert completed("recalld stan") == ["standup"]
    assert completed("recalld standup y") == ["yesterday"]
