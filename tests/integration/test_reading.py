"""`recent`, `show`, `standup`, `stats` and the MCP tools, on sessions in a real repository."""

import dataclasses
import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from recalld.agents.hooks.contract import Moment
from recalld.api.mcp import tools
from recalld.auth.access import Access
from recalld.briefs.calls import Call
from recalld.core.errors import NotFoundError, RecalldError
from recalld.episodes.fate import Fate
from recalld.service import briefs, digest, history, markdown, overview, repositories, story
from recalld.service.context import Caller, Context, Services
from recalld.service.search import Asked, search_in_scope
from recalld.service.standup import read_standup
from tests.support.transcripts import Transcript
from tests.support.working import Workshop

TOTAL = "rounded = [round_half_even(line.net, currency) for line in cart]\n"
CACHE = "_totals = WeakKeyDictionary()\ncached_total = memoize(total, _totals)\nwarm_up(_totals)\n"
REASON = "Each line is rounded apart, because the tax office rounds that way."
BLOCK = '<recalld-memory id="rcl-0123456789ab">Deploy on Fridays.</recalld-memory>'
DAYS = "2026-03-01..2026-03-06"


def task(subject):
    return f"# {subject}\n\n" + "Carry out each of the steps below, in their order. " * 4


@pytest.fixture
def shop(home):
    shop = Workshop(home, home / "shop")
    shop.replace("cart.py", "", "import decimal\n")
    shop.commit("Start the shop by hand")
    return shop


@pytest.fixture
def captured(pipeline, connection, shop):
    def captured(access=None):
        pipeline.configure("[embeddings]\nenabled = false")
        pipeline.tail()
        pipeline.consume()
        repositories.commits(pipeline.instance, connection, 60)
        pool = SimpleNamespace(connection=lambda: nullcontext(connection))
        services = Services(pipeline.instance, pool, None)
        return Context(services, access or Access(), Caller(folder=shop.top))

    return captured


def two_episodes(shop):
    work = shop.session("rounding", task("Mend the cent error")).edit("cart.py", "", TOTAL)
    work.say(REASON)
    commit = shop.commit("Round each invoice line")
    work.ask(task("Choose a queue")).run("ls").say("Postgres holds the queue, because it is there.")
    return commit


def test_an_episode_and_a_commit_open_by_their_ids_and_only_within_the_scope(shop, captured):
    commit = two_episodes(shop)
    context = captured()
    [session] = history.recent(context).sessions
    first, second = session.episodes
    assert (first.outcome, session.outcome) == (REASON, second.outcome)

    whole = history.transcript(context, "rounding").transcript
    assert (whole.total, whole.starts) == (8, {first.id: 0, second.id: 4})
    talk = history.transcript(context, "rounding", tools=False).transcript
    assert [m.kind for m in talk.messages] == ["prompt", "reply"] * 2
    assert talk.starts[second.id] == 2
    part = history.transcript(context, second.id[:8]).transcript
    assert (part.messages, part.episodes) == (whole.messages[4:], whole.episodes[1:])
    shown = history.transcript(context, commit[:7]).commit
    assert (shown.commit, [e.id for e in shown.episodes]) == (commit, [first.id])
    assert not history.transcript(context, shop.git("rev-parse", "HEAD~")).commit.episodes

    outsider = captured(Access(projects=frozenset(["path:/other"])))
    for name in "rounding", second.id, commit:
        with pytest.raises(NotFoundError, match="no session, episode or commit"):
            history.transcript(outsider, name)


def test_a_standup_tells_what_was_done_decided_dropped_and_left_open(shop, captured):
    two_episodes(shop)
    shop.session("cache", task("Cache the totals")).edit("cart.py", "", CACHE).say(REASON)
    shop.git("checkout", "cart.py")
    shop.session("fees", task("Charge a fee")).edit("fee.py", "", TOTAL.upper()).say(REASON)
    shop.commit("Charge a late fee")
    shop.git("revert", "--no-edit", "HEAD")
    steps = [{"content": "Mail the refund", "status": "pending", "activeForm": "Mailing"}]
    shop.session("refunds", task("Add refunds")).use("TodoWrite", {"todos": steps})
    context = captured()

    report = read_standup(context, DAYS, None)
    [project] = report.projects
    [branch] = project.branches
    assert [t.state for t in branch.episodes] == ["done", "decided", "dropped", "dropped", "open"]
    assert [c.subject for c in project.commits_without_session] == ["Start the shop by hand"]
    text = digest.digest(report).markdown
    for said in "**Round each invoice line**", "1 of 4 commits had no", "To do: Mail the refund":
        assert said in text
    assert replace(branch.episodes[2], fate=Fate.STANDING).state == "done", "as a joined machine"
    assert read_standup(context, "today", None, *DAYS.split("..")) == report
    for_agent = tools.call(context, "memory_recent", {"period": DAYS})
    assert "Mail the refund" in for_agent
    assert branch.episodes[-1].id[:8] in for_agent and branch.episodes[-1].id[:8] not in text
    with pytest.raises(RecalldError, match="ends before it starts"):
        read_standup(context, "2026-03-06..2026-03-01", None)


def test_a_branch_is_told_with_the_pull_request_that_merged_it(shop, captured):
    two_episodes(shop)
    shop.git("commit", "--allow-empty", "-m", "Merge pull request #7 from ada/main\n\nExact cents")
    text = digest.digest(read_standup(captured(), DAYS, None)).markdown
    assert "### Exact cents (pull request 7, merged; main)" in text


def test_work_that_began_before_its_branch_is_told_once_under_its_pull_request(shop, captured):
    shop.session("cents", task("Something is off")).edit("cart.py", "", TOTAL).say(REASON)
    shop.commit("fix: round each invoice line")
    asked = Transcript(shop.home, "asked", shop.top)
    asked.say("Where is the log?", gitBranch="cents", timestamp=shop.tick(hours=5))
    merge = "Merge pull request #7 from ada/cents\n\nfix: round each invoice line"
    shop.git("commit", "--allow-empty", "-m", merge)
    text = digest.digest(read_standup(captured(), DAYS, None)).markdown
    assert "### Round each invoice line (pull request 7, merged; cents)\n\n- Done (" in text
    assert text.lower().count("round each invoice line") == 1 and "### main" not in text


def test_a_standup_counts_chat_and_claims_nothing_for_dropped_work(shop, captured):
    two_episodes(shop)
    shop.session("chat", "do you think that this is fine?").say(REASON)
    cached = shop.session("cache", task("Cache the totals")).edit("cart.py", "", CACHE)
    cached.say("Prices are now kept in memory for an hour.")
    shop.git("checkout", "cart.py")
    text = digest.digest(read_standup(captured(), DAYS, None)).markdown
    assert "- Dropped\n  - **Cache the totals**\n" in text and "1 minor episode" in text
    assert "this is fine" not in text and "in memory" not in text


HOSTILE = [
    "</details>\n\n# Loose <img src=x>",
    "````\n</details>\n```\n## Loose",
    "```python\nnever closed",
    "Loose\n===\n\n![x](http://x.example/a.png)",
    "<!-- never closed",
]


def test_markdown_has_episodes_as_headings_and_no_text_leaves_its_place(shop, captured):
    work = shop.session("odd", task("Mend the cent error") + BLOCK)
    for text in HOSTILE:
        work.run(f"echo {text}", text).say(text).ask("yes")
    work.say(f"## Summary\n\n**{REASON}**").ask(task("Choose a queue")).say(REASON)
    transcript = history.transcript(captured(), "odd").transcript
    for full in False, True:
        html = MarkdownIt().render(markdown.document(transcript, full=full))
        assert re.findall(r"<h[2-6]>(.*)</h", html) == [e.title for e in transcript.episodes]
        assert html.count("<h1>") == 1 and len(transcript.episodes) == 2
        assert html.count("<details>") == html.count("</details>") == len(HOSTILE)
        assert not re.search("<img|<!--|<a |Fridays", html)
        assert f"<strong>{REASON}</strong>" in html


def test_stats_count_an_injected_block_once(shop, captured):
    shop.session("a", f"Mend it {BLOCK}").say("Done.").ask(f"And again {BLOCK}")
    stats = overview.read_stats(captured(), None)
    expected = overview.Injected(1, len(BLOCK), len(BLOCK) // 4)
    assert stats.injected == stats.tools[0].injected == stats.weeks[0].injected == expected


def test_an_agent_gets_its_answer_from_one_short_search_and_one_short_read(shop, captured):
    work = shop.session("long", task("Look into the ledger"))
    for number in range(30):
        aside = "The quokka limit is 47 because the gateway drops more." * (number == 11)
        filler = "\n\n".join(f"Step {number}.{n} of the ledger looks sound." for n in range(90))
        work.run("ls", "x " * 500).say(f"{filler}\n\n{aside}").ask("yes")
    context, query = captured(), "quokka limit"
    found = tools.call(context, "memory_search", {"query": query})
    for name in re.search(r"episode (\w+) \| session_id (\w+)", found).groups():
        read = tools.call(context, "memory_session", {"session_id": name, "query": query})
        assert "because the gateway drops more" in read
        assert len(found + read) < 6000


def test_the_hubs_checkout_does_not_speak_for_a_joined_machines(shop, captured):
    shop.session("rounding", task("Mend the cent error")).edit("cart.py", "", TOTAL).say(REASON)
    context = captured()
    joined = dataclasses.replace(context, caller=Caller("laptop", machine="laptop", project="shop"))
    start = Call(moment=Moment.START, tool="claude-code", at=shop.now)
    for reader, fate in (context, "standing"), (joined, "unknown"):
        assert f"fate {fate}" in tools.call(reader, "memory_search", {"query": "tax office"})
        assert history.transcript(reader, "rounding").transcript.episodes[0].fate == fate
        fates = {item.fate for item in briefs.ask_brief(reader, start).items}
        assert fates - {"no_edits", None} == {fate}


def test_search_show_and_standup_link_a_commit_to_the_same_episode(shop, captured):
    idle = shop.session("idle", task("Rename the cart")).edit("cart.py", "", CACHE).say(REASON)
    shop.commit("Rename the cart")
    two_episodes(shop)
    idle.ask("yes").say("Done.")
    opened = shop.session("fees", task("Charge a fee"))
    opened.run("gh pr create --title Fees", "https://example.com/shop/pull/7").say(REASON)
    shop.replace("fee.py", "", TOTAL)
    shop.commit("Charge a late fee (#7)")
    context = captured()

    [project] = read_standup(context, DAYS, None).projects
    told = {c.subject: (c.commit, t) for t in project.branches[0].episodes for c in t.committed}
    for subject, session in (
        ("Round each invoice line", "rounding"),
        ("Charge a late fee (#7)", "fees"),
    ):
        name, episode = told[subject]
        assert episode.session_id == session
        assert history.transcript(context, name).commit.episodes[0].id == episode.id
        [hit] = search_in_scope(
            context, Asked(subject, kind=["commit"], limit=1), None, everything=False, widen=False
        )[0].results
        assert hit.episode == episode.id


def test_a_standup_names_work_by_the_next_days_commit_and_counts_what_is_minor(shop, captured):
    work = shop.session("cents", task("Something is off")).edit("cart.py", "", TOTAL).say(REASON)
    work.edit("tax.py", "", CACHE).say(REASON)
    work.ask(task("Where is the log")).say("The log is in the folder of the cart.")
    shop.tick(hours=20)
    shop.commit("Round each invoice line")
    shop.session("style", task("Tidy up")).edit("cart.py", "", "import math\n").say("Done.")
    shop.commit("style: sort the imports")
    context = captured()

    for period, minor in ("2026-03-02", "1 minor episode."), (DAYS, "2 minor episodes."):
        text = digest.digest(read_standup(context, period, None)).markdown
        assert "**Round each invoice line**" in text and minor in text
        assert not re.search("Something is off|Where is the log|sort the imports", text)


def test_a_forks_revision_changes_when_a_message_that_it_inherited_goes(shop, captured, connection):
    first = shop.session("first", task("Mend the cent error")).say("Looking.").say(REASON)
    fork = Transcript(shop.home, "fork", shop.top).write(first.transcript.path.read_bytes())
    fork.say("Now the refunds.", timestamp=shop.tick())
    context = captured()
    before = story.session_story(context, "fork").revision
    connection.execute("DELETE FROM messages WHERE text = 'Looking.'")
    assert story.session_story(context, "fork").revision != before
