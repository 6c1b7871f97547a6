"""Image anonymization that needs no face detector, and so holds for faces of any size.

Only two things are kept of an image: a grid of mean colors, too coarse for a face that fills the
frame, and long straight edges, which show walls, windows and desks but not facial features.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

_COLOR_CELL_COUNT = 5  # Along the shorter dimension.
_EDGE_IMAGE_SIZE = 640  # The longer dimension. The next three are in pixels at this size.
_MIN_LINE_LENGTH = 20
_MAX_LINE_DEVIATION = 0.8
_MIN_GRADIENT = 2.5
_ORIENTATION_BIN_COUNT = 10


def anonymize_image(image: Image.Image) -> Image.Image:
    """Return a line drawing of the scene on a background of its mean colors."""
    width, height = (round(size * _COLOR_CELL_COUNT / min(image.size)) for size in image.size)
    cells = image.convert("RGB").resize((width, height), Image.Resampling.BOX)
    cells = cells.point(lambda level: 90 + 0.65 * level)  # Brightened, for contrast with the lines.
    drawing = cells.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC)
    scale = _EDGE_IMAGE_SIZE / max(image.size)
    width, height = (max(round(size * scale), 1) for size in image.size)
    grayscale = image.convert("F").resize((width, height), Image.Resampling.BILINEAR)
    draw = ImageDraw.Draw(drawing)
    for endpoints in _detect_line_segments(np.asarray(grayscale)):
        draw.line((endpoints * 2 / scale).ravel().tolist(), "#3c4248", max(round(2 / scale), 1))
    return drawing.reduce(2)  # Drawn at twice the size, for antialiasing.


def _detect_line_segments(grayscale: np.ndarray) -> Iterator[np.ndarray]:
    """Yield endpoints (2, xy), fitted to connected regions of similar gradient orientation."""
    from scipy import ndimage  # Deferred: the import would delay the app's first page.

    dy, dx = (ndimage.gaussian_filter(grayscale, 0.8, order=order) for order in ((1, 0), (0, 1)))
    magnitudes = np.hypot(dx, dy)
    is_edge = magnitudes > np.maximum(0.75 * ndimage.maximum_filter(magnitudes, 3), _MIN_GRADIENT)
    rows, columns = np.nonzero(is_edge)
    edge_points = np.column_stack([columns, rows]) + 0.5
    orientations = np.arctan2(dy[is_edge], dx[is_edge]) / (2 * np.pi) * _ORIENTATION_BIN_COUNT
    # Bins overlap by half, so that a line on the boundary of one is within another.
    for bin_start in np.arange(0, _ORIENTATION_BIN_COUNT, 0.5):
        indices = np.flatnonzero((orientations - bin_start) % _ORIENTATION_BIN_COUNT < 1)
        mask, coordinates = np.zeros_like(is_edge), (rows[indices], columns[indices])
        mask[coordinates] = True
        labels = ndimage.label(mask, np.ones((3, 3)))[0][coordinates]
        for label in np.flatnonzero(np.bincount(labels) >= _MIN_LINE_LENGTH):
            points = edge_points[indices[labels == label]]
            center = points.mean(axis=0)
            variances, axes = np.linalg.eigh(np.cov(points.T))
            projections = (points - center) @ axes[:, 1]
            if np.ptp(projections) >= _MIN_LINE_LENGTH and variances[0] <= _MAX_LINE_DEVIATION**2:
                yield center + np.outer([projections.min(), projections.max()], axes[:, 1])
