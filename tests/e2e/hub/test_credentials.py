"""What a machine's credentials allow, over TLS, and how they end."""

import asyncio
import socket
import ssl
from urllib.parse import urlsplit

import httpx
import msgspec
import nats
import pytest

from recalld.core import invites, queue, tls
from recalld.daemon.reconcile import questions
from tests.support.hub import invite, joined, texts
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def test_nats_confines_a_machine_to_its_own_subjects_and_inbox(hub, laptop):
    other = hub.instance.identity.machine
    sent = [
        f"recalld.capture.{other}.codex",
        f"recalld.ledger.{other}",
        f"recalld.control.{other}",
        f"_INBOX.{other}.x",
        "recalld.dead.laptop.read.invalid_json",
        f"$JS.API.STREAM.INFO.{queue.CAPTURE_STREAM}",
    ]
    heard = ["recalld.capture.>", "recalld.ledger.*", "recalld.dead.>", "_INBOX.>", ">"]

    async def refusals():
        errors = []

        async def note(error):
            errors.append(str(error).split('"')[1])

        servers, context = tls.split_trust(laptop.instance.hub_nats_url)
        async with await nats.connect(servers, tls=context, error_cb=note) as client:
            for subject in [*heard, "_INBOX.laptop.mine"]:
                await client.subscribe(subject)
            for subject in [*sent, "_INBOX.laptop.mine"]:
                await client.publish(subject)
            await client.flush(), await client.flush()
        return errors

    assert asyncio.run(refusals()) == [subject.lower() for subject in heard + sent]


def test_the_hub_answers_a_machine_only_in_that_machines_inbox(hub, laptop):
    async def first_answer():
        async with (
            await queue.connect(hub.json("status")["nats_url"], "test", patient=False) as owner,
            await queue.connect(laptop.instance.hub_nats_url, "laptop", patient=False) as machine,
        ):
            answers = await owner.subscribe("_INBOX.*.probe")
            await owner.flush()
            question = msgspec.msgpack.encode(questions.AskProgress())
            for inbox in ("_INBOX.other.probe", "_INBOX.laptop.probe"):
                await machine.publish("recalld.ledger.laptop", question, reply=inbox)
            return (await answers.next_msg(30)).subject

    assert asyncio.run(first_answer()) == "_INBOX.laptop.probe"
    assert "not to its inbox" in (hub.folder / "logs" / "daemon.log").read_text()


def test_revoking_ends_reading_and_writing_at_once_and_a_new_invite_mends_it(hub, laptop, recalld):
    transcript = Transcript(recalld.home).say("Before it was stolen.")
    joined(hub, recalld, "stolen")("sync")

    async def revoke_while_connected():
        client = await queue.connect(recalld.instance.hub_nats_url, "stolen", patient=False)
        await asyncio.to_thread(hub, "token", "revoke", "stolen")
        await asyncio.to_thread(wait_for, lambda: client.is_closed, "the connection to end", 5)

    asyncio.run(revoke_while_connected())
    transcript.say("After it was stolen.")
    for command in (["search", "stolen"], ["remember", "x"], ["sync"], ["health"]):
        assert "revoked" in recalld(*command, exits=2).stderr
    assert laptop.json("sync")["records"]["missing"] == 0
    assert [text for text in texts(hub) if "stolen" in text] == ["Before it was stolen."]
    assert joined(hub, recalld, "stolen").json("sync")["records"]["stored"] == 2


def test_a_listening_hub_speaks_nothing_but_tls(hub, laptop):
    membership = laptop.instance.membership
    with pytest.raises(httpx.TransportError):
        httpx.get(membership.api_url.replace("https", "http") + "/v1/recent", trust_env=False)
    server = urlsplit(membership.nats_url)
    with socket.create_connection((server.hostname, server.port), timeout=30) as plain:
        assert b'"tls_required":true' in plain.recv(4096)
        plain.sendall(b"CONNECT {}\r\nPING\r\n")
        assert b"PONG" not in plain.recv(4096)


def test_an_invite_goes_only_to_the_server_whose_certificate_it_pins(hub, recalld):
    good = invite(hub, "pinned")
    other = msgspec.structs.replace(invites.parse(good), fingerprint=bytes(32))
    assert "nothing was sent" in recalld("join", str(other), exits=2).stderr
    assert "pinned" not in hub("token", "list").stdout


def test_a_container_uses_mcp_and_hooks_with_a_token_alone(circle, hub):
    hub("remember", "The shop listens on port 8080.", "--pin", cwd=circle.at_hub.path)
    token = hub.json("token", "create", "container", "--project", "shop")["token"]
    trusting = ssl.create_default_context(cafile=hub.folder / "state" / "hub-certificate.pem")
    url, bearer = hub.json("status")["hub_url"], {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, verify=trusting, trust_env=False, timeout=60) as client:
        call = {"name": "memory_search", "arguments": {"query": "basket"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert "Rename the basket." in client.post("/mcp", json=body, headers=bearer).text
        event = {"hook_event_name": "SessionStart", "session_id": "c", "cwd": "/workspace"}
        assert "8080" in client.post("/v1/hooks/claude-code", json=event, headers=bearer).text
        assert client.post("/mcp", json=body).status_code == 401
        foreign = bearer | {"origin": "https://elsewhere.example"}
        assert client.post("/mcp", json=body, headers=foreign).status_code == 403
