import pytest

from recalld.core.instance import Instance
from recalld.search.embedders import ModelError, open_embedder
from tests.support.permissions import closed


def test_a_model_in_a_closed_folder_is_a_model_error_so_search_goes_by_words(environment, tmp_path):
    instance = Instance({**environment, "RECALLD_CACHE": str(tmp_path)})
    with closed(tmp_path / "models"), pytest.raises(ModelError, match=r"denied|not downloaded"):
        open_embedder(instance, instance.settings.embeddings, download=False)
