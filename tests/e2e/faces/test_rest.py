import socket
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import jsonschema
import pytest
from fastapi.openapi.models import OpenAPI

from recalld.client import local, socket_paths
from recalld.core.errors import NotFoundError
from recalld.service.context import Caller
from tests.support.world import LONG_TURNS, SECRET

MIB = 1 << 20


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("/v1/search?q=ledger", "search ledger"),
        (
            "/v1/search?q=tax&project=shop&sessions=true&limit=1",
            "search tax -p shop --sessions -n1",
        ),
        ("/v1/search?limit=&q=ledger&project=&sessions=", "search ledger"),
        ("/v1/recent?limit=2&offset=1", "recent -n 2 --offset 1"),
        ("/v1/sessions/shop-t", "show shop-t"),
        ("/v1/show?session=shop-long&offset=5&limit=2", "show shop-long --offset 5 -n 2"),
        ("/v1/show?session=shop-long", "show shop-long"),
        ("/v1/notes", "notes --all"),
        ("/v1/inbox", "inbox --all"),
        ("/v1/tenants", "tenants"),
        ("/v1/projects", "projects"),
        ("/v1/stats?project=vault", "stats -p vault"),
        ("/v1/standup?period=yesterday", "standup yesterday"),
        ("/v1/digest", "digest"),
        ("/v1/sources", "sources"),
        ("/v1/log", "log"),
        ("/v1/dead", "dead list"),
        ("/v1/health", "health"),
    ],
)
def test_a_route_answers_as_its_command_does(world, path, command):
    def steady(answer):
        """Without what depends on the moment of asking."""
        for hit in answer.get("results", ()):
            del hit["score"]
        return answer | {"checked_at": None}

    printed = world.recalld.json(*command.split(), exits=(0, 1))
    assert steady(world.request("GET", path).json()) == steady(printed)


def test_search_covers_all_projects_unless_one_is_named(world):
    def projects(**parameters):
        return {
            hit["project"] for hit in world.get("/v1/search", q="ledger", **parameters)["results"]
        }

    assert projects() == {"shop", "vault"}
    assert projects(project="shop") == projects(project=str(world.shop)) == {"shop"}
    assert projects(until="yesterday") == {"shop"}
    assert projects(kind="reply") == {"vault"}


def test_a_100_kb_query_is_answered_in_a_url_and_in_a_body(world):
    query = " ".join(f"word{number}" for number in range(12_000)) + f" {SECRET}"
    request = Request(f"{world.url}/v1/search?{urlencode({'q': query})}")
    request.add_header("authorization", f"Bearer {world.token}")
    with build_opener(ProxyHandler({})).open(request) as response:
        assert SECRET in response.read().decode()
    assert SECRET in world.request("POST", "/v1/search", json={"q": query}).text


def test_pages_add_up_to_the_session(world):
    ids, offset = [], 0
    while offset is not None:
        page = world.get("/v1/sessions/shop-long", offset=offset, limit=50)
        ids += [message["id"] for message in page["messages"]]
        offset = page["next_offset"]
    assert len(set(ids)) == len(ids) == page["total"] == LONG_TURNS + 1


def test_status_masks_passwords(world):
    password = urlsplit(world.recalld.json("status")["nats_url"]).password
    response = world.request("GET", "/v1/status")
    assert response.json().keys() == world.recalld.json("status").keys()
    assert response.json()["api_url"] == world.url
    assert password not in response.text


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/search", 400, "`q`"),
        ("/v1/search?q=&limit=", 400, "empty"),
        ("/v1/search?q=+", 400, "empty"),
        ("/v1/search?q=a%00b", 400, "NUL"),
        ("/v1/search?q=a&limit=0", 400, "`limit`"),
        ("/v1/search?q=a&limit=" + "9" * 5000, 400, "`limit`"),
        ("/v1/search?q=a&sessions=perhaps", 400, "`sessions`"),
        ("/v1/search?q=a&kind=poem", 400, "poem"),
        ("/v1/search?q=a&since=soon", 400, "soon"),
        ("/v1/search?q=a&until=9999-12-31T23:59:59", 400, "9999"),
        ("/v1/search?q=a&projcet=shop", 400, "projcet"),
        ("/v1/recent?projcet=shop", 400, "projcet"),
        ("/v1/search?q=a&project=nowhere", 404, "nowhere"),
        ("/v1/search?q=a&project=~nobody-at-all", 404, "no project"),
        ("/v1/search?q=a&project=" + "x" * 5000, 404, "no project"),
        ("/v1/recent?offset=" + "9" * 30, 400, "`offset`"),
        ("/v1/sessions/shop-", 400, "More than one"),
        ("/v1/sessions/%ff%fe", 404, "no session"),
        ("/v1/sessions/%00", 400, "NUL"),
        ("/v1/sessions/", 404, "no session"),
        ("/v1/standup?period=0001-01-01", 400, "0001"),
        ("/v1/dead/not-an-id", 404, "not-an-id"),
        ("/v1/nothing", 404, "/openapi.json"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_is_refused_with_its_cause(world, path, status, cause):
    response = world.request("GET", path)
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff\xfe{", b'{"q": 1}', rb'{"q": "\u0000"}', rb'{"q": "\ud800"}',
     rb'{"q": "a", "\ud800": 1}', b'{"q": "a", "limit": NaN}', b"[" * 100_000],
    ids=lambda body: repr(body[:30]),
)  # fmt: skip
def test_a_bad_body_is_refused(world, body):
    for path in ("/v1/search", "/v1/dead/replay", "/v1/tools/memory_search"):
        headers = {"content-type": "application/json"}
        response = world.request("POST", path, content=body, headers=headers)
        assert response.status_code == 400
        assert response.json()["error"]


@pytest.mark.parametrize("path", ["/v1/search", "/mcp"])
def test_a_body_over_1_mib_gets_413_however_it_is_sent(world, path):
    chunks = (b" " * 4096 for _ in range(MIB // 4096 + 1))
    for content in (b" " * (MIB + 1), chunks):
        assert world.request("POST", path, content=content).status_code == 413
    closing = Request(world.url + path, b" " * 8 * MIB, {"authorization": f"Bearer {world.token}"})
    with pytest.raises(HTTPError, match="413"):
        build_opener(ProxyHandler({})).open(closing)


def test_a_body_of_1_mib_is_read(world):
    content = b'{"q": "ledger"}'.ljust(MIB)
    headers = {"content-type": "application/json"}
    assert world.request("POST", "/v1/search", content=content, headers=headers).json()["results"]


def test_a_huge_body_is_refused_without_waiting_for_it(world):
    address = urlsplit(world.url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\n")
        connection.sendall(b"Content-Length: 9999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("path", ["/v1/recent", "/mcp", "/"])
def test_another_host_or_origin_is_refused_even_with_a_token(world, path):
    for headers in (
        {"host": "rebound.example"},
        {"host": "127.0.0.1.rebound.example"},
        {"origin": "https://page.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ):
        assert world.request("GET", path, headers=headers).status_code == 403


def test_the_servers_own_names_are_let_in(world):
    host = f"localhost:{urlsplit(world.url).port}"
    for headers in ({"origin": world.url}, {"host": host, "origin": f"http://{host}"}):
        assert world.request("GET", "/v1/recent", headers=headers).status_code == 200


def test_the_openapi_document_is_valid_and_true_to_the_answers(world):
    spec = world.get("/openapi.json")
    OpenAPI.model_validate(spec)
    for schema in spec["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for reference in _references(spec):
        _, _, group, name = reference.split("/")
        assert name in spec["components"][group]
    for methods in spec["paths"].values():
        for operation in methods.values():
            assert {"200", "400", "401", "403", "413", "503"} <= operation["responses"].keys()
            [content] = operation["responses"]["200"]["content"].values()
            assert content["schema"]
    [exported] = spec["paths"]["/v1/export"]["get"]["responses"]["200"]["content"]
    assert world.request("GET", "/v1/export").headers["content-type"] == exported
    [letter] = world.get("/v1/dead")["dead"]
    urls = {
        "/v1/search": "/v1/search?q=ledger",
        "/v1/sessions/{session_id}": "/v1/sessions/shop-tax",
        "/v1/dead/{letter_id}": f"/v1/dead/{letter['id']}",
    }
    plain = ("recent", "projects", "stats", "digest", "health", "sources", "log", "status", "dead")
    for path, url in (urls | {f"/v1/{name}": f"/v1/{name}" for name in plain}).items():
        content = spec["paths"][path]["get"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"] | {"components": spec["components"]}
        jsonschema.validate(world.request("GET", url).json(), schema)


def test_a_search_for_episodes_answers_as_the_command_and_the_document_say(world):
    spec, asked = world.get("/openapi.json"), {"q": "ledger tax", "episodes": True, "all": True}
    found = world.request("POST", "/v1/search", json=asked).json()
    assert found["results"][0]["session_id"] == "shop-tax"
    assert found == world.get("/v1/search", **asked)
    assert found == world.recalld.json("search", asked["q"], "--episodes", "--all")
    content = spec["paths"]["/v1/search"]["post"]["responses"]["200"]["content"]
    _, of_episodes = content["application/json"]["schema"]["anyOf"]
    jsonschema.validate(found, of_episodes | {"components": spec["components"]})


def _references(value):
    if isinstance(value, dict):
        yield from [value["$ref"]] if "$ref" in value else []
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _references(item)


def test_the_private_socket_needs_no_token_and_follows_the_folder(world):
    instance = world.recalld.instance

    def search(folder, **fields):
        answer = local.ask(instance, "/v1/search", fields, Caller(folder=folder))
        return answer.headers[local.SCOPE], answer.body

    scope, found = search(world.shop, q="ledger")
    assert scope == "project" and b"round tax" in found and SECRET.encode() not in found
    scope, found = search(world.recalld.home, q="ledger \udcff")
    assert scope == "all" and SECRET.encode() in found
    with pytest.raises(NotFoundError, match="nowhere"):
        search(world.shop, q="ledger", project="nowhere")
    assert socket_paths.socket_path(instance.home).parent.stat().st_mode & 0o077 == 0
