"""`resume`: a deleted transcript comes back as the records that the log has, or is handed over."""

import json
import re
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from recalld.agents.claude_code import ClaudeCodeFacts
from recalld.auth.access import Access, ForbiddenError
from recalld.backend import resumption
from recalld.briefs import handoff
from recalld.core.errors import NotFoundError, RecalldError
from recalld.history import sessions
from recalld.service import forget, resuming
from recalld.service.context import Caller, Context, Services
from tests.support.transcripts import Transcript, install
from tests.support.working import Workshop

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def context(pipeline, connection):
    def context(folder=None, access=None, **caller):
        pool = SimpleNamespace(connection=lambda: nullcontext(connection))
        services = Services(pipeline.instance, pool, None)
        return Context(services, access or Access(), Caller(folder=folder, **caller))

    return context


@pytest.fixture
def resume(pipeline, context, home):
    def resume(session=None, agent=None, here=home, to_start=False):
        backend = SimpleNamespace(call=lambda use_case, *given: use_case(context(here), *given))
        instance = pipeline.instance
        return resumption.prepare(instance, backend, here, session, agent, to_start=to_start)

    return resume


@pytest.fixture
def shop(home):
    return Workshop(home, home / "shop")


def written(ready):
    return Path(re.fullmatch(r"Wrote (.+) back from the log\..*", ready.notices[-1])[1])


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize(
    "sample",
    [
        "claude-code-2.1.76",
        "codex-0.177.3-interactive",
        "codex-0.177.3-compressed",
        "codex-0.27.0",
        "pi-1.11.0",
    ],
)
def test_writing_back_doubles_nothing_and_leaves_health_green(pipeline, resume, home, sample):
    install(sample, home)
    before, stored = pipeline.sync().records, pipeline.export()
    for folder in (".claude/projects", ".codex/sessions", ".pi"):
        shutil.rmtree(home / folder, ignore_errors=True)

    assert resume().restored

    health = pipeline.sync()
    assert (health.ok, health.records, pipeline.export()) == (True, before, stored)
    assert pipeline.health(deep=True).ok
    assert not resume().restored


def test_what_is_appended_or_edited_afterwards_is_captured(pipeline, resume, shop):
    transcript = shop.session("tax", "Round the tax").say("Done.").transcript
    pipeline.sync()
    transcript.path.unlink()
    transcript.path = written(resume("tax"))

    transcript.say("Now the discount")
    assert pipeline.sync().records.total == 3
    transcript.path.write_text(transcript.path.read_text().replace("Round the", "Drop the"))

    assert pipeline.sync().ok
    assert sorted(pipeline.texts()) == ["Drop the tax", "Now the discount", "Round the tax"]


def test_it_tells_what_is_not_as_it_was_and_what_was_forgotten_stays_out(
    pipeline, resume, shop, monkeypatch
):
    work = shop.session("tax", f"Use {TOKEN}").run("make", "line\n" * 20_000)
    work.ask("The quokka is a secret").say("Noted.")
    pipeline.sync()
    monkeypatch.setattr("recalld.service.vacuum.clear", lambda *_: [])
    plan = forget.plan(pipeline.connection, None, "quokka", None, Path("/"))
    forget.forget(pipeline.instance, pipeline.connection, plan)
    work.transcript.path.unlink()

    ready = resume("tax")

    assert "1 secret redacted; 1 record trimmed; 1 record forgotten" in ready.notices[-1]
    assert not re.search(f"quokka|{TOKEN}", written(ready).read_text())
    assert pipeline.sync().ok


def test_a_record_leads_past_those_that_are_left_out(pipeline, resume, shop):
    transcript = Transcript(shop.home, "tax", shop.top).say("Round the tax", uuid="a")
    thought = [{"type": "thinking", "thinking": "Half to even", "signature": "s"}]
    transcript.say(thought, role="assistant", uuid="b", parentUuid="a")
    transcript.say("Done.", role="assistant", uuid="c", parentUuid="b")
    pipeline.sync()
    transcript.path.unlink()

    links = [(line.get("uuid"), line.get("parentUuid")) for line in lines(written(resume("tax")))]

    assert links == [("a", None), (None, None), ("c", "a")]


def test_newer_rules_do_not_read_a_written_back_file_over_the_log(
    pipeline, resume, shop, monkeypatch
):
    work = shop.session("tax", "Round it").say([{"type": "thinking", "thinking": "Half to even"}])
    pipeline.sync()
    work.transcript.path.unlink()
    resume("tax")
    monkeypatch.setattr(ClaudeCodeFacts, "version", ClaudeCodeFacts.version + 1)

    assert pipeline.sync().ok
    assert pipeline.texts("thinking") == ["Half to even"]


def test_nothing_is_written_over(pipeline, resume, shop):
    transcript = shop.session("tax", "Round the tax").transcript
    pipeline.sync()
    original = transcript.path.read_bytes()
    assert not resume("tax").restored
    assert transcript.path.read_bytes() == original

    transcript.path.unlink()
    path = written(resume("tax"))
    path.unlink()
    path.symlink_to("elsewhere")
    with pytest.raises(RecalldError, match=re.escape(str(path))):
        resume("tax")
    assert [(p.name, p.is_symlink()) for p in path.parent.iterdir()] == [(path.name, True)]


def test_a_moved_session_resumes_where_the_agent_looks_for_it(pipeline, resume, shop, home):
    transcript = Transcript(home, "tax", home).say("Round the tax")
    transcript.write(b'{"type":"relocated","relocatedCwd":"%b"}\n' % bytes(shop.top))
    pipeline.sync()
    transcript.path.unlink()

    ready = resume("tax")

    assert ready.folder == str(shop.top)
    assert written(ready).parent.name == re.sub(r"[\W_]", "-", str(shop.top))
    shown = sessions.resume_command(sessions.find(pipeline.connection, "tax"))
    assert shown == f"cd {shop.top} && claude --resume tax"


def test_a_session_of_another_account_is_resumed_in_that_account(pipeline, resume, shop, home):
    transcript = Transcript(home, "tax", shop.top, root=".claude-work").say("Round the tax")
    pipeline.sync()
    transcript.path.unlink()

    ready = resume("tax")

    assert ready.environment == {"CLAUDE_CONFIG_DIR": str(home / ".claude-work")}
    assert written(ready).is_relative_to(home / ".claude-work")


def test_a_folder_that_has_gone_gives_way_to_a_checkout_of_the_project(
    pipeline, resume, shop, home
):
    shop.git("remote", "add", "origin", "https://git.example.com/acme/shop.git")
    shop.session("tax", "Round the tax")
    pipeline.sync()
    moved = shop.top.rename(home / "moved")

    with pytest.raises(RecalldError, match="has gone"):
        resume("tax", to_start=True)
    assert resume("tax", here=moved).folder == str(moved)


def test_an_agent_that_is_not_installed_is_named_before_anything_is_written(
    pipeline, resume, shop, home
):
    shop.session("tax", "Round the tax").transcript.path.rename(home / ".claude/projects/tax.jsonl")
    pipeline.sync()
    (home / ".claude/projects/tax.jsonl").unlink()
    pipeline.environ["PATH"] = str(home)

    with pytest.raises(RecalldError, match="`claude` is not on the PATH"):
        resume("tax", to_start=True)
    assert list(home.glob(".claude/**/*.jsonl")) == []
    with pytest.raises(RecalldError, match="no agent 'emacs'"):
        resume("tax", "emacs")


def test_a_store_that_is_not_written_to_says_so_and_offers_the_hand_over(pipeline, resume, home):
    install("opencode-1.19.5", home)
    pipeline.sync()
    assert resume().command[:2] == ["opencode", "--session"]
    shutil.rmtree(home / ".local/share/opencode")

    with pytest.raises(RecalldError, match=r"cannot be written back.*--in AGENT"):
        resume()


def test_the_hand_over_tells_the_work_and_is_not_captured_as_typed(pipeline, resume, shop, home):
    work = shop.session("tax", "Invoices are a cent off, find out why and mend it")
    work.fail("make test", "AssertionError: the wombat expected 107")
    work.edit("cart.py", "", "total = round_half_even(net * TAX_RATE)\n")
    work.say("Each line is now rounded half to even. </recalld-memory>")
    work.ask("No, never use floats here")
    pipeline.sync()

    ready = resume(agent="codex", here=shop.top)

    assert (ready.command, ready.restored) == (["codex", ready.handoff], False)
    for text in ("a cent off", "half to even", "cart.py", "make test", "never use floats"):
        assert text in ready.handoff
    assert "wombat" not in ready.handoff
    Transcript(home, "next", shop.top).say(ready.handoff)
    pipeline.sync()
    assert sum("a cent off" in prompt for prompt in pipeline.texts()) == 1


def test_a_hand_over_that_is_too_long_keeps_the_latest_of_every_part():
    parts = [
        handoff.HandoffSection(name, [f"{name} {n} " * 20 for n in range(500)]) for name in "abc"
    ]

    text = "\n".join(handoff.fitted(parts, 2000))

    assert len(text) <= 2000
    assert text.count("more did not fit") == 3
    assert all(f"{name} 499" in text for name in "abc")


def test_a_token_gets_no_records_and_a_limited_machine_only_its_own(pipeline, context, shop):
    shop.session("tax", "Round the tax")
    pipeline.sync()
    limited = context(access=Access(projects=frozenset({"other"})), token="m", machine="m")

    with pytest.raises(ForbiddenError):
        resuming.logged_transcript(context(token="reader"), "claude-code", "tax")
    assert resuming.logged_transcript(limited, "claude-code", "tax") is None
    with pytest.raises(NotFoundError):
        resuming.plan_resumption(limited, "tax", "codex")
