"""The score and its grade, against manually computed examples."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.intervals import compute_spread_interval
from kinelens.analysis.lesson.wca import GRADES, ScoreCounts, get_grade
from kinelens.errors import InputError
from tests.classroom import RULES, WCA

BEHAVIOURS = ["looking_up", "raising_hand", "writing", "turning", "standing"]
EXPRESSIONS = ["neutral", "happiness", "surprise", "sadness"]


def count_scores(students, rules, expressions=EXPRESSIONS):
    """A student is (behaviour, expression): None for a hidden face, "small" for a small one.

    Each label gets probability 0.8, and the last class gets the remaining 0.2.
    """

    def get_probabilities(name, names):
        return 0.8 * (np.array(names) == name) + 0.2 * (np.arange(len(names)) == len(names) - 1)

    count, nan_row = len(students), np.full(len(expressions), np.nan)
    observations = Observations(
        *(np.zeros(count, int), np.arange(count), np.zeros((count, 4)), np.zeros((count, 4))),
        np.array([get_probabilities(behaviour, BEHAVIOURS) for behaviour, _ in students]),
        np.array([face != "small" for _, face in students]),
        np.array(
            [
                get_probabilities(face, expressions) if face in expressions else nan_row
                for _, face in students
            ]
        ),
    )
    expression_names = expressions if rules.reads_expressions else []
    return ScoreCounts.from_observations(observations, BEHAVIOURS, expression_names, rules)


def compute_scores(*args):
    counts = count_scores(*args)
    return {"score": counts.compute_score(), **counts.compute_comparison()}


STUDENTS = [
    *[("looking_up", "neutral")] * 3,
    ("looking_up", "surprise"),
    ("looking_up", "sadness"),
    ("raising_hand", "happiness"),
    ("standing", "neutral"),
    *[("writing", None)] * 2,
    ("turning", None),
]


@pytest.mark.parametrize(
    ("score", "grade"),
    [
        *[(1, "A+"), (0.7501, "A+"), (0.75, "A"), (0.7001, "A"), (0.70, "B+"), (0.6701, "B+")],
        *[(0.67, "B"), (0.6501, "B"), (0.65, "B-"), (0.4501, "B-"), (0.45, "C"), (0.3001, "C")],
        *[(0.30, "C-"), (0, "C-"), (0.1 + 0.2, "C-"), (0.5 * 0.55 + 0.5 * 0.79, "B")],
    ],
)
def test_a_boundary_belongs_to_the_lower_grade(score, grade):
    assert get_grade(score) == grade


def test_the_papers_score_divides_by_all_students():
    # Of ten, six behaviours and five expressions are positive, each with probability 0.8.
    assert compute_scores(STUDENTS, WCA) == pytest.approx(
        {"score": 0.55, "behaviour": 0.6, "expression": 0.5, "probability_fusion": 0.44}
    )
    assert compute_scores(STUDENTS, replace(WCA, alpha=0.2, beta=0.8))["score"] == pytest.approx(
        0.58
    )


def test_the_default_rules_exclude_lowered_heads_and_expressions():
    assert compute_scores(STUDENTS, RULES) == {
        "score": 6 / 8,
        "behaviour": 6 / 8,
        "expression": None,
        "probability_fusion": None,
    }
    assert compute_scores(STUDENTS, RULES.replace_head_down_valence("negative"))["score"] == 0.6


def test_small_faces_are_excluded_and_a_majority_of_them_gives_no_score():
    scores = compute_scores(STUDENTS + [("looking_up", "small")] * 10, WCA)
    assert (scores["behaviour"], scores["expression"], scores["score"]) == (0.8, 0.5, 0.65)
    scores = compute_scores(STUDENTS + [("looking_up", "small")] * 11, WCA)
    assert (scores["score"], scores["expression"]) == (None, None)
    assert scores["behaviour"] == pytest.approx(17 / 21)


def test_classroom_expression_classes_need_no_mapping():
    names = ["understanding", "confused", "resistant"]
    WCA.validate_classes(BEHAVIOURS, names)
    students = [("looking_up", name) for name in (*names, "understanding")]
    assert compute_scores(students, WCA, names)["expression"] == 0.5
    with pytest.raises(InputError, match="behaviour 'asleep'"):
        WCA.validate_classes(["asleep"], names)


def test_repeated_observations_do_not_narrow_the_interval():
    def compute_width(students, seats):
        counts, clusters = count_scores(students, WCA), (np.array(seats), np.zeros(len(seats), int))
        low, high = compute_spread_interval(counts.statistics.score, counts.columns, *clusters)
        assert low < 0.55 < high
        return high - low

    baseline_width = compute_width(STUDENTS, range(10))
    assert compute_width(STUDENTS * 30, [*range(10)] * 30) == pytest.approx(baseline_width)
    assert compute_width(STUDENTS * 30, range(300)) < baseline_width / 3


@given(st.lists(st.sampled_from(STUDENTS), min_size=1, max_size=30))
def test_one_more_attentive_student_never_lowers_the_grade(students):
    initial_score, new_score = (
        compute_scores(group, WCA)["score"] for group in (students, [*students, STUDENTS[0]])
    )
    assert 0 <= initial_score <= new_score <= 1
    assert list(GRADES).index(get_grade(new_score)) <= list(GRADES).index(get_grade(initial_score))
