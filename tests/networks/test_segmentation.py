import pytest
import torch
from torch.nn import functional as F

from kinelens.networks.calibration import NoveltyDetector, fit_temperature
from kinelens.networks.frame_encoder import compute_motion_features, reverse_motion
from kinelens.networks.segmentation import TemporalSegmenter


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_temperature_recovers_the_scale_of_overconfident_logits():
    logits = 2 * torch.randn(4000, 5)
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)
    assert fit_temperature(logits, logits.argmax(dim=1)) == 0.5


def test_novelty_is_high_off_the_training_subspace():
    scales = torch.tensor([5.0, 5, 0.01, 0.01])
    detector = NoveltyDetector(4)
    detector.fit(torch.randn(500, 4) * scales)
    familiar, novel = detector(torch.tensor([[5.0, 0, 0, 0], [0, 0, 5, 0]]))
    assert familiar < 1 < 4 < novel


def test_motion_features_have_a_direction_that_reverse_motion_inverts():
    texture = F.interpolate(torch.randn(1, 1, 8, 8), 32, mode="bicubic")
    shifted = texture.roll(1, dims=-1)
    forward = compute_motion_features(texture, shifted, 2).movedim(1, -1)
    backward = compute_motion_features(shifted, texture, 2).movedim(1, -1)
    assert forward[..., 0].min() > 3 * forward[..., 7].max() / 2  # Rightward, leftward.
    torch.testing.assert_close(reverse_motion(forward.flatten(1)), backward.flatten(1))


def test_scores_depend_only_on_frames_within_the_context():
    network = TemporalSegmenter(3, "test_resnet", grid=1, motion_grid=1, layers=3, mean_radius=9)
    features, context_size = torch.randn(1, 100, len(network.feature_mean)), network.context_size
    network.novelty_thresholds.zero_()
    window = features[:, 50 - context_size : 51 + context_size]
    expected = network.eval().score_features(features)[0, 50]
    torch.testing.assert_close(network.score_features(window)[0, context_size], expected)
    assert not network.train().encoder.backbone.training
