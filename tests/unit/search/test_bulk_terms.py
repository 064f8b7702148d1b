"""The index's fast path gives exactly the terms that a query is made of."""

from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

from recalld.search.index.bulk import occurrences
from recalld.search.index.terms import term_hash, terms

PIECES = [
    *"aAbBsSfFzZ0179__  .-/é中→…\u0301\ud800",
    "URL",
    "Users",
    "running",
    "went",
    "deadbeef",
    "x" * 30,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=30)


def found_in(texts):
    """Each hash with the place of its text, counted."""
    hashes, lengths = occurrences([text.encode("utf-8", "replace") for text in texts])
    places = [place for place, length in enumerate(lengths) for _ in range(length)]
    return Counter(zip(hashes.tolist(), places, strict=True))


def terms_of(texts):
    return Counter(
        (term_hash(term), place) for place, text in enumerate(texts) for term in terms(text)
    )


@settings(max_examples=600)
@given(st.lists(TEXTS, max_size=6))
@example(["getUserById get_user_by_id URLs HTTPServer __init__ _ 3f2a9c1d8e7b", "", "_a", "é_"])
@example(["aBcDeFgH a_b_c_d_e_f 1234567 _1234567 a_1234567 abcdef1_x ÉcoleNormale 東京都 IDsFor"])
@example([f"{'x' * size}{end}" for size in (7, 8, 63, 64, 65, 9000) for end in "aba"])
def test_many_texts_at_once_have_the_terms_that_each_has_alone(texts):
    assert found_in(texts) == terms_of(texts)


def test_every_symbol_splits_a_word_as_it_does_alone():
    texts = [f"12{chr(code)}getUser{chr(code)}é" for code in range(0x2000, 0x3000)]
    assert found_in(texts) == terms_of(texts)


def test_more_words_than_the_memo_holds_keep_their_own_terms():
    words = [
        f"{number:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(300_000)
    ]
    occurrences([" ".join(words).encode()])
    again = [" ".join(words[::29])]
    assert found_in(again) == terms_of(again)
