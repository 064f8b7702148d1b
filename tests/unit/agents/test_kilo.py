from recalld.agents.actions import Command, Edit
from recalld.agents.base import Kind
from recalld.agents.hooks import wirings
from recalld.agents.kilo.reader import AGENT
from recalld.notes.callers import agent_at_work
from tests.agent_cases import SAMPLES
from tests.support.parsing import actions_in, capture


def test_a_fork_repeats_neither_the_session_nor_its_subagent():
    found = capture(AGENT, SAMPLES / "kilo-7.7.7")

    edit = Edit("/tmp/dev/shop-api/cart.py", "0.19", "0.21")
    assert actions_in(AGENT, found)[:2] == [edit, Command("ls missing_dir")]
    assert [result.exit_code for result in found.of(Kind.TOOL_RESULT) if result.exit_code] == [2]
    delegated = [m.text for m in found.messages if m.subagent and m.kind != Kind.THINKING]
    assert delegated == ["Count the lines of cart.py", "It has 5 lines."]


def test_it_has_its_own_variables_files_and_program(home):
    environ = {"KILO_DB": "/data/work.db", "OPENCODE_DB": "/data/other.db", "KILO_CONFIG_DIR": "k"}

    assert [str(root) for root in AGENT.roots(home, environ)[1:]] == ["/data/work.db"]
    assert wirings()["kilo"].edits(home, environ, None)[1].path == home / "k/kilo.json"
    assert AGENT.resume_command("ses_1") == ["kilo", "--session", "ses_1"]


def test_it_is_not_taken_for_opencode_whose_mark_it_also_sets():
    assert agent_at_work({"OPENCODE": "1", "KILO_PID": "7"}) == "kilo"
