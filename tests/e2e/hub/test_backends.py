"""What a command may count on, whichever backend it is given."""

import json
from types import SimpleNamespace

import pytest

from recalld.api.hooks.payloads import call_for
from recalld.api.rest.routes.calls import registered
from recalld.backend.direct import DirectBackend
from recalld.backend.hub import HubBackend
from recalld.core.errors import NotFoundError, RecalldError
from recalld.notes.drafts import Draft
from recalld.service import (
    briefs,
    capture,
    dead,
    export,
    forget,
    history,
    inbox,
    machines,
    notes,
    overview,
    projects,
    standup,
)
from recalld.service.context import Caller
from recalld.service.search import Asked, search_memory

PASSWORD = "hunter2-Xq81vLm0"


@pytest.fixture(scope="module")
def backends(circle):
    circle.hub("sync")
    return {
        "direct": (DirectBackend, circle.hub.instance, circle.at_hub.path),
        "hub": (HubBackend, circle.laptop.instance, circle.at_laptop.path),
    }


@pytest.fixture(params=["direct", "hub"])
def backend(request, backends):
    kind, instance, folder = backends[request.param]

    def calling(**caller):
        return kind(instance, Caller(folder=folder, origin="cli", **caller)).call

    return SimpleNamespace(name=request.param, call=calling(), calling=calling, folder=folder)


def test_a_result_has_the_type_that_the_use_case_declares(backend):
    session = backend.call(history.transcript, "on-the-lap", limit=1).transcript
    assert (session.session_id, session.machine) == ("on-the-laptop", "laptop")
    assert [message.text for message in session.messages] == ["Rename the basket."]
    assert session.started_at <= backend.call(overview.read_stats, None).last_at
    assert "shop" in [project.name for project in backend.call(projects.list_projects).projects]
    assert "laptop" in [machine.name for machine in backend.call(machines.check_fleet).machines]
    assert len(backend.call(capture.read_log, 1, failures=False).events) == 1


def test_the_folder_or_a_name_gives_the_project(backend):
    for project in (None, "shop", ".", str(backend.folder)):
        assert {s.project for s in backend.call(history.recent, project).sessions} == {"shop"}
    assert backend.call(history.is_one_project, None, everything=False)
    assert not backend.call(history.is_one_project, None, everything=True)


def test_a_search_says_how_far_it_looked(backend):
    for everything in (False, True):
        found = backend.call(search_memory, Asked("basket slow \udcff"), everything=everything)
        assert b"Why is the basket slow?" in bytes(found.json)
        assert found.narrowed != everything


def test_a_refusal_is_raised_as_the_error_that_it_was(backend):
    with pytest.raises(NotFoundError, match="no project 'nowhere'"):
        backend.call(history.recent, "nowhere")
    with pytest.raises(NotFoundError, match="ffffffffffff"):
        backend.call(dead.dismiss_dead, ["ffffffffffff"])
    with pytest.raises(RecalldError, match="someday"):
        backend.call(standup.read_standup, "someday", None)


def test_a_long_result_is_read_piece_by_piece(backend):
    lines = b"".join(backend.call(export.export)).splitlines()
    assert "Rename the basket." in [json.loads(line).get("text") for line in lines]


def test_a_note_is_redacted_and_only_a_person_signs_it_off(backend):
    text = f"The {backend.name} backend's database is postgres://app:{PASSWORD}@db.example.com/x"
    id = backend.call(notes.save_note, Draft(text)).id
    assert "REDACTED" in backend.call(notes.get_note, id).text
    assert PASSWORD.encode() not in b"".join(backend.call(export.export))
    with pytest.raises(RecalldError, match="Only a person"):
        backend.calling(client="codex")(notes.confirm_note, id)
    assert backend.call(notes.confirm_note, id).trust == "confirmed"


def test_what_only_the_hub_may_do_is_refused_elsewhere_with_one_message(backends):
    kind, instance, _ = backends["hub"]
    refusals = set()
    for use_case in (each for each in registered().values() if each.rules.hub_only):
        with pytest.raises(RecalldError) as refused:
            kind(instance, Caller()).call(use_case)
        refusals.add(str(refused.value))
    [refusal] = refusals
    assert "belongs on the hub" in refusal


def test_a_note_is_written_vouched_for_offered_and_erased(backend):
    text = f"The {backend.name} pelican ships on Tuesdays"
    saved = backend.call(notes.save_note, Draft(text, anchors=["file:nothing.txt"]), ".")
    assert (saved.project, saved.anchors) == ("shop", ["file:nothing.txt"])
    plain = backend.call(notes.supersede_note, saved.id, text=f"{text} only")
    assert plain.id in [note.id for note in backend.call(notes.list_notes).notes]

    basis = backend.call(notes.begin_verification, plain.id[:12])
    assert backend.call(notes.end_verification, basis, "true", 0).earned_by == "command"
    assert backend.call(notes.confirm_note, plain.id).trust == "confirmed"
    assert backend.call(notes.vote_on_note, plain.id, helpful=True).helpful == 1
    assert backend.call(notes.pin_note, plain.id, pinned=True).tier == 1
    assert {step.origin for step in backend.call(notes.why, plain.id).history} == {"cli"}
    assert text in backend.call(briefs.ask_brief, call_for(None, None, [])).text

    preview, matched = backend.call(forget.erase, plain.id)
    assert matched and not preview.erased and plain.id in preview.notes
    assert backend.call(forget.erase, plain.id, yes=True).report.erased
    with pytest.raises(NotFoundError):
        backend.call(notes.get_note, plain.id)


def test_an_agent_cannot_do_what_only_a_person_may(backend):
    call = backend.calling(client="codex")
    for use_case in (notes.confirm_note, notes.begin_verification, forget.erase):
        with pytest.raises(RecalldError, match="Only a person"):
            call(use_case, "f00d")


def test_a_caller_cannot_make_up_where_a_note_came_from(backend):
    with pytest.raises(RecalldError, match="a date or a source"):
        backend.call(notes.save_note, Draft("Anything", source="a design review"))


def test_the_inbox_says_how_far_it_looked(backend):
    assert backend.call(inbox.list_candidates).narrowed
    assert not backend.call(inbox.list_candidates, everything=True).narrowed
    for use_case in (inbox.accept_candidate, inbox.reject_candidate, inbox.reject_rule):
        with pytest.raises(NotFoundError, match="ffffffffffff"):
            backend.call(use_case, "ffffffffffff")
