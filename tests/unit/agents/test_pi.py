from recalld.agents.actions import Command, Edit
from recalld.agents.base import Kind
from recalld.agents.pi.reader import AGENT
from recalld.core.events import Origin
from tests.agent_cases import SAMPLES
from tests.support.parsing import Capture, capture

ORIGIN = Origin("pi", "a", "a")


def entry(**message):
    return {"type": "message", "timestamp": "2025-12-01T10:00:00Z", "message": message}


def test_edits_commands_and_failures_are_read_also_from_within_a_script():
    found = capture(AGENT, SAMPLES / "pi-1.11.0")

    calls = found.of(Kind.TOOL_CALL)
    assert [action for c in calls for action in AGENT.actions(c.tool_name, c.text, c.files)] == [
        Edit("cart.py", "0.19", "0.20"),
        Edit("NOTES.md", new="Rate is 20.\n", whole=True),
        Command("ls missing.txt"),
        Command("git status --short"),
    ]
    assert [(m.tool_name, m.exit_code) for m in found.messages if m.failed] == [("bash", 2)]


def test_a_clone_owns_only_what_was_said_in_it_and_both_summaries_are_kept():
    found = capture(AGENT, SAMPLES / "pi-1.11.0")

    *earlier, last = found.of(Kind.PROMPT)
    assert {prompt.session for prompt in earlier} == {earlier[0].session} != {last.session}
    assert len(found.of(Kind.SUMMARY)) == 2
    assert set(found.titles.values()) == {"Tax rate"}


def test_an_old_file_that_pi_gives_ids_repeats_nothing():
    old = entry(role="user", content="Hello")

    found = Capture().read(AGENT, ORIGIN, [old, old | {"id": "0a1b2c3d", "parentId": None}])

    assert found.prompts == ["Hello"]


def test_output_that_the_user_kept_from_the_model_is_not_stored():
    ran = entry(role="bashExecution", command="cat diary", output="Dear", excludeFromContext=True)

    [text] = Capture().read(AGENT, ORIGIN, [ran]).texts(Kind.SYSTEM)

    assert text == "! cat diary\n[left out, as it was kept from the model]"


def test_a_folder_for_sessions_is_a_root_unless_it_is_relative(home):
    (home / ".pi/agent").mkdir(parents=True)
    (home / ".pi/agent/settings.json").write_text('{"sessionDir": "~/kept"}')

    roots = AGENT.roots(home, {"PI_CODING_AGENT_SESSION_DIR": "here"})

    assert roots == [home / ".pi/agent", home / "kept"]
