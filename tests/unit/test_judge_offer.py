from types import SimpleNamespace

import pytest

from recalld.cli import judge_offer
from recalld.core.instance import Instance
from recalld.distil.status import Estimate


@pytest.mark.parametrize(("agreed", "judge"), [("`codex`", "codex"), ("nothing", "rules")])
def test_setup_tells_the_cost_and_changes_the_judge_only_on_a_yes(
    tmp_path, monkeypatch, capsys, agreed, judge
):
    for name in ("claude", "codex"):
        (tmp_path / name).touch(0o755)
    (tmp_path / "config.toml").write_text("# Mine.\n[distil]\ndaily_calls = 50\n")
    instance = Instance(dict.fromkeys(("HOME", "RECALLD_HOME", "PATH"), str(tmp_path)))
    backend = SimpleNamespace(call=lambda *_, **__: Estimate("rules", 40, 90, 250_000, 2))
    monkeypatch.setattr(judge_offer, "connect", lambda: backend)
    judge_offer.offer_judge(instance, lambda question: agreed in question)
    assert "90 calls and about 250,000 tokens, over 2 days" in capsys.readouterr().err
    assert instance.current().settings.distil.judge == judge
    assert instance.config_path.read_text().startswith("# Mine.")
