import random
from itertools import islice

import numpy as np
import pytest

from tot_lang.learning.examples import WordIndex, in_prompt_order, ranked, twin_groups, twin_key, words_of


def test_similarities_are_those_of_scikit_learn():
    from sklearn.feature_extraction import text

    rng = random.Random(0)
    texts = [" ".join(rng.choices("abcdefghij", k=rng.randint(1, 9))) for _ in range(200)]

    def terms(one):
        words = words_of(one)
        return words + [f"{a} {b}" for a, b in zip(["", *words], [*words, ""], strict=True)]

    matrix = text.TfidfVectorizer(analyzer=terms, sublinear_tf=True).fit_transform(texts)
    index = WordIndex.of(texts)
    found = np.array([index.similarities(one) for one in texts])
    assert np.allclose(found, (matrix @ matrix.T).toarray(), atol=1e-4)


def test_unknown_words_make_a_text_less_like_all():
    index = WordIndex.of(["red fox", "blue whale"])
    assert index.similarities("red fox").tolist() == [1, 0]
    assert 0 < index.similarities("red fox runs far")[0] < 0.7
    assert index.similarities("").tolist() == [0, 0]
    assert WordIndex.of([]).similarities("red").tolist() == []


def test_text_without_spaces_has_neighbours():
    assert WordIndex.of(["我想订一张机票", "今天天气怎么样"]).similarities("明天天气好吗").argmax() == 1


@pytest.mark.parametrize("other", ["WHAT  is\n2+2", " what is 2 + 2 ?", "What is \uff12 + 2."])
def test_twins_differ_in_case_spacing_or_punctuation(other):
    assert twin_key(other) == twin_key("What is 2 + 2?")


@pytest.mark.parametrize(("one", "other"), [("2 + 2", "2 - 2"), ("1.5", "15"), ("a b", "b a"), ("👍", "👎")])
def test_near_opposites_are_not_twins(one, other):
    assert twin_key(one) != twin_key(other)


def test_ranking_in_parts_is_a_stable_sort():
    rng = np.random.default_rng(0)
    scores, left_out = rng.integers(0, 300, 2000).astype(np.float32), rng.random(2000) < 0.1
    assert list(ranked(scores, left_out)) == [
        at for at in np.argsort(-scores, kind="stable") if not left_out[at]
    ]
    assert list(islice(ranked(np.zeros(500, np.float32), np.zeros(500, bool)), 3)) == [0, 1, 2]


def test_the_nearest_come_last_and_the_rest_in_the_files_order():
    assert in_prompt_order([7, 3, 9, 1, 4]) == [1, 4, 9, 3, 7]


def test_near_twins_share_a_group():
    texts = ["how long is the nile river in miles", "who won", "Who won?", "how long is the nile river in km"]
    assert twin_groups(texts) == [0, 1, 1, 2]
    assert twin_groups(texts, 0.6) == [0, 1, 1, 0]
