"""COCO and YOLO boxes as training data, and the detector's targets."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from datamodules.classroom import ClassroomDataModule
from kinelens.detection.boxes import as_boxes, match_boxes
from kinelens.errors import InputError
from tests.classroom import COLORS, SEATS, SIZE, ColorFinder, draw_classroom, fill_seats

LABELS = ["lookup", "turning"]
BEHAVIOURS_BY_SEAT = fill_seats() | dict.fromkeys(SEATS[:3], "turning")


def write_rooms(root, extra_height=0):
    """Three rooms, as COCO and as YOLO. The last student of each has no box."""
    coco = {"images": [], "annotations": []}
    coco["categories"] = [{"id": index + 5, "name": name} for index, name in enumerate(LABELS)]
    for room_index in range(3):
        name = f"教室 {room_index}/1.png"
        for directory in ("images", "labels"):
            (root / directory / name).parent.mkdir(parents=True)
        Image.fromarray(draw_classroom(BEHAVIOURS_BY_SEAT, room_index)).save(root / "images" / name)
        coco["images"].append({"id": room_index, "file_name": name.replace("/", "\\")})
        lines = []
        for (x, y), behaviour in list(BEHAVIOURS_BY_SEAT.items())[:-1]:
            label = int(behaviour == "turning")
            left, top, width, height = box = (
                x - 15,
                y - 12 - extra_height * label,
                30,
                32 + extra_height * label,
            )
            coco["annotations"].append(
                {"image_id": room_index, "category_id": label + 5, "bbox": box}
            )
            normalized_box = np.divide(
                (left + width / 2, top + height / 2, width, height), SIZE * 2
            )
            lines.append(" ".join(map(str, (label, *normalized_box))))
        (root / "labels" / name).with_suffix(".txt").write_text("\n".join(lines))
    (root / "boxes.json").write_text(json.dumps(coco))
    (root / "classes.txt").write_text("\n".join(LABELS))
    return root


def load_datamodule(root, stage="fit", **options):
    datamodule = ClassroomDataModule(
        root,
        size=16,
        batch_size=99,
        finder=ColorFinder(),
        renamed={"lookup": "looking_up"},
        augment=False,
        **options,
    )
    datamodule.setup(stage)
    return datamodule


def test_coco_and_yolo_give_the_same_crops_for_any_box_shape(tmp_path):
    coco = load_datamodule(write_rooms(tmp_path / "a") / "boxes.json")
    yolo = load_datamodule(write_rooms(tmp_path / "b", extra_height=20))
    assert coco.classes == yolo.classes == ["empty", "looking_up", "turning"]
    coco_batch, yolo_batch = (
        next(iter(datamodule.val_dataloader())) for datamodule in (coco, yolo)
    )
    assert torch.equal(coco_batch.inputs[:7], yolo_batch.inputs[:7])
    # Seven students have a box. The eighth is neither a behaviour nor background.
    assert coco_batch.targets.sum(dim=0).tolist() == [4, 4, 3]
    for crop, item in zip(coco_batch.inputs, coco.items("val"), strict=True):
        center_color = (crop[:, 7, 8] * 255).round().tolist()
        assert (tuple(center_color) == COLORS.get(item.label)) == (item.label != "empty")
        assert item.label != "empty" or max(center_color) < 200


def test_each_room_is_in_one_split_and_test_groups_selects_rooms(tmp_path):
    datamodule = load_datamodule(write_rooms(tmp_path), test_groups=["教室 1"])
    rooms = [
        {item.path.split("/")[1] for item in datamodule.items(split)} for split in ("train", "val")
    ]
    assert sorted(map(sorted, rooms)) == [["教室 0"], ["教室 2"]]
    assert not datamodule.clip_level_split
    with pytest.raises(InputError, match="'hall' is none of"):
        load_datamodule(tmp_path, test_groups=["hall"])


@pytest.mark.parametrize(
    ("file", "image_directory"),
    [
        ("annotations/instances_default.json", "images/default"),
        ("annotations/boxes.json", "images"),
        ("export/_annotations.coco.json", "export"),
    ],
)
def test_coco_is_found_in_the_layouts_of_annotation_tools(file, image_directory, tmp_path):
    reference, root = write_rooms(tmp_path / "reference"), tmp_path / "exported"
    shutil.copytree(reference / "images", root / image_directory)
    (root / file).parent.mkdir(exist_ok=True)
    shutil.copy(reference / "boxes.json", root / file)
    assert (
        load_datamodule(root).get_labels_by_split()
        == load_datamodule(reference / "boxes.json").get_labels_by_split()
    )


def test_images_without_a_group_are_marked_as_a_clip_level_split(tmp_path):
    for directory in ("images", "labels"):
        for file in list((write_rooms(tmp_path / directory) / directory).glob("*/*")):
            file.rename(tmp_path / f"{file.parent.name}{file.suffix}")
        shutil.move(tmp_path / directory / "classes.txt", tmp_path / "classes.txt")
        shutil.rmtree(tmp_path / directory)
    assert load_datamodule(tmp_path).clip_level_split


def test_missing_yolo_labels_are_reported(tmp_path):
    shutil.rmtree(write_rooms(tmp_path) / "labels")
    with pytest.raises(InputError, match=r"All 3 image.s. have no labels"):
        load_datamodule(tmp_path)


def test_invalid_boxes_are_reported_with_file_and_row(tmp_path):
    write_rooms(tmp_path)
    (tmp_path / "labels/教室 1/1.txt").write_text("0 .5 .5 .1 .1\n7 .5 .5 .1 .1\n0 50 50 10 10")
    with pytest.raises(InputError, match=r"(?s)教室 1/1.txt, row 2.*row 3"):
        load_datamodule(tmp_path)
    coco = json.loads((tmp_path / "boxes.json").read_text())
    coco["annotations"][4]["bbox"] = [1, 2, 0, 4]
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    with pytest.raises(InputError, match=r"boxes\.json, annotation 5"):
        load_datamodule(tmp_path / "boxes.json")


def test_skip_unreadable_skips_invalid_rows_and_subsets_are_the_split(tmp_path):
    write_rooms(tmp_path)
    with (tmp_path / "labels/教室 1/1.txt").open("a") as file:
        file.write("\n1 0.5 0.5 -0.002 0.04")
    splits = ("test", "train", "val")
    lines = [f"{split}: images/教室 {index}" for index, split in enumerate(splits)]
    (tmp_path / "data.yaml").write_text("\n".join([*lines, f"names: {LABELS}"]), "utf-8")
    datamodule = load_datamodule(tmp_path, skip_unreadable=True)
    assert {item.path for item in datamodule.items("train")} == {"images/教室 1/1.png"}
    assert {item.path for item in datamodule.items("val")} == {"images/教室 2/1.png"}


def test_boxes_are_matched_one_to_one():
    true_boxes = as_boxes([[0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10]])
    assert match_boxes(true_boxes, as_boxes([[2, 0, 12, 10], [57, 0, 67, 10]])) == {1: 0}
