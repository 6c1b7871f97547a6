"""Convert a checkpoint into a starter: python -m scripts.pack_starter best.ckpt NAME.ckpt"""

import argparse
import copy
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from kinelens.formats.table import read_table
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml
from kinelens.runs.metadata import CheckpointMetadata

_EXPRESSION_MODULE = "lightning_modules.expression.ExpressionModule"
_DISTILLATION_ARGS = ("teacher_ckpt_path", "teacher_weight", "mixup")
_FACE_DATA_ARGS = {"batch_size": 32, "min_faces_per_epoch": 640}
_CROP_DATA_ARGS = {"batch_size": 32, "min_crops_per_epoch": 320, "num_workers": 0}
_CROP_SPLIT_ARGS = {"split_by": "group", "test_groups": None}
_FROZEN_CROP_PARAMETERS = ["*.conv_dw.*", "*.stem_*", "*.stages_0.*", "*.stages_1.*"]
# Training over-represents every class but looking up. Chosen on SCBehavior's left-out rooms.
_BEHAVIOUR_LOGIT_OFFSETS = {"reading": -0.9, "writing": -0.9, "turning": -0.4, "raising_hand": -1.1}
_BEHAVIOUR_LOGIT_OFFSETS |= {"standing": -1.0, "discussing": -1.0}


def pack_starter(source: Path, target: Path, predictions: Path | None = None) -> None:
    """Keep the weights, and a recipe that suits fine-tuning on a few hundred images.

    `predictions`, from `benchmarks.classroom_rooms`, become a behaviour model's `room_confusions`.
    """
    checkpoint = Checkpoint.read(source)
    metadata = copy.deepcopy(checkpoint.metadata)
    config = metadata.config
    model_args, data_args = config["model"]["init_args"], config["data"]["init_args"]
    config["trainer"] |= {"max_epochs": 15, "max_steps": -1, "check_val_every_n_epoch": 3}
    model_args["pretrained"] = None
    if metadata.task != "detection":
        model_args["class_weighting"] = "balanced"
    if metadata.task == "detection":
        model_args["optimizer"]["init_args"]["lr"] = 5e-4
        data_args |= {"batch_size": 8, "min_crops_per_epoch": 160, "num_workers": None}
    elif metadata.task == "behaviour":
        # One validation, so that no epoch is selected on the few held-out labels.
        config["trainer"] |= {"max_epochs": 8, "check_val_every_n_epoch": 8}
        config["trainer"].pop("enable_progress_bar", None)
        model_args |= {"frozen_parameters": _FROZEN_CROP_PARAMETERS, "backbone_rate": 0.2}
        box_args = read_yaml(CONFIG_DIRECTORY / "classroom.yaml")["data"]["init_args"]
        data_args |= box_args | _CROP_DATA_ARGS | _CROP_SPLIT_ARGS
        offsets = [_BEHAVIOUR_LOGIT_OFFSETS.get(name, 0.0) for name in metadata.class_names]
        checkpoint.weights["network.classifier.2.bias"].add_(torch.tensor(offsets))
        if predictions:
            metadata = replace(metadata, room_confusions=count_confusions(predictions))
    else:
        model_args["optimizer"]["init_args"]["lr"] = 1e-3
        data_args |= _FACE_DATA_ARGS
        config["model"]["class_path"] = _EXPRESSION_MODULE  # Fine-tuning has no teacher.
        for name in _DISTILLATION_ARGS:
            model_args.pop(name, None)
    write_starter(target, checkpoint.weights, checkpoint.epoch, metadata)


def count_confusions(predictions: Path) -> dict[str, dict[str, dict[str, int]]]:
    columns = ("room", "label", "prediction")
    rooms: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in read_table(predictions, dict.fromkeys(columns, ()), columns):
        # One room has nearly all discussing, so without it the error is that of a missing class.
        if row["label"] != "discussing":
            rooms[row["room"]][row["label"]][row["prediction"]] += 1
    return {
        room: {label: dict(counts) for label, counts in labels.items()}
        for room, labels in rooms.items()
    }


def write_starter(
    target: Path, weights: Mapping[str, torch.Tensor], epoch: int, metadata: CheckpointMetadata
) -> None:
    """Store floating-point weights as float16, which halves the file size."""
    half_weights = {name: t.half() if t.is_floating_point() else t for name, t in weights.items()}
    stored_metadata = replace(metadata, recipe=f"starter_{target.stem}", starter=True).to_dict()
    with target.open("xb") as file:
        torch.save({"state_dict": half_weights, "epoch": epoch, "kinelens": stored_metadata}, file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--predictions", type=Path)
    pack_starter(**vars(parser.parse_args()))
