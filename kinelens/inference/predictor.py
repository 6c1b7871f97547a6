"""Loading a checkpoint as a `Predictor`."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kinelens.analysis.recording.predictor import AnyPredictor, Predictor
from kinelens.errors import InputError
from kinelens.inference import hardware
from kinelens.inference.clip_calibration import ClipCalibration
from kinelens.inference.network_loading import load_network, read_trusted_class_paths
from kinelens.inference.sequence_predictor import create_sequence_predictor
from kinelens.inference.window_scorer import WindowScorer
from kinelens.media.region import Region
from kinelens.networks.segmentation import TemporalSegmenter
from kinelens.runs.checkpoint import Checkpoint

logger = logging.getLogger(__name__)


def load_predictor(
    ckpt_path: Path | str,
    region: str | None = None,
    configs: Sequence[Path | str] = (),
    device: str | None = None,
    keep_unfamiliar: bool = False,
) -> AnyPredictor:
    """Load a clip model or a temporal model, offline.

    Args:
        ckpt_path: A checkpoint that `fit` wrote.
        region: x,y,width,height, instead of the region that the model was trained on.
        configs: YAML files whose network classes are trusted.
        device: cpu, cuda or cuda:N. The default is a GPU if one is usable.
        keep_unfamiliar: Also label footage that is unlike the training data.
    """
    checkpoint = Checkpoint.read(Path(ckpt_path))
    preprocessing = checkpoint.metadata.data.preprocessing
    clip_seconds = checkpoint.metadata.data.clip_seconds
    if not (
        (preprocessing.frames or preprocessing.sample_rate) and preprocessing.size and clip_seconds
    ):
        raise InputError(f"{ckpt_path} is not a model of video clips.")
    trusted_class_paths = read_trusted_class_paths(configs)
    torch_device, dtype = hardware.select_device(device)
    network = load_network(checkpoint, trusted_class_paths).to(torch_device).eval()
    crop_region = Region.parse(region) or Region.parse(
        preprocessing.region, preprocessing.region_frame_size
    )
    if keep_unfamiliar:  # The digest keys stored results, and is their provenance.
        checkpoint = replace(checkpoint, digest=f"{checkpoint.digest}+keep_unfamiliar")
    if isinstance(network, TemporalSegmenter):
        if keep_unfamiliar:
            network.novelty_thresholds.fill_(math.inf)
        return create_sequence_predictor(checkpoint, network, crop_region, region is None)
    assert preprocessing.frames
    calibration, step_limits = None, {}
    if checkpoint.calibration:
        calibration = ClipCalibration(**checkpoint.calibration)
        step_limits = calibration.get_step_limits(checkpoint.class_names)
        if keep_unfamiliar:
            calibration.min_familiarity.zero_()
            calibration.max_distance.fill_(math.inf)
    else:
        logger.warning(
            f"{ckpt_path} has no calibration, so it also labels footage unlike its training data. "
            "It is from Kinelens 0.2.0, or was saved between validations."
        )
    return Predictor(
        WindowScorer(network, calibration, checkpoint.digest, torch_device, dtype),
        checkpoint.class_names,
        preprocessing.frames,
        preprocessing.size,
        clip_seconds,
        crop_region,
        checkpoint.demo,
        checkpoint.digest,
        is_training_region=region is None,
        step_limits=step_limits,
    )
