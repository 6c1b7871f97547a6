"""Camera motion estimation by phase correlation: pans, zooms and switches between views."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy import fft
from PIL import Image

from kinelens.detection.boxes import Boxes

_WIDTH, _HEIGHT = 256, 144
# Correlation peaks: over 0.2 within one view of a classroom, under 0.08 between two views.
_MIN_PEAK, _STRONG_PEAK = 0.11, 0.2
_ZOOMS = 1.03 ** np.arange(-12, 13)
_MAX_REFERENCES = 8


@dataclass(frozen=True)
class Pose:
    """The transform from a view's first frame to the current one, in normalized coordinates."""

    view: int
    zoom: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)

    def transform_to_frame(self, boxes: Boxes) -> Boxes:
        return (boxes - 0.5) * self.zoom + 0.5 + self.shift * 2

    def transform_to_view(self, boxes: Boxes) -> Boxes:
        return (boxes - 0.5 - self.shift * 2) / self.zoom + 0.5

    def apply_motion(self, zoom: float, shift: np.ndarray) -> Pose:
        x, y = np.multiply(self.shift, zoom) + shift
        return replace(self, zoom=self.zoom * zoom, shift=(float(x), float(y)))


@dataclass
class _Reference:
    pose: Pose
    spectrum: np.ndarray
    zoom: float = 1.0
    frame_count: int = 1


class Camera:
    """Matches each frame to the reference frame of a view. An unmatched frame starts a new view."""

    def __init__(self) -> None:
        self._references: list[_Reference] = []  # Most recently matched first.
        self._view_count = 0

    @property
    def cached_views(self) -> set[int]:
        return {reference.pose.view for reference in self._references}

    def estimate_pose(self, image: Image.Image) -> Pose:
        thumbnail = image.reduce(max(image.width // (2 * _WIDTH), 1)).convert("F")
        thumbnail = thumbnail.resize((_WIDTH, _HEIGHT), Image.Resampling.BILINEAR)
        get_spectrum = cache(lambda zoom: _compute_phase_spectrum(thumbnail, zoom))

        def match_reference(reference: _Reference, zoom: float) -> tuple[float, float, np.ndarray]:
            peak, shift = _correlate_phases(reference.spectrum, get_spectrum(zoom))
            return peak, zoom, shift * zoom

        for index, reference in enumerate(self._references):
            peak, zoom, shift = match_reference(reference, reference.zoom)
            if peak < _STRONG_PEAK:
                zooms = _ZOOMS if index == 0 else _ZOOMS[9:16]
                matches = (match_reference(reference, zoom) for zoom in zooms)
                peak, zoom, shift = max(matches, key=lambda match: match[0])
            if peak >= _MIN_PEAK:
                pose = reference.pose.apply_motion(zoom, shift)
                reference.zoom = zoom
                reference.frame_count += 1
                if peak < _STRONG_PEAK:  # Each new reference frame adds drift, so update rarely.
                    reference.pose, reference.spectrum, reference.zoom = pose, get_spectrum(1), 1.0
                self._references.insert(0, self._references.pop(index))
                return pose
        if len(self._references) == _MAX_REFERENCES:
            # LFU, not LRU: a blue screen or a panning camera starts a new view at every frame.
            frame_counts = [reference.frame_count for reference in reversed(self._references)]
            del self._references[-1 - int(np.argmin(frame_counts))]
        self._view_count += 1
        pose = Pose(self._view_count)
        self._references.insert(0, _Reference(pose, get_spectrum(1)))
        return pose


def _compute_phase_spectrum(image: Image.Image, zoom: float) -> np.ndarray:
    """Return the unit-magnitude spectrum of `image` after inverting `zoom`."""
    matrix = (zoom, 0, (1 - zoom) * _WIDTH / 2, 0, zoom, (1 - zoom) * _HEIGHT / 2)
    image = Image.fromarray(np.asarray(image) - np.asarray(image).mean())
    image = image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    spectrum = fft.rfft2(np.asarray(image) * _get_filters()[0])
    return spectrum / (np.abs(spectrum) + 1e-6)


def _correlate_phases(reference: np.ndarray, current: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the correlation peak and the shift (x, y) as fractions of the frame size."""
    surface = fft.irfft2(current * reference.conj() * _get_filters()[1])
    row, column = np.unravel_index(surface.argmax(), surface.shape)
    return float(surface.max()), (np.array([column / _WIDTH, row / _HEIGHT]) + 0.5) % 1 - 0.5


@cache
def _get_filters() -> tuple[np.ndarray, np.ndarray]:
    """Return a window that attenuates borders and timestamp overlays, and a low-pass filter."""
    window = np.sqrt(np.outer(np.hanning(_HEIGHT), np.hanning(_WIDTH)))
    frequencies = np.hypot(fft.fftfreq(_HEIGHT)[:, None], fft.rfftfreq(_WIDTH))
    low_pass = np.exp(-((frequencies / 0.25) ** 2))
    return window.astype(np.float32), (low_pass / fft.irfft2(low_pass).max()).astype(np.float32)
