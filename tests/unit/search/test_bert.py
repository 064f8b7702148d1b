import json

import pytest

from recalld.search.embedders.bert import Bert


def test_a_model_of_another_architecture_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(ValueError, match="mpnet needs ONNX"):
        Bert(tmp_path / "model.safetensors")
