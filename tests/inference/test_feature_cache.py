import shutil

import numpy as np
import pytest
import torch

from kinelens.analysis.recording.frame_records import FrameRecorder
from kinelens.analysis.recording.model import ENTIRE_RECORDING, TimeRange
from kinelens.analysis.recording.predictor import SequencePredictor
from kinelens.analysis.recording.sampling import FrameSampler, Sample
from kinelens.analysis.recording.scan import score_recording
from kinelens.analysis.recording.sequences import score_sequence
from kinelens.analysis.recording.thumbnails import Thumbnails
from kinelens.inference import feature_cache
from kinelens.inference.feature_cache import FeatureCache
from kinelens.inference.feature_sampler import FeatureSampler
from kinelens.media.video import Video
from kinelens.networks.frame_encoder import FrameEncoder
from tests.fakes import create_color_predictor, write_color_video


@pytest.fixture(autouse=True)
def short_chunks(monkeypatch):
    monkeypatch.setattr(feature_cache, "CHUNK_SECONDS", 4.0)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    directory = tmp_path_factory.mktemp("videos")
    first = write_color_video(directory / "first.mp4", "a:3 black:2 b:2 frozen:4 c:3")
    (unreadable := directory / "unreadable.mp4").write_bytes(b"no video")
    return [first, write_color_video(directory / "second.mp4", "a:5.1", seed=1), unreadable]


def create_predictor(cache_dir, seed=0):
    """Its probabilities are the features themselves."""
    torch.manual_seed(seed)
    encoder = FrameEncoder("test_resnet", 1, 1, 1)

    def create_sampler(files, thumbnails, time_range):
        cache = FeatureCache(cache_dir, encoder, 0.25, 32, None)
        return FeatureSampler(files, cache, thumbnails, time_range)

    return SequencePredictor(create_sampler, np.float32, ["a"], 0.25, 3, 1.0, {})


def stack_scores(recording):
    return np.concatenate([segment.probabilities for segment in recording.segments])


@pytest.mark.parametrize("time_range", [ENTIRE_RECORDING, TimeRange(5.6, 16.1)])
def test_time_axis_and_gaps_equal_those_of_decoded_frames(videos, tmp_path, time_range):
    expected = score_recording(videos, create_color_predictor(), 0.25, time_range=time_range)
    actual = score_recording(videos, create_predictor(tmp_path), time_range=time_range)
    assert expected.gaps
    assert (actual.gaps, actual.files) == (expected.gaps, expected.files)
    assert actual.scene_cuts == expected.scene_cuts


def test_repeated_analysis_decodes_nothing(videos, tmp_path, monkeypatch):
    with Thumbnails() as thumbnails:
        first = score_recording(videos, create_predictor(tmp_path), thumbnails=thumbnails)
        expected_jpeg = thumbnails.read_jpeg(12, 13)
    monkeypatch.setattr(Video, "read_frames", None)
    with Thumbnails() as thumbnails:
        second = score_recording(videos, create_predictor(tmp_path), thumbnails=thumbnails)
        assert thumbnails.read_jpeg(12, 13) == expected_jpeg is not None
    assert second.gaps == first.gaps
    np.testing.assert_array_equal(stack_scores(second), stack_scores(first))


def test_interrupted_analysis_continues_with_the_same_result(videos, tmp_path, monkeypatch):
    expected = score_recording(videos[:1], create_predictor(tmp_path / "whole"))
    record_video, starts = FrameRecorder.record_video, []

    def record_until_interrupt(self, path, start):
        starts.append(start)
        for record in record_video(self, path, start):
            if len(starts) == 1 and record.start > 9:
                raise KeyboardInterrupt
            yield record

    monkeypatch.setattr(FrameRecorder, "record_video", record_until_interrupt)
    with pytest.raises(KeyboardInterrupt):
        score_recording(videos[:1], create_predictor(tmp_path / "resumed"))
    actual = score_recording(videos[:1], create_predictor(tmp_path / "resumed"))
    assert starts == [0, 7.75]
    assert actual.gaps == expected.gaps
    np.testing.assert_array_equal(stack_scores(actual), stack_scores(expected))


def test_entries_are_keyed_by_content_and_encoder(videos, tmp_path):
    path = shutil.copy(videos[1], tmp_path / "video.mp4")
    scores = stack_scores(score_recording([path], create_predictor(tmp_path)))
    other_scores = stack_scores(score_recording([path], create_predictor(tmp_path, seed=1)))
    assert not np.allclose(scores, other_scores)
    shutil.copy(videos[0], path)
    assert score_recording([path], create_predictor(tmp_path)).seconds == pytest.approx(14)


@pytest.mark.parametrize("count", [1, 2047, 2048, 4096, 4100])
def test_blockwise_scores_equal_one_pass(count, tmp_path):
    def smooth(features):
        return np.convolve(features[:, 0], np.ones(7))[3:-3, None]

    features = np.random.default_rng(0).random((count, 1))
    samples = (Sample(tmp_path, i, i + 1, features=row) for i, row in enumerate(features))
    segment = score_sequence(samples, SequencePredictor(FrameSampler, smooth, ["a"], 1, 3, 1, {}))
    np.testing.assert_allclose(segment.probabilities, smooth(features))
    assert len(segment.edges) == count + 1
