import json
import os
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from structlog.testing import capture_logs

from recalld.core.errors import RecalldError, RevokedError, UnavailableError
from recalld.core.settings import Notify
from recalld.daemon.member.upkeep import MemberUpkeep
from recalld.daemon.monitoring import channels
from recalld.daemon.monitoring.channels import Notification, configured, desktop_command
from recalld.daemon.monitoring.concerns import Concern
from recalld.daemon.monitoring.notifier import Notifier

AWKWARD = Notification("laptop", "missing", '-u "$(touch x)" <b>&</b> \\n 日本語', "recalld sync")


def concern(message="3 records missing", code="missing", witnessed=None):
    return Concern("laptop", code, message, "recalld sync", witnessed)


class Person:
    """Is told of what lasts ten minutes."""

    def __init__(self, path):
        self.path, self.now, self.heard = path, 0, []
        self.channels = {"ear": lambda notification: self.heard.append(notification.message)}
        self.restart()

    def restart(self):
        self.notifier = Notifier(self.path, lambda: self.now)

    def live(self, minutes, *concerns, complete=True):
        for _ in range(minutes):
            self.now += 60
            self.notifier.review(concerns, self.channels, 600, complete=complete)


@pytest.fixture
def person(tmp_path):
    return Person(tmp_path / "notifications.json")


def test_a_problem_that_keeps_clearing_is_never_told(person):
    for _ in range(3):
        person.live(9, concern())
        person.live(1)
    assert person.heard == []


def test_a_lasting_problem_is_told_once_and_again_only_after_it_cleared(person):
    person.live(11, concern())
    person.live(30, concern("9 records missing"))
    person.restart()
    person.live(30, concern("20 records missing"))
    assert person.heard == ["3 records missing"]
    person.live(1)
    person.restart()
    person.live(11, concern("1 record missing"))
    assert person.heard == ["3 records missing", "1 record missing"]


def test_the_time_that_a_problem_has_lasted_adds_up_across_restarts(person):
    person.live(6, concern())
    person.now += 86400
    person.restart()
    person.live(4, concern())
    assert person.heard == []
    person.live(1, concern())
    assert len(person.heard) == 1


def test_an_outage_is_told_and_does_not_pass_for_the_end_of_other_problems(person):
    person.live(11, concern())
    person.live(11, concern("down", "database_down"), complete=False)
    person.live(30, concern())
    assert person.heard == ["3 records missing", "down"]


def test_dead_letters_of_a_new_reason_are_a_new_problem(person):
    first = concern("1 dead letter (invalid_json)", "dead_letters")
    person.live(11, first)
    person.live(11, first, concern("2 dead letters (unknown_type)", "dead_letters"))
    assert len(person.heard) == 2


def test_another_machines_problem_ages_only_while_that_machine_is_awake(person):
    def reports(first, count):
        for minute in range(first, first + count):
            at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)
            person.live(1, latest := concern(witnessed=at))
        return latest

    person.live(120, reports(0, 6))
    reports(126, 5)
    assert person.heard == []
    reports(131, 1)
    assert len(person.heard) == 1


def test_a_failing_channel_is_logged_and_retried_ever_more_rarely_without_repeating_others(person):
    attempts = []

    def broken(notification):
        attempts.append(person.now)
        raise RecalldError("no display")

    person.channels = {"desktop": broken} | person.channels
    with capture_logs() as logs:
        person.live(120, concern())
    assert 2 < len(attempts) < 20
    assert [entry.get("error") for entry in logs].count("no display") == len(attempts)
    mended = []
    person.channels["desktop"] = mended.append
    person.live(120, concern())
    assert (len(mended), len(person.heard)) == (1, 1)


def test_a_state_file_that_cannot_be_written_does_not_stop_the_telling(tmp_path):
    person = Person(tmp_path / "no such folder" / "notifications.json")
    with capture_logs() as logs:
        person.live(30, concern())
    assert len(person.heard) == 1
    assert "notifications_not_saved" in {entry["event"] for entry in logs}


def test_control_characters_in_a_path_do_not_reach_a_notification():
    message = Notification.of(concern("a\x00\x1b[2J\nb\udc80" + "c" * 5000)).message
    assert message.startswith("a\ufffd b\ufffdc")
    assert len(message) == 1000


def command(*words):
    return configured(Notify(desktop=False, command=words), os.environ)["command"]


def test_a_command_gets_the_text_unchanged_on_its_input_and_in_variables(tmp_path):
    script = 'cat > "$0/input"; printf %s "$RECALLD_PROBLEM_MESSAGE" > "$0/variable"'
    command("sh", "-c", script, str(tmp_path))(AWKWARD)
    assert json.loads((tmp_path / "input").read_bytes())["message"] == AWKWARD.message
    assert (tmp_path / "variable").read_bytes() == AWKWARD.message.encode()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("sh", "-c", "echo no route >&2; exit 3"), "exited 3: no route"),
        (("~/no-such-program",), "Cannot run /.*/no-such-program"),
    ],
)
def test_a_command_that_fails_says_why(words, cause):
    with pytest.raises(RecalldError, match=cause):
        command(*words)(AWKWARD)


def test_a_command_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr(channels, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(RecalldError, match="did not end"):
        command(sys.executable, "-c", "import signal; signal.pause()")(AWKWARD)


def test_the_desktop_gets_the_text_as_an_argument_and_never_as_source_or_markup():
    *script, title, body = desktop_command(AWKWARD, "darwin")
    assert "touch" not in " ".join(script)
    assert (title, body) == (AWKWARD.title, AWKWARD.body)
    *_, end_of_options, _, body = desktop_command(AWKWARD, "linux")
    assert end_of_options == "--"
    assert "&lt;b&gt;&amp;&lt;/b&gt; \\\\n" in body


def test_a_webhook_gets_json_and_its_secret_address_is_in_no_error():
    statuses, received = [204, 500], []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(statuses.pop(0))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        thread = threading.Thread(target=lambda: [server.handle_request() for _ in "12"])
        thread.daemon = True
        thread.start()
        url = f"http://127.0.0.1:{server.server_port}/private-part"
        send = configured(Notify(webhook=url), {})["webhook"]
        send(AWKWARD)
        with pytest.raises(RecalldError, match=r"^The webhook answered 500$"):
            send(AWKWARD)
    assert received[0]["message"] == AWKWARD.message
    assert "<b>" not in received[0]["text"]
    with pytest.raises(RecalldError, match=r"^The webhook cannot be reached: \w+$"):
        configured(Notify(webhook="private-part"), {})["webhook"](AWKWARD)


def test_a_joined_machine_tells_of_its_revocation_soon_and_of_an_absent_hub_after_hours(
    instance, monkeypatch
):
    heard, now = [], [0]
    monkeypatch.setattr(channels, "configured", lambda *_: {"ear": lambda n: heard.append(n.code)})
    lookout = MemberUpkeep(instance, lambda: now[0])

    def live(minutes, error):
        for _ in range(minutes):
            now[0] += 60
            lookout.reconciled(instance, error)
        return heard

    assert live(7 * 60, UnavailableError("The hub does not answer.")) == []
    assert live(1, None) == live(7 * 60, UnavailableError()) == []
    assert live(3 * 60, UnavailableError()) == ["hub_away"]
    assert live(11, RevokedError()) == ["hub_away", "revoked"]
