"""The face presence check, on generated images and on FERPlus."""

import io
import itertools
import tarfile

import numpy as np
from PIL import Image

from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.inference.face_presence import detect_face_presence


def compute_accepted_fraction(images):
    crops = np.stack(images).astype(np.uint8)[:, None]
    is_face = detect_face_presence(crops)
    assert np.array_equal(is_face, detect_face_presence(crops / 255))
    return is_face.mean()


def test_flat_images_noise_and_gradients_are_rejected():
    rng = np.random.default_rng(1)
    gradient = np.tile(np.linspace(0, 255, 48), (48, 1))
    images = [np.full((48, 48), level) for level in range(0, 256, 15)]
    images += [*rng.integers(0, 256, (20, 48, 48)), *rng.integers(120, 128, (20, 48, 48))]
    images += [np.rot90(gradient, turns) for turns in range(4)]
    assert compute_accepted_fraction(images) == 0


def test_demo_faces_are_accepted(tmp_path):
    write_demo_faces(tmp_path, 25)
    assert compute_accepted_fraction([Image.open(path) for path in tmp_path.glob("*/*.png")]) == 1


def test_ferplus_validation_faces_are_accepted(shared_data):
    with tarfile.open(shared_data / "ferplus.tar.gz") as archive:
        members = (item for item in archive if "Valid/fer" in item.name)
        images = [
            np.asarray(Image.open(io.BytesIO(archive.extractfile(member).read())).convert("L"))
            for member in itertools.islice(members, 1000)
        ]
    assert compute_accepted_fraction(images) >= 0.99
