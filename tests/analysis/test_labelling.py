from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from kinelens.analysis import labelling
from kinelens.analysis.labelling import LabellingState, Segment
from kinelens.data.splits.retraining import draw_comparable_split, select_trained_clips
from kinelens.formats.clips import Clip


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10), st.sampled_from("ab-"))))
def test_edits_match_a_label_per_second(edits):
    segments, expected_labels = [], {}
    for start, length, label in edits:
        if label == "-":
            segments = labelling.subtract_intervals(segments, [(start, start + length)])
        else:
            segments = labelling.overlay_segments(segments, [Segment(start, start + length, label)])
        expected_labels |= dict.fromkeys(range(start, start + length), label)
    labels = [(second, s.label) for s in segments for second in range(s.start, s.end)]
    assert labels == sorted(item for item in expected_labels.items() if item[1] != "-")


def test_the_suggestion_is_the_least_confident_unlabelled_interval():
    drafts = [Segment(0, 300, "a", 0.1), Segment(300, 500, "a", 0.99), Segment(500, 620, "b", 0.3)]
    drafts.append(Segment(620, 900, "a", 0.99))
    state = LabellingState(900, [Segment(0, 300, "a")], drafts)
    assert labelling.suggest_interval({"x": state}) == ("x", 500, 620, "low_confidence")
    assert labelling.suggest_interval({"x": LabellingState(9, [Segment(0, 9, "a")], [])}) is None


def test_a_growing_data_set_is_never_tested_on_the_previous_training_footage():
    clips, previous_clips = [], []
    for index in range(8):
        clips += [Clip(Path(f"{index}.mp4"), "ab"[n % 2], n, n + 1) for n in range(20)]
        split_clips = draw_comparable_split(clips, previous_clips)
        test_clips = [clip for clip in split_clips if clip.split == "test"]
        assert test_clips and not select_trained_clips(test_clips, previous_clips)
        previous_clips = split_clips
    assert len(test_clips) % 20 == 0  # Whole recordings.
