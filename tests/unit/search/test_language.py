import pytest

from recalld.search.language import is_english


@pytest.mark.parametrize(
    ("prompt", "verdict"),
    [
        ("why does the café page load twice", True),
        ("warum wird die Seite von `the_view` zweimal geladen", False),
        ("arregla el error de conexión en src/and/db.py", False),
        ("почему тесты падают", False),
        ("修复 login 的问题", False),
        ("commit this", None),
        ("add retry logic to upload handler", True),
    ],
)
def test_a_prompt_is_told_by_its_script_and_its_small_words(prompt, verdict):
    assert is_english(prompt) is verdict
