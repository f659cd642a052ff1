"""Fitting a judge, and its file."""

import numpy as np
import pytest
import safetensors.numpy

from tot_lang.learning import judge_file
from tot_lang.learning.judge import Classifier, Head, Origin, Probe, grades, terms_of
from tot_lang.learning.judge_file import dumps, loads, pack, unpack
from tot_lang.learning.judge_fitting import Lesson, Siblings, fit

ORIGIN = Origin("a model", "f", (1, 2), "p")
PROBE = Probe(ORIGIN, {"thought_option": Head(np.arange(3, dtype=np.float32), 0.5, 0.9)})


def problems(count, signal, kind="thought_option", seed=0, copies=1):
    """The likelihood knows something of which of four is right, and the first feature `signal` more."""
    draw = np.random.default_rng(seed)
    lessons = []
    for _ in range(count):
        right = np.arange(4) == draw.integers(4)
        features = draw.normal(size=(4, 20)) + 3 * draw.normal(size=20) * (kind == "thought_option")
        features[:, 0] += signal * right
        chances = np.exp(right + draw.normal(size=4))
        group = Siblings(
            kind, features.astype(np.float32), tuple(chances / chances.sum()), tuple(right.tolist())
        )
        lessons.append(Lesson(ORIGIN, (group,) * copies))
    return lessons


def graded(fitted, lessons):
    for (group,) in (lesson.groups for lesson in lessons):
        head = fitted.judge.heads[group.kind]
        scores = group.features @ head.weights + head.bias
        yield np.array(grades(group.kind, scores, group.chances, head.likelihood)), np.array(group.right)


def first_picks(fitted, lessons):
    return np.mean([right[values.argmax()] for values, right in graded(fitted, lessons)])


@pytest.mark.parametrize("kind", ["thought_option", "conclusion_text"])
def test_a_signal_is_learned_and_its_grades_are_chances(kind):
    fitted, unseen = fit(problems(150, 2.5, kind)), problems(400, 2.5, kind, seed=1)
    assert fitted.first_picks_by_likelihood < 0.7 < 0.85 < first_picks(fitted, unseen)
    assert fitted.first_picks == pytest.approx(first_picks(fitted, unseen), abs=0.07)
    values, right = map(np.concatenate, zip(*graded(fitted, unseen), strict=True))
    assert values.mean() == pytest.approx(right.mean(), abs=0.03)


@pytest.mark.parametrize("count", [1, 4, 30])
def test_labels_that_teach_nothing_leave_the_likelihood_as_good_as_it_was(count):
    unseen = problems(400, 0, seed=99)
    plain = np.mean([one.groups[0].right[np.argmax(one.groups[0].chances)] for one in unseen])
    tuned = [first_picks(fit(problems(count, 0, seed=seed)), unseen) for seed in range(5)]
    assert np.mean(tuned) > plain - 0.03


def test_a_problems_groups_stay_in_one_fold():
    fitted = fit(problems(15, 0, copies=5))
    assert fitted.first_picks < fitted.first_picks_by_likelihood + 0.15


def test_without_a_right_node_beside_a_wrong_one_there_is_no_judge():
    group = Siblings("conclusion_text", np.ones((2, 3), np.float32), (None, None), (True, True))
    assert fit([]) is fit([Lesson(ORIGIN, ())]) is fit([Lesson(ORIGIN, (group,))]) is None


def test_options_keep_their_joint_likelihood():
    assert grades("thought_option", [0, 0], [0.3, 0.1], 1) == pytest.approx([0.3, 0.1], abs=1e-5)
    assert grades("thought_option", [0, 900], [0.3, 0.1], 1) == pytest.approx([0, 0.4])


def test_a_lesson_and_a_judge_come_back_from_their_bytes():
    lesson = Lesson(ORIGIN, problems(1, 1)[0].groups, ("a", "b"))
    again = Lesson.from_bytes(lesson.to_bytes())
    assert (again.origin, again.right_line, again.to_bytes()) == (ORIGIN, ("a", "b"), lesson.to_bytes())
    probe = loads(dumps(PROBE))
    head = probe.heads["thought_option"]
    assert (probe.origin, head.weights.tolist(), head.bias, head.likelihood) == (ORIGIN, [0, 1, 2], 0.5, 0.9)


def test_a_classifier_reads_a_text_as_scikit_learn_did():
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(analyzer=terms_of, sublinear_tf=True).fit(["My card, my pin", "a lost card"])
    terms = tuple(words.get_feature_names_out())
    classifier = loads(dumps(Classifier(("arg",), ("x",), np.ones((1, len(terms))), [0], terms, words.idf_)))
    text = "MY lost card and my new card"
    assert classifier.vector(text) == pytest.approx(words.transform([text]).toarray()[0])
    assert not classifier.vector("?").any()


def altered(arrays=None, **fields):
    own_fields, own_arrays = unpack(dumps(PROBE))
    return pack(own_fields | fields, own_arrays if arrays is None else arrays)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (dumps(PROBE)[:-2], "damaged, or no safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "damaged, or no safetensors file"),
        (safetensors.numpy.save({"weight": np.ones(2)}), "holds no judge"),
        (altered(version=judge_file.VERSION + 1), "is in format 2"),
        (altered(layers=[-1]), "damaged: layers.0"),
        (altered({}), "lacks the array thought_option"),
        (altered({"thought_option": np.array([np.nan])}), "not numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_in_words(content, said):
    with pytest.raises(ValueError, match=said):
        loads(content)
