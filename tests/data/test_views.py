"""`data.test_views`."""

import numpy as np
import pytest
import torch

from kinelens.data.views import Views
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.media.clips import ClipRequest
from kinelens.runs.checkpoint import Checkpoint
from lightning_modules.clips import ClipModule
from tests.data.helpers import create_clip_data, set_up_clips
from tests.support import ROOT, read_csv_rows, read_json, run_cli

CLIP = Clip(ROOT / "video.mp4", "up", start=2, end=10)


def test_windows_of_a_whole_clip_interleave_their_frames():
    windows = Views(3).list_windows(CLIP, 4, None)
    times = sorted(time for w in windows for time in ClipRequest(*w.span, 4, 1).list_sample_times())
    assert np.diff(times) == pytest.approx([4 / 7] * 11)
    assert (windows[0].start, windows[-1].end) == pytest.approx((2, 10))


def test_short_windows_span_the_clip():
    assert [w.span for w in Views(3).list_windows(CLIP, 4, 2)] == [(2, 4), (5, 7), (8, 10)]


@pytest.mark.parametrize("test_views", [0, 101, (2, 2), (0, 1), (1, 3, 5), 1.5, "4x3"])
def test_invalid_views_are_refused(test_views, clips):
    with pytest.raises(InputError, match=r"data\.test_views is"):
        create_clip_data(clips, test_views=test_views)


def test_views_are_crops_of_larger_frames_and_leave_validation_alone(clips):
    data = set_up_clips(clips, "test", size=14, test_views=(1, 5))
    (batch,), (whole,) = data.test_dataloader(), set_up_clips(clips, "test").test_dataloader()
    assert batch.inputs.shape == (3, 5, 3, 4, 14, 14)
    assert torch.equal(batch.inputs[:, 0], whole.inputs[..., 1:15, 1:15])
    assert torch.equal(batch.inputs[:, 2], whole.inputs[..., :14, 2:])
    data.setup("validate")
    assert next(iter(data.val_dataloader())).inputs.shape == (3, 3, 4, 14, 14)


@pytest.mark.parametrize("window_seconds", [None, 0.5])
def test_each_item_has_its_own_windows_and_target(clips, window_seconds):
    options = {"window_seconds": window_seconds, "test_views": (2, 3)}
    (batch,) = set_up_clips(clips, "test", **options).test_dataloader()
    items = list(set_up_clips(clips, "test", batch_size=1, **options).test_dataloader())
    torch.testing.assert_close(list(batch), [torch.cat(c) for c in zip(*items, strict=True)])
    assert torch.equal(batch.targets, torch.eye(3))
    assert not torch.equal(batch.inputs[:, 0], batch.inputs[:, 3])


def test_predict_averages_the_probabilities_of_the_views(trained_run, clips):
    checkpoint_path = trained_run / "checkpoints/best.ckpt"
    flags = "--data.root", clips / "up", "--data.test_views=[2,3]", "--output=p.csv"
    assert run_cli("predict", "--ckpt_path", checkpoint_path, *flags) == 0
    module = ClipModule.load_from_checkpoint(checkpoint_path).eval()
    preprocessing = Checkpoint.read(checkpoint_path).metadata.data.preprocessing
    options = {"frames": preprocessing.frames, "size": preprocessing.size, "test_views": (2, 3)}
    (batch,) = set_up_clips(clips / "up", "predict", **options).predict_dataloader()
    expected = torch.stack([module.network(views).softmax(1).mean(0) for views in batch.inputs])
    rows = read_csv_rows("p.csv")
    actual = torch.tensor([[float(row[f"p_{n}"]) for n in module.class_names] for row in rows])
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_a_score_with_other_views_is_not_the_runs_score(trained_run):
    flags = "--data.test_views=2", "--output=views"
    assert run_cli("test", "--ckpt_path", trained_run / "checkpoints/best.ckpt", *flags) == 0
    metrics = read_json("views/metrics.json")
    assert (metrics["n"], metrics["test_views"], metrics["as_trained"]) == (3, 2, False)


def test_explain_shows_one_view(trained_run, clips, tmp_path):
    flags = "--data.root", clips / "up", "--data.test_views=[2,3]", "--max_items=1", "--output=maps"
    assert run_cli("explain", "--ckpt_path", trained_run / "checkpoints/best.ckpt", *flags) == 0
    assert len(list(tmp_path.glob("maps/*.png"))) == 1
