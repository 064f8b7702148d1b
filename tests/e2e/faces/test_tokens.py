"""Tokens and their limits. The walks cover every route and tool that the daemon lists."""

import re
import subprocess
from urllib.parse import quote

import msgspec
import pytest

from recalld.api.rest import router, routes
from recalld.api.rest.routes.calls import registered
from recalld.client import local
from recalld.core.events import Repository
from recalld.history.locations import CallerLocation, LocatedFolder
from tests.support.world import SECRET, noon, running_world

VAULT = "remote:git.example.com/acme/vault"
READS_BY_POST = {"search_by_body", "call_tool", "brief", "hook", "relay_call", "relay_standby"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One of its own, since the walks write wherever they are let."""
    with running_world(tmp_path_factory.mktemp("tokens")) as running:
        rule = ("prompt", f"Never rotate the {SECRET} signing certificate on a Friday.")
        running.write("vault-rule", running.vault, noon(), rule)
        running.recalld("sync")
        running.recalld("distil", "--all")  # Or the daemon would add to the log during a walk.
        yield running


@pytest.fixture(scope="module")
def aims(world):
    """For each required parameter, a value that reaches into `vault`. Add a new one's here.

    A key with an operation's id in front is for that operation alone.
    """
    [letter] = world.get("/v1/dead")["dead"]
    [candidate] = world.get("/v1/inbox", project="vault")["candidates"]
    (world.vault / f"{SECRET}.md").touch()
    (world.vault / "ledger.md").write_text("A line that is long enough to be traced.\n")
    subprocess.run(["git", "add", "ledger.md"], cwd=world.vault, env=world.recalld.env, check=True)
    correction = ["--wrong", "No ledger.", "--right", f"The ledger is in {SECRET}.", "--pin"]
    note = world.recalld.json(
        "correct", *correction, "--anchor", f"file:{SECRET}.md", cwd=world.vault
    )
    words = dict.fromkeys(("q", "query", "text", "wrong", "right", "command"), "ledger")
    return words | {
        "session": "vault-keys",
        "session_id": "vault-keys",
        "letter_id": letter["id"],
        "id": note["id"],
        "accept_candidate.id": candidate["id"],
        "reject_candidate.id": candidate["id"],
        "name": "memory_recent",
        "passages.name": "vault-keys",
        "question": "ledger",
        "agent": "claude-code",
        "repository": VAULT,
        "call": {"moment": "start", "tool": "codex", "at": noon().isoformat()},
        "seconds": 10,
        "helpful": True,
        "exit_code": 0,
        "asked": {"q": "ledger"},
        "period": "week",
        "limit": 1000,
        "draft": {"text": "ledger"},
        "first_notes.project": "",
        "check_project.project": "",
        "basis": {},
        "kind": "",
        "code": 0,
        **{name: [] for name in ("ids", "counts", "withdrawn", "paths", "marks", "places")},
        "target": "ledger.md",
        "path": "ledger.md",
        "item": f"note:{note['id']}",
        "down": True,
        "since": "7d",
        "project_timeline.until": "today",
        **{
            f"{name}.project": "vault"
            for name in ("project_weeks", "project_timeline", "edited_files", "blame_file")
        },
        "trace_for_blame.commit": {"hash": "0" * 40, "subject": "ledger", "at": noon().isoformat()},
        "show_dead.id": letter["id"],
        **dict.fromkeys(("project", "characters", "commit", "until")),
        **dict.fromkeys(("everything", "dismissed", "failures", "pinned"), False),
        # What is not required, but without which the operation would do nothing.
        "hook.body": {"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/"},
        "resume.query": {"session": "vault-keys", "in": "codex"},
        "supersede_note.body": {"text": "ledger"},
        "forget.body": {"id": note["id"]},
    }


def attempts(world, aims, operation, known, required):
    """Arguments and headers for each way of asking for `vault`."""
    assert set(required) <= aims.keys(), "say in `aims` how this parameter reaches into `vault`"
    least = {name: aims.get(f"{operation}.{name}", aims[name]) for name in required}
    if "target" in required:  # Blame needs a checkout, and a token's folder names none.
        least["project"] = "vault"
    elsewhere = LocatedFolder("/elsewhere", Repository(VAULT, "safe", "/elsewhere"))
    yield least, {}
    yield least, {local.FOLDER: quote(str(world.vault))}
    yield least, {local.WHEREABOUTS: CallerLocation(elsewhere).encode()}
    if "project" in known:
        named = {local.WHEREABOUTS: CallerLocation(named=elsewhere).encode()}
        yield least | {"project": "/elsewhere"}, named
    for name, value in (
        ("project", "vault"),
        ("project", str(world.vault)),
        ("project", VAULT),
        ("remote", "https://git.example.com/acme/vault.git"),
        ("checkout", str(world.vault)),
        ("checkout", "home"),
        ("supersedes", aims["id"]),
        ("id", aims["id"]),
        ("all", True),
        ("everything", True),
        ("all_projects", True),
    ):
        if name in known and not least.get(name):
            yield least | {name: value}, {}


def walk_routes(world, aims, token):
    """Yield the method, operation id and response of each attempt on each route."""
    spec = world.get("/openapi.json")
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            places = {p["name"]: p["in"] for p in operation.get("parameters", ())}
            required = [p["name"] for p in operation.get("parameters", ()) if p.get("required")]
            if body := operation.get("requestBody"):
                name = re.search(r"schemas/([^']+)|$", str(body))[1]
                schema = spec["components"]["schemas"].get(name, {})
                places |= dict.fromkeys(schema.get("properties", ()), "body")
                required += schema.get("required", ())
            called = operation["operationId"]
            for given, headers in attempts(world, aims, called, places, required):
                parts = {
                    place: {name: given[name] for name in given if places[name] == place}
                    for place in ("path", "query", "body")
                }
                response = world.request(
                    method,
                    path.format(**parts["path"]),
                    params=aims.get(f"{called}.query", {}) | parts["query"],
                    json=aims.get(f"{called}.body", {}) | parts["body"]
                    if method == "post"
                    else None,
                    headers=headers,
                    token=token,
                )
                yield method, called, response


def walk_tools(world, aims, token):
    """Yield the description, text and failure of each attempt on each tool."""
    for tool in world.rpc("tools/list", {})["tools"]:
        schema = tool["inputSchema"]
        known, required = schema["properties"], schema["required"]
        for given, headers in attempts(world, aims, tool["name"], known, required):
            for path in ("/mcp", "/mcp?project=vault"):
                yield (
                    tool,
                    *world.tool(tool["name"], given, path=path, headers=headers, token=token),
                )


def walk_calls(world, aims, token):
    """Yield each use case that may cross HTTP, and the response of each attempt on it."""
    for name, use_case in registered().items():
        if not use_case.rules.hub_only:
            fields = msgspec.structs.fields(use_case.arguments_type)
            required = [field.name for field in fields if field.required]
            known = [field.name for field in fields]
            for given, headers in attempts(world, aims, name, known, required):
                path = use_case.path
                yield (
                    use_case,
                    world.request("POST", path, json=given, headers=headers, token=token),
                )


def showing_vault(world, aims, token):
    """The routes and tools that tell of `vault`. A refusal may repeat the name it was given."""
    answers = [(name, r.text, r.is_error) for _, name, r in walk_routes(world, aims, token)]
    answers += [(tool["name"], *answer) for tool, *answer in walk_tools(world, aims, token)]
    answers += [(f"call {u.name}", r.text, r.is_error) for u, r in walk_calls(world, aims, token)]
    assert not [text for _, text, _ in answers if "bug in recalld" in text]
    return {n for n, text, failed in answers if SECRET in text or ("vault" in text and not failed)}


def test_every_route_says_what_a_token_must_allow():
    kinds = (router.Reading, router.Writing)
    guards = {kind.__metadata__[0].dependency for kind in kinds}
    modules = routes.modules()
    for route in (route for module in modules for route in module.router.routes):
        if route.path not in routes.open_paths(modules):
            walked = route.include_in_schema or route.path.startswith(("/page/", "/v1/calls/"))
            assert walked, f"the walks would miss {route.path}"
            assert guards & {each.call for each in route.dependant.dependencies}, route.path


@pytest.mark.parametrize("token", ["", "wrong", "recalld_" + "0" * 64])
def test_nothing_answers_without_a_good_token(world, aims, token):
    responses = [response for *_, response in walk_routes(world, aims, token)]
    responses += [world.request("POST", "/v1/calls/recent", token=token, json={})]
    responses += [world.request("POST", "/mcp", token=token, json={})]
    responses += [world.request("GET", "/openapi.json", token=token)]
    assert {(r.status_code, r.headers["www-authenticate"]) for r in responses} == {(401, "Bearer")}


def state(world, **scope):
    """What a write would change. Reads are counted, which is no change."""
    notes = world.get("/v1/notes", **scope)["notes"]
    return (
        [{key: note[key] for key in note.keys() - {"reads", "tier"}} for note in notes],
        [world.get(path, **scope) for path in ("/v1/inbox", "/v1/recent")],
        world.get("/v1/dead"),
    )


def test_a_read_only_token_changes_nothing_through_any_route_or_tool(world, aims):
    token = world.new_token("reader", "--read-only")
    before = state(world), world.recalld("sql", "SELECT count(*) FROM log").stdout
    for method, name, response in walk_routes(world, aims, token):
        reads = method == "get" or name in READS_BY_POST
        assert response.status_code == (200 if reads else 403), (name, response.text)
    for use_case, response in walk_calls(world, aims, token):
        refused = use_case.rules.writes or use_case.rules.commands_only
        expected = 403 if refused or use_case.name == "report_hooks" else 200
        assert response.status_code == expected, (use_case.name, response.text)
    for tool, text, failed in walk_tools(world, aims, token):
        assert failed != tool["annotations"]["readOnlyHint"], (tool["name"], text)
        assert not failed or "read-only" in text
    assert (state(world), world.recalld("sql", "SELECT count(*) FROM log").stdout) == before


def test_no_token_reaches_what_only_the_hubs_owner_may_do(world):
    owners = [use_case for use_case in registered().values() if use_case.rules.hub_only]
    assert {"create_token", "run_sql", "merge_projects"} <= {each.name for each in owners}
    assert {world.request("POST", each.path, json={}).status_code for each in owners} == {403}


def test_a_call_gives_a_token_nothing_that_no_route_offers(world):
    for name, arguments in (
        ("approve_rule", {"id": "ab"}),
        ("reject_rule", {"id": "ab"}),
        ("begin_verification", {"id": "ab"}),
        ("erase", {"matching": "held nowhere", "replace_backups": True}),
    ):
        response = world.request("POST", f"/v1/calls/{name}", json=arguments)
        assert response.status_code == 403 and "Only a command" in response.text, name


@pytest.mark.parametrize(
    ("name", "arguments", "status", "cause"),
    [
        ("absent", {}, 404, "no call 'absent'"),
        ("recent", {"limt": 1}, 400, "limt"),
        ("recent", {"limit": 0}, 400, "limit"),
        ("recent", {"project": "a\0"}, 400, "NUL"),
        ("transcript", {}, 400, "session"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(world, name, arguments, status, cause):
    response = world.request("POST", f"/v1/calls/{name}", json=arguments)
    assert response.status_code == status and cause in response.text


def test_the_walks_find_vault_when_the_token_allows_it(world, aims):
    assert showing_vault(world, aims, world.new_token("control", "--read-only")) >= {
        *("search", "search_by_body", "recent", "session", "show", "list_projects", "stats"),
        *("standup", "weekly_digest", "log", "list_dead", "show_dead", "call_tool", "export"),
        *("session_outline", "list_notes", "why", "list_candidates", "brief", "hook"),
        *("relay_call", "relay_standby", "relay_anchors"),
        *("session_story", "session_activity", "project_timeline", "list_checkouts"),
        *("call search_memory", "call recent", "call transcript", "call export", "call show_dead"),
        *("memory_search", "memory_recent", "memory_session", "memory_facts"),
    }


def test_a_token_for_one_project_neither_sees_nor_changes_another(world, aims):
    token, before = world.new_token("shop", "--project", "shop"), state(world, project="vault")
    assert showing_vault(world, aims, token) == set()
    assert "round tax" in world.request("GET", "/v1/search?q=ledger", token=token).text
    for scope, status in (("project", 200), ("global", 403)):
        note = {"text": "Round down.", "project": "shop", "scope": scope}
        assert world.request("POST", "/v1/notes", json=note, token=token).status_code == status
    hidden, absent = (
        world.request("GET", f"/v1/recent?project={name}", token=token)
        for name in ("vault", "nope")
    )
    assert (hidden.status_code, hidden.text.replace("vault", "nope")) == (404, absent.text)
    assert state(world, project="vault") == before


def test_a_tenants_token_follows_the_tenant_and_reaches_no_other(world, aims):
    def visible():
        found = world.request("GET", "/v1/projects", token=token).json()["projects"]
        return [project["name"] for project in found]

    world.recalld("tenants", "add", "acme", "shop")
    world.recalld("tenants", "add", "bank", "vault")
    world.recalld(
        "remember", f"The bank's ledger is {SECRET}.", "--scope", "tenant", "--pin", cwd=world.vault
    )
    token, before = world.new_token("acme", "--tenant", "acme"), state(world, project="vault")
    assert visible() == ["shop"]
    assert showing_vault(world, aims, token) == set()
    assert state(world, project="vault") == before
    world.recalld("tenants", "remove", "shop")
    assert visible() == []
    assert not world.request("GET", "/v1/search?q=ledger", token=token).json()["results"]


def test_a_token_is_shown_once_stored_hashed_and_refused_as_soon_as_it_is_revoked(world):
    token = world.new_token("laptop", "--project", world.shop, "--read-only")
    assert world.request("GET", "/v1/recent", token=token).status_code == 200
    [listed] = [t for t in world.recalld.json("token", "list")["tokens"] if t["name"] == "laptop"]
    assert (listed["projects"], listed["read_only"]) == (["shop"], True)
    assert listed["used_at"]
    assert token[-20:] not in world.recalld("sql", "SELECT t::text FROM tokens t").stdout
    world.recalld("token", "revoke", "laptop")
    assert world.request("GET", "/v1/recent", token=token).status_code == 401
    assert world.request("POST", "/mcp", token=token, json={}).status_code == 401


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["create", "owner"], "exists"),
        (["create", "a\nb"], "one line"),
        (["create", "x", "--project", "nowhere"], "no project"),
        (["create", "x", "--project", ""], "empty"),
        (["create", "x", "--tenant", "nobody"], "no tenant"),
        (["revoke", "x"], "no token"),
    ],
)
def test_a_wrong_token_command_names_the_cause(world, arguments, cause):
    assert cause in world.recalld("token", *arguments, exits=2).stderr
