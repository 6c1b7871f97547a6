"""Augmentation of a batch of clips. All frames of a clip get the same random parameters.

Parameters are sampled on the CPU. Pixels stay on their device, which is never synchronized.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from kinelens.errors import InputError

_LUMA = torch.tensor([0.299, 0.587, 0.114]).view(1, 3)


@dataclass
class Augmentation:
    """The augmentation of training clips. The defaults are the identity.

    Args:
        min_area: The minimum fraction of the frame's area that a random crop keeps.
        min_duration: The minimum fraction of a clip's duration that a temporal crop keeps.
        flip: The probability of a horizontal flip. Keep it 0 if direction distinguishes classes.
        colour: The strength of brightness, contrast and saturation jitter, from 0 to 1.
        grey: The probability of conversion to grayscale.
        dark: The probability of low brightness with sensor noise.
        dust: The probability of non-uniform haze.
        erase: The probability of erasing a rectangle of up to a quarter of the frame.
        mixup: The probability of blending with another clip, targets included.
        splice: The probability of switching to another clip, as at an action boundary.
    """

    min_area: float = 1.0
    min_duration: float = 1.0
    flip: float = 0.0
    colour: float = 0.0
    grey: float = 0.0
    dark: float = 0.0
    dust: float = 0.0
    erase: float = 0.0
    mixup: float = 0.0
    splice: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= 1 or (name.startswith("min_") and value == 0):
                raise InputError(f"data.augmentation.{name} is {value}; it must be within 0 to 1.")


def augment_clips(
    clips: Tensor, size: int, settings: Augmentation, generator: torch.Generator
) -> Tensor:
    """Return augmented clips (B, 3, T, size, size) of `clips` (B, 3, T, H, W) in 0..1."""
    rng = _PerClipRng(len(clips), generator)
    clips = _crop_and_flip(clips, size, settings, rng)
    if settings.colour or settings.grey:
        clips = _jitter_color(clips, settings, rng)
    if settings.dust:
        _add_haze(clips, settings.dust, rng)
    if settings.dark:
        _darken_clips(clips, settings.dark, rng)
    if settings.erase:
        axis = torch.linspace(0, 1, size)
        rows = (axis.view(-1, 1) - rng.sample_uniform(0, 1)).abs() < rng.sample_uniform(0.1, 0.25)
        columns = (axis - rng.sample_uniform(0, 1)).abs() < rng.sample_uniform(0.1, 0.25)
        rows &= rng.sample_mask(settings.erase).bool()
        clips.masked_fill_(_copy_to(clips, rows) & _copy_to(clips, columns), 0.5)
    return clips.clamp_(0, 1)


def mix_clips(
    clips: Tensor, targets: Tensor, settings: Augmentation, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Mix each clip with the previous one in the batch, and the targets in the same proportion."""
    if not (settings.mixup or settings.splice):
        return clips, targets
    rng = _PerClipRng(len(clips), generator)
    time = torch.linspace(0, 1, clips.shape[2]).view(-1, 1, 1)
    splice_weights = (time > rng.sample_uniform(0, 1)) * rng.sample_mask(settings.splice)
    mixup_weights = rng.sample_uniform(0, 0.5) * rng.sample_mask(settings.mixup)
    weights = _copy_to(clips, splice_weights.maximum(mixup_weights))  # (B, 1, T, 1, 1)
    target_weights = weights.flatten(1).mean(dim=1, keepdim=True)
    return clips.lerp(clips.roll(1, 0), weights), targets.lerp(targets.roll(1, 0), target_weights)


@dataclass
class _PerClipRng:
    """Samples one value per clip, shaped (B, 1, 1, 1, 1) to broadcast over a batch."""

    clip_count: int
    generator: torch.Generator

    def sample_uniform(self, low: float, high: float) -> Tensor:
        values = torch.rand(self.clip_count, 1, 1, 1, 1, generator=self.generator)
        return values * (high - low) + low

    def sample_mask(self, probability: float) -> Tensor:
        return (self.sample_uniform(0, 1) < probability).float()

    def sample_indices(self, probability: float) -> Tensor:
        return self.sample_mask(probability).flatten().nonzero().flatten()


def _copy_to(clips: Tensor, parameters: Tensor) -> Tensor:
    return parameters.to(clips.device, non_blocking=True)


def _crop_and_flip(clips: Tensor, size: int, settings: Augmentation, rng: _PerClipRng) -> Tensor:
    scale = rng.sample_uniform(settings.min_area, 1).sqrt()
    max_log_aspect = math.log(4 / 3) / 2 if settings.min_area < 1 else 0.0
    aspect = rng.sample_uniform(-max_log_aspect, max_log_aspect).exp()
    width, height = (scale * aspect).clamp(max=1), (scale / aspect).clamp(max=1)
    flip_sign = 1 - 2 * rng.sample_mask(settings.flip)
    transform = torch.zeros(len(clips), 2, 3)
    transform[:, 0, 0] = (width * flip_sign).flatten()
    transform[:, 1, 1] = height.flatten()
    transform[:, 0, 2] = ((1 - width) * rng.sample_uniform(-1, 1)).flatten()
    transform[:, 1, 2] = ((1 - height) * rng.sample_uniform(-1, 1)).flatten()
    planes = clips.flatten(1, 2)  # (B, 3T, H, W)
    grid = F.affine_grid(
        _copy_to(clips, transform), [len(clips), 1, size, size], align_corners=False
    )
    cropped_planes = F.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return cropped_planes.unflatten(1, (3, -1))


def _jitter_color(clips: Tensor, settings: Augmentation, rng: _PerClipRng) -> Tensor:
    """Apply saturation, contrast and brightness as one colour matrix and offset per clip."""
    low, high = 1 - settings.colour, 1 + settings.colour
    saturation = rng.sample_uniform(low, high) * (1 - rng.sample_mask(settings.grey))
    contrast, brightness = (rng.sample_uniform(low, high).view(-1, 1, 1) for _ in range(2))
    pixels = clips.flatten(2)  # (B, 3, THW)
    offset_weights = _copy_to(clips, _LUMA * (1 - contrast) * brightness)  # (B, 1, 3)
    offset = offset_weights @ pixels.mean(dim=2, keepdim=True)
    matrix = _LUMA.lerp(torch.eye(3), saturation.view(-1, 1, 1)) * contrast * brightness
    return (_copy_to(clips, matrix) @ pixels).add_(offset).view(clips.shape)


def _add_haze(clips: Tensor, probability: float, rng: _PerClipRng) -> None:
    noise = torch.rand(len(clips), 1, 2, 4, 4, generator=rng.generator)
    density, indices = noise * rng.sample_uniform(0.3, 0.8), rng.sample_indices(probability)
    color = _copy_to(clips, rng.sample_uniform(0.3, 0.8)[indices])
    if len(indices):
        haze = F.interpolate(_copy_to(clips, density[indices]), clips.shape[2:], mode="trilinear")
        indices = _copy_to(clips, indices)
        clips.index_copy_(0, indices, clips.index_select(0, indices).lerp_(color, haze))


def _darken_clips(clips: Tensor, probability: float, rng: _PerClipRng) -> None:
    noise_std, gain = rng.sample_uniform(0.0, 0.02), rng.sample_uniform(0.25, 0.7)
    indices = rng.sample_indices(probability)
    noise = torch.randn(len(indices), 1, *clips.shape[2:], generator=rng.generator)
    noise, gain = _copy_to(clips, noise * noise_std[indices]), _copy_to(clips, gain[indices])
    indices = _copy_to(clips, indices)
    clips.index_copy_(0, indices, clips.index_select(0, indices).mul_(gain).add_(noise))
