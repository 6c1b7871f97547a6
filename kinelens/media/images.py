"""Reading image files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from kinelens.media.frame import Pixels

MAX_PIXELS = 120_000_000
# Pillow supports more formats, but decodes some of them by running external programs.
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF")


class UnreadableImage(Exception):
    """The message is the cause, without the file's name."""


def read_grayscale(path: Path, size: int) -> Pixels:
    """Return the upright image in grayscale, resized to (size, size)."""
    with _open_image(path) as image:
        image.draft("L", (4 * size, 4 * size))  # A large JPEG file is decoded at a reduced scale.
        return resize_square(_convert_to_grayscale(ImageOps.exif_transpose(image)), size)


def read_rgb(path: Path) -> Image.Image:
    """Return the upright image in RGB."""
    with _open_image(path) as image:
        upright_image = ImageOps.exif_transpose(image)
        return (
            Image.fromarray(_convert_to_grayscale(upright_image))
            if _has_high_bit_depth(upright_image)
            else upright_image
        ).convert("RGB")


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    size_error = UnreadableImage(f"larger than the limit of {MAX_PIXELS // 10**6} million pixels")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise size_error
            yield image
    except FileNotFoundError:
        raise UnreadableImage("no such file") from None
    except Image.DecompressionBombError:
        raise size_error from None
    except UnidentifiedImageError:
        cause = "not an image in a known format" if path.stat().st_size else "the file is empty"
        raise UnreadableImage(cause) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableImage(f"damaged ({error})") from None


def resize_square(image: Pixels, size: int) -> Pixels:
    return np.asarray(Image.fromarray(image).resize((size, size), Image.Resampling.BICUBIC))


def apply_jpeg_compression(image: Pixels, quality: int) -> Pixels:
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def get_jpeg_luma_table(quality: int) -> list[int]:
    """Return the encoder's 64 quantization steps, in row-major order."""
    Image.new("L", (8, 8)).save(file := io.BytesIO(), "JPEG", quality=quality)
    return list(Image.open(file).quantization[0])  # type: ignore[attr-defined]


def _has_high_bit_depth(image: Image.Image) -> bool:
    return image.mode[0] in "IF"


def _convert_to_grayscale(image: Image.Image) -> Pixels:
    if not _has_high_bit_depth(image):
        return np.asarray(image.convert("L"))
    # Pillow would clip the values at 255, and the file does not declare how many bits are used.
    values = np.asarray(image, np.float32).clip(min=0)
    return (values * (255 / max(float(values.max()), 1e-6))).round().astype(np.uint8)
