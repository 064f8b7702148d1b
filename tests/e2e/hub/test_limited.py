"""A machine that joined by a limited invite, on every way in."""

from tests.support.hooks import Hooked
from tests.support.hub import Clone, invite, over_mcp, texts
from tests.support.transcripts import Transcript


def test_a_limited_machine_reads_sends_and_erases_its_project_alone(hub, recalld):
    remotes = {name: f"https://git.example.com/acme/{name}.git" for name in ("pond", "vault")}
    for name, remote in remotes.items():
        folder = Clone(hub, name, remote).path
        Transcript(hub.home, f"in-{name}", folder).say(f"The {name} has newts.").write(b"{bad\n")
        hub("remember", f"Lock the {name}.", "--pin", cwd=folder)
    hub("sync")
    pond, vault = (Clone(recalld, name, remote).path for name, remote in remotes.items())
    Transcript(recalld.home, "boxed", pond).say("Boxed in the pond.").write(b"{bad\n")
    Transcript(recalld.home, "astray", vault).say("Boxed in the vault.")

    recalld("join", invite(hub, "box", "--project", "pond"))
    health = recalld.json("sync")
    assert (health["excluded_sources"], health["records"]["stored"]) == (1, 1)
    assert [text for text in texts(hub) if "Boxed" in text] == ["Boxed in the pond."]

    found = recalld.json("search", "newts", "--all")["results"]
    assert [hit["text"] for hit in found] == ["The pond has newts."]
    [answer] = over_mcp(recalld, pond, ("memory_search", {"query": "newts", "all_projects": True}))
    assert "pond has newts" in answer and "vault" not in answer
    recalld("connect", "codex")
    assert "Lock the pond." in Hooked(recalld, "codex", pond).start()
    assert "Lock the vault." not in (Hooked(recalld, "codex", vault).start() or "")

    [own] = recalld.json("dead", "list")["dead"]
    others = [x["id"] for x in hub.json("dead", "list")["dead"] if x["id"] != own["id"]]
    for command in (
        ["show", "in-vault"],
        ["export"],
        ["dead", "show", others[0]],
        ["dead", "dismiss", others[0]],
        ["forget", "--project", "vault", "--yes"],
    ):
        assert "newts" not in recalld(*command, exits=2).stdout
    assert recalld.json("dead", "dismiss", "--all") == {"dismissed": 1}
    assert hub.json("dead", "dismiss", "--all") == {"dismissed": len(others)}

    assert recalld.json("forget", "--project", pond, "--yes")["messages"] == 2
    assert [text for text in texts(hub) if "newts" in text] == ["The vault has newts."]
