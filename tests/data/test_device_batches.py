"""Batches on another device. `meta` stands in for a GPU: reading one of its values raises."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from datamodules.expression import ExpressionDataModule
from datamodules.file_classification import FileClassificationDataModule
from kinelens.data.datasets.device import PixelBatches
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.transforms.faces import apply_jpeg, simulate_jpeg
from tests.data.helpers import set_up_clips

CLIP_AUGMENTATION = dict.fromkeys(
    ("min_area", "min_duration", "flip", "colour", "dark", "dust", "erase", "mixup", "splice"), 0.6
)


def set_up_faces(root, **options):
    write_demo_faces(root, 7)
    augmentation = {"blur": 0.5, "jpeg": 0.5, "mask": 0.5}
    data = ExpressionDataModule(root, augmentation=augmentation, labels="drawn", **options)
    data.setup("fit")
    return data


@pytest.fixture(params=["clips", "faces"])
def data(request, clips, tmp_path):
    if request.param == "faces":
        return set_up_faces(tmp_path / "faces", batch_size=16)
    return set_up_clips(clips, augmentation=CLIP_AUGMENTATION, length_scales=[1, 2])


class TransferRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.tensors = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        if func is torch.ops.aten._to_copy.default and args[0].is_cpu and result.is_meta:
            self.tensors.append(args[0])
        return result


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_pixels_travel_as_uint8_and_are_augmented_without_synchronizing(
    data, is_preloaded, monkeypatch
):
    expected = next(iter(data.train_dataloader()))
    monkeypatch.setattr(
        FileClassificationDataModule, "_get_batch_device", lambda _: torch.device("meta")
    )
    monkeypatch.setattr(PixelBatches, "fits_on_device", lambda _: is_preloaded)
    loader = data.train_dataloader()
    with TransferRecorder() as recorder:
        batch = next(iter(loader))
    for tensor, expected_tensor in zip(batch, expected, strict=True):
        assert tensor.is_meta
        assert (tensor.shape, tensor.dtype) == (expected_tensor.shape, expected_tensor.dtype)
    large_dtypes = [t.dtype for t in recorder.tensors if t.numel() >= batch.inputs.numel()]
    assert large_dtypes == ([] if is_preloaded else [torch.uint8])


def test_preloading_changes_no_batch(data, monkeypatch):
    expected = [list(data.train_dataloader()), list(data.val_dataloader())]
    monkeypatch.setattr(PixelBatches, "fits_on_device", lambda _: True)
    loaders = data.train_dataloader(), data.val_dataloader()
    monkeypatch.setattr("numpy.fromfile", None)
    torch.testing.assert_close([list(loader) for loader in loaders], expected, rtol=0, atol=0)


@pytest.mark.parametrize("size", [48, 44])
@pytest.mark.parametrize("quality", [15, 59])
def test_simulated_jpeg_matches_the_codec(size, quality):
    noise = torch.rand(4, 1, 12, 12, generator=torch.Generator().manual_seed(0))
    faces = (torch.nn.functional.interpolate(noise, size, mode="bilinear") * 255).round() / 255
    expected = apply_jpeg(faces, quality)
    error = (simulate_jpeg(faces, quality) - expected).abs().mean()
    assert error < 0.1 * (faces - expected).abs().mean()
