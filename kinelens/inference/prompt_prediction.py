"""Classifying clips and images from descriptions, for `predict --prompts`."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinelens.console import create_progress_bar
from kinelens.data.cache import get_default_cache_dir
from kinelens.data.sources.discovery import find_clips
from kinelens.data.stores.clips import ClipStore
from kinelens.data.validation import DatasetValidator
from kinelens.errors import InputError
from kinelens.findings import Findings
from kinelens.formats.clips import Clip
from kinelens.inference.prompts import PromptClassifier
from kinelens.inference.siglip import SiglipEncoder
from kinelens.media.files import IMAGES, VIDEOS, MediaType
from kinelens.media.frame import Pixels
from kinelens.media.images import UnreadableImage, read_rgb
from kinelens.media.region import Region
from kinelens.runs.prompt_file import read_prompts

_MEDIA = MediaType("video or image", VIDEOS.suffixes + IMAGES.suffixes)
_MAX_FRAME_COUNT = 64


@dataclass(frozen=True)
class PromptOptions:
    """`frames` are evenly spaced in each clip. The others are as for `load_prompt_predictor`."""

    frames: int = 4
    region: str | None = None
    device: str | None = None
    model: str | Path | None = None
    skip_unreadable: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.frames <= _MAX_FRAME_COUNT:
            raise InputError(
                f"--data.frames is {self.frames}; it must be from 1 to {_MAX_FRAME_COUNT}."
            )


class PromptPredictions(NamedTuple):
    clips: list[Clip]
    probabilities: NDArray[np.float32]
    class_names: list[str]


def predict_with_prompts(prompts: Path, root: Path, options: PromptOptions) -> PromptPredictions:
    """Classify a video or an image, a directory of them, or a sheet."""
    descriptions, region = read_prompts(prompts), Region.parse(options.region)
    if not root.exists():
        raise InputError(f"--data.root {root}: no such file or directory")
    clips = find_clips(root, labelled=False, media_type=_MEDIA if root.is_dir() else VIDEOS)
    classifier = PromptClassifier(descriptions, SiglipEncoder(options.model, options.device))
    size = classifier.encoder.size
    store = ClipStore(
        get_default_cache_dir(),
        evaluation_shape=(options.frames, size),
        region=region,
        infer_frame_size=True,
    )
    readable_clips, errors = [], []
    # Every file is read before the first is encoded, so that an error costs no inference time.
    for clip in clips:
        if IMAGES.includes(clip.path):
            try:
                _read_image(clip.path, size, region)
                readable_clips.append(clip)
            except UnreadableImage as cause:
                errors.append(f"{clip}: {cause}")
    videos, header_errors = store.inspect([c for c in clips if not IMAGES.includes(c.path)])
    videos, decoding_errors = store.load(videos)
    findings = Findings()
    validator = DatasetValidator(root=root, noun="input", findings=findings, fingerprints={})
    validator.check_rows(videos)
    validator.report_unreadable(errors + header_errors + decoding_errors, options.skip_unreadable)
    findings.announce()
    if not (clips := readable_clips + videos):
        raise InputError(f"{root} has no readable video or image.")
    rows = []
    with create_progress_bar("Classifying", len(clips), "input") as progress_bar:
        for clip in clips:
            if IMAGES.includes(clip.path):
                frames = _read_image(clip.path, size, region)[None]
            else:
                frames = np.load(store.list_cached_clips(clip, 0)[0].entry_path)
            rows.append(classifier.score_frames(frames))
            progress_bar.update()
    return PromptPredictions(clips, np.stack(rows), classifier.class_names)


def _read_image(path: Path, size: int, region: Region | None) -> Pixels:
    image = read_rgb(path)
    try:
        fractions = region.to_fractions(*image.size) if region else (0, 0, 1, 1)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    box = tuple(np.multiply(fractions, image.size * 2).tolist())
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, box))
