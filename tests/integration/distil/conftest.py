import pytest

from recalld.distil import models
from tests.support.distilling import Model, Shop, serving


@pytest.fixture
def shop(pipeline, tmp_path):
    return Shop(
        pipeline, tmp_path / "shop", "jest", files={"cart.py": "def net_total():\n    pass\n"}
    )


@pytest.fixture
def model(shop, monkeypatch):
    monkeypatch.setattr(models, "_PAUSES", (0, 0))
    model = Model()
    with serving(model.respond) as url:
        model.settings = f'[distil]\njudge = "endpoint"\nurl = "{url}"\nmodel = "m"\ncommits = 0\n'
        shop.pipeline.configure(model.settings)
        yield model


@pytest.fixture(params=["rules", "model"])
def either_judge(request):
    if request.param == "model":
        request.getfixturevalue("model")
