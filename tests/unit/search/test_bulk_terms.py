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


@settings(max_examples=600)
@given(st.lists(TEXTS, max_size=6))
@example(["getUserById get_user_by_id URLs HTTPServer __init__ _ 3f2a9c1d8e7b", "", "_a", "é_"])
@example(["aBcDeFgH a_b_c_d_e_f 1234567 _1234567 a_1234567 abcdef1_x ÉcoleNormale 東京都 IDsFor"])
def test_many_texts_at_once_have_the_terms_that_each_has_alone(texts):
    found = occurrences(texts)
    assert Counter(zip(found.hashes.tolist(), found.texts.tolist(), strict=True)) == Counter(
        (term_hash(term), place) for place, text in enumerate(texts) for term in terms(text)
    )


def test_every_symbol_splits_a_word_as_it_does_alone():
    texts = [f"12{chr(code)}getUser{chr(code)}é" for code in range(0x2000, 0x3000)]
    found = occurrences(texts)
    assert Counter(zip(found.hashes.tolist(), found.texts.tolist(), strict=True)) == Counter(
        (term_hash(term), place) for place, text in enumerate(texts) for term in terms(text)
    )


def test_more_words_than_the_memo_holds_keep_their_own_terms():
    words = [
        f"{number:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(300_000)
    ]
    text = " ".join(words)
    occurrences([text])
    again = occurrences([" ".join(words[::29])])
    assert sorted(again.hashes.tolist()) == sorted(map(term_hash, terms(" ".join(words[::29]))))
