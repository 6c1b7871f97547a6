"""Classifying image files with a starter in ONNX Runtime, without a Trainer or a DataModule."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinelens.data.samples import Item
from kinelens.data.sources.discovery import find_clips, find_unlabelled_faces
from kinelens.data.sources.ferplus import FerPlus
from kinelens.data.splits.selection import list_items
from kinelens.data.stores.images import CropStore, FaceStore, ImageStore
from kinelens.data.validation import DatasetValidator
from kinelens.errors import InputError
from kinelens.findings import Findings
from kinelens.inference.face_presence import detect_face_presence, requires_face
from kinelens.inference.image_model import ImageModel
from kinelens.media.files import IMAGES


class ImagePredictions(NamedTuple):
    """`probabilities` (items, classes) are NaN for an image that the model rejects."""

    items: list[Item]
    probabilities: NDArray[np.float32]


def predict_image_files(
    model: ImageModel, root: Path, skip_unreadable: bool = False
) -> ImagePredictions:
    """Classify an image, a directory of images or a sheet of them, as the DataModules read it."""
    if not root.expanduser().exists():
        raise InputError(f"--data.root {root}: no such file or directory")
    root, size = root.expanduser().resolve(), model.metadata.data.preprocessing.size
    assert size
    store: ImageStore
    if model.metadata.task == "expression":
        ferplus = FerPlus.find(root)
        noun, store, clips = "face", FaceStore(size, ferplus), find_unlabelled_faces(root, ferplus)
    else:
        noun, store = "crop", CropStore(size)
        clips = find_clips(root, labelled=False, media_type=IMAGES)
    findings = Findings()
    validator = DatasetValidator(root=root, noun=noun, findings=findings, fingerprints={})
    clips, errors = store.inspect(clips)
    validator.check_rows(clips)
    validator.report_unreadable(errors, skip_unreadable)
    findings.announce()
    if not clips:
        raise InputError(f"{root}: the 'predict' split has no readable {noun}.")
    images = store.stack_images(clips).reshape(len(clips), size, size, -1)
    probabilities = model.predict(images)[:, : len(model.metadata.class_names)]
    if requires_face(model.metadata):
        probabilities[~detect_face_presence(np.moveaxis(images, -1, 1))] = np.nan
    return ImagePredictions(list_items(clips, root), probabilities)
