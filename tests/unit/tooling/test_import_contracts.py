import grimp
import pytest
from importlinter import configuration

from tests.support.import_contracts import LayersWithoutCircles

configuration.configure()


@pytest.mark.parametrize(
    ("source", "computed", "kept"),
    [
        ("", [], True),
        ("import_module('app.low.b')", [], False),
        ("partial(importlib.import_module, 'app.low.b')", [], False),
        ("import_module('app.high')", [], False),
        ("import_module(name)", [], False),
        ("import_module(name)", ["app.low.a -> app.low..+"], False),
        ("import_module(name)", ["app.low.a -> plugin_.+"], True),
    ],
)
def test_import_module_hides_no_circle_and_no_upward_import(
    tmp_path, monkeypatch, source, computed, kept
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app/low").mkdir(parents=True)
    (tmp_path / "app/low/a.py").write_text(source)
    graph = grimp.ImportGraph()
    for module in ("app", "app.high", "app.low"):
        graph.add_module(module)
    graph.add_import(importer="app.low.b", imported="app.low.a")
    options = {"layers": ["app.high", "app.low"], "computed_imports": computed}
    contract = LayersWithoutCircles("layers", {"root_packages": ["app"]}, options)
    assert contract.check(graph, verbose=False).kept is kept
