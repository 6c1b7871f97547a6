import pytest

from kinelens.formats.labels import normalize_label


@pytest.mark.parametrize(
    "spellings",
    [
        ("raise_hand", "Raise Hand", "raise-hand", "ＲＡＩＳＥ　ＨＡＮＤ."),
        ("step 1", "Step_1", "step1"),
        ("1-2", "1_2", "1 2"),
        ("板书", "板 书。"),
    ],
)
def test_spellings_of_one_label_are_equal(spellings):
    assert len(set(map(normalize_label, spellings))) == 1


def test_signs_and_digit_separators_distinguish_labels():
    labels = "-1 1 +1 B- B B+ 1-2 12 1.2 level_-1 level_1 1-12 11-2".split()
    assert len(set(map(normalize_label, labels))) == len(labels)
