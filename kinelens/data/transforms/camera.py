"""Photometric augmentations that simulate other cameras and rooms."""

import random

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from kinelens.media.images import apply_jpeg_compression

_LEVELS = np.linspace(0, 1, 256)


def jitter_color(image: Image.Image, rng: random.Random) -> Image.Image:
    """Randomize channel order, saturation, gamma, gain, black level and white balance."""
    if rng.random() < 0.2:
        image = Image.merge("RGB", rng.sample(image.split(), 3))
    image = ImageEnhance.Color(image).enhance(max(rng.uniform(-0.2, 1.6), 0))
    gamma, gain, haze = 2 ** rng.uniform(-0.8, 0.8), rng.uniform(0.6, 1.25), rng.random()
    shadow_lift = rng.uniform(0, 0.45) * (rng.random() < 0.3)  # Simulates lighter hair.
    curves = []
    for channel_weight in (1.0, 0.8, 0.6):
        curve = _LEVELS + shadow_lift * channel_weight * (1 - _LEVELS / 0.4).clip(min=0)
        curves.append(curve**gamma * gain * rng.uniform(0.88, 1.12) + 0.2 * haze**3)
    return image.point((np.concatenate(curves).clip(0, 1) * 255).astype(int).tolist())


def degrade_image(image: Image.Image, face_size: float, rng: random.Random) -> Image.Image:
    """Downscale faces of `face_size` to as few as 7 pixels, then add noise and JPEG artifacts."""
    if rng.random() < 0.4:
        return image
    scale = min((7 / face_size) ** rng.random(), 1)
    size = max(round(image.width * scale), 8), max(round(image.height * scale), 8)
    downscaled_image = image.resize(
        size, rng.choice([Image.Resampling.BOX, Image.Resampling.BICUBIC])
    )
    if rng.random() < 0.3:
        downscaled_image = downscaled_image.filter(
            rng.choice([ImageFilter.SMOOTH, ImageFilter.SHARPEN])
        )
    pixels = np.asarray(downscaled_image)
    if rng.random() < 0.3:
        noise = np.random.default_rng(rng.getrandbits(32)).integers(-12, 13, (*size[::-1], 1))
        pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    compressed_image = Image.fromarray(apply_jpeg_compression(pixels, rng.randint(25, 90)))
    return compressed_image.resize(image.size, Image.Resampling.BILINEAR)


def generate_distractors(size: int, rng: random.Random) -> Image.Image:
    """Return a background of random shapes, often in hair and skin colours, as hard negatives."""
    image = Image.new("RGB", (size, size), _sample_color(rng))
    draw = ImageDraw.Draw(image)
    for width in sorted((size * 0.02 ** rng.random() for _ in range(90)), reverse=True):
        x, y = rng.uniform(-width / 2, size), rng.uniform(-width / 2, size)
        box = (x, y, x + width, y + width * rng.uniform(0.4, 1.8))
        shape = rng.choice(["ellipse", "ellipse", "rectangle", "line"])
        getattr(draw, shape)(box, _sample_color(rng))
    return image.filter(ImageFilter.BoxBlur(rng.uniform(0, 1.5)))


def _sample_color(rng: random.Random) -> tuple[int, ...]:
    brightness = rng.uniform(0, 255)
    tints = [(1, 1, 1), (0.2, 0.17, 0.15), (1, 0.78, 0.65), [rng.random() for _ in "RGB"]]
    return tuple(round(brightness * tint) for tint in rng.choice(tints))
