import pytest

from recalld.briefs.relevance import Shared, Topic, note_evidence

SHORT = Topic([f"term{number}" for number in range(5)])
LONG = Topic([f"term{number}" for number in range(200)])
ONCE, TWICE = Shared(1), Shared(2)


def evidence(shared, *cosines, topic=SHORT, correction=True):
    return note_evidence(topic, shared, 20, cosines, correction=correction)


@pytest.mark.parametrize("correction", [True, False])
def test_one_shared_word_is_no_match_unless_the_meaning_is_near(correction):
    assert not evidence([TWICE], 0.18, correction=correction)
    assert evidence([TWICE], 0.6, correction=correction)


def test_a_correction_needs_less_than_a_note():
    assert evidence([ONCE], 0.35)
    assert not evidence([TWICE], 0.45, correction=False)


def test_nearness_to_one_side_of_a_correction_will_do():
    assert not evidence([], 0.3, 0.3, 0.3)
    assert "cosine 0.55" in evidence([], 0.3, 0.55, 0.2).why


def test_words_count_for_less_when_they_are_common_or_the_prompt_is_long():
    assert evidence([ONCE] * 2, 0.2)
    assert not evidence([Shared(1, rarity=0)] * 2, 0.2)
    assert not evidence([Shared(1, rarity_in_notes=0.5)] * 2, 0.2)
    assert not evidence([ONCE] * 2, 0.2, topic=LONG)
    assert evidence([ONCE] * 2, 0.45, topic=LONG)


def test_without_a_model_it_takes_several_words_or_a_corrections_subject():
    assert evidence([ONCE] * 2, correction=False) and evidence([TWICE])
    assert not evidence([ONCE]) and not evidence([TWICE], correction=False)
