"""Loading faces and student crops into memory."""

import hashlib
from abc import abstractmethod
from pathlib import Path

import numpy as np
from PIL import Image

from kinelens.console import create_progress_bar
from kinelens.data.sources.ferplus import FerPlus
from kinelens.data.stores.base import SampleStore
from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.formats.ferplus import IMAGE_SIZE
from kinelens.media.files import compute_fingerprint
from kinelens.media.frame import Pixels
from kinelens.media.images import UnreadableImage, read_grayscale, read_rgb, resize_square


class ImageStore(SampleStore):
    """Holds a `size` × `size` image for each clip, keyed by its path and start."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self._images: dict[tuple[Path, float], Pixels] = {}

    def inspect(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        readable_clips, errors = [], []
        with create_progress_bar("Reading images", len(clips), "image") as bar:
            for clip in clips:
                try:
                    if (clip.path, clip.start) not in self._images:
                        if clip.end:
                            raise InputError(
                                f"{clip}: an image has no start or end. Is this a sheet of videos?"
                            )
                        self._read_image(clip.path)
                    readable_clips.append(clip)
                except UnreadableImage as cause:
                    errors.append(f"{clip}: {cause}")
                bar.update()
        return readable_clips, errors

    def stack_images(self, clips: list[Clip]) -> Pixels:
        return np.array([self._images[clip.path, clip.start] for clip in clips], np.uint8)

    @abstractmethod
    def _read_image(self, path: Path) -> None:
        """Store the image at `path` and its fingerprint."""


class FaceStore(ImageStore):
    """Grayscale faces, from image files or from the pixel column of `ferplus`."""

    def __init__(self, size: int, ferplus: FerPlus | None) -> None:
        super().__init__(size)
        self._ferplus = ferplus

    def _read_image(self, path: Path) -> None:
        self._images[path, 0] = face = self._read_face(path, self.size)
        # Hashed at a fixed size, so that the fingerprint does not depend on --data.size.
        face = face if self.size == IMAGE_SIZE else self._read_face(path, IMAGE_SIZE)
        self.fingerprints[path] = hashlib.sha256(face.tobytes()).hexdigest()[:16]

    def _read_face(self, path: Path, size: int) -> Pixels:
        if not (self._ferplus and self._ferplus.pixel_file):
            return read_grayscale(path, size)
        face = self._ferplus.sheet_pixels.get(path, "the votes file has no row for it")
        if isinstance(face, str):
            raise UnreadableImage(face)
        return resize_square(face, size)


class CropStore(ImageStore):
    """RGB crops. Crop `i` of an annotated image is the clip from `i` to `i + 1` of that file."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.annotation_errors: list[str] = []

    def add_crops(self, path: Path, crops: Pixels) -> None:
        self._images.update({(path, index): crop for index, crop in enumerate(crops)})
        self.fingerprints[path] = compute_fingerprint(path)

    def add_crop(self, clip: Clip, crop: Pixels) -> None:
        self._images[clip.path, clip.start] = crop

    def inspect(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        readable_clips, errors = super().inspect(clips)
        return readable_clips, self.annotation_errors + errors

    def _read_image(self, path: Path) -> None:
        crop = read_rgb(path).resize((self.size, self.size), Image.Resampling.BILINEAR)
        self.add_crops(path, np.asarray(crop)[None])
