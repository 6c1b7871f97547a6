"""Published data sets and exports keep their own paths and splits."""

import json
from pathlib import Path

import pytest

from kinelens.data.sources.box_annotations import read_annotated_images
from kinelens.data.sources.discovery import find_clips
from kinelens.errors import InputError
from kinelens.formats.ferplus import get_face_keys, read_face_list
from kinelens.media.files import IMAGES

BOX_ROW = "0 0.5 0.5 0.25 0.5\n"


def write_files(*empty_files, contents=None):
    for name, text in (dict.fromkeys(empty_files, "") | (contents or {})).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def write_yolo_images(*images, label_text=BOX_ROW):
    labels = [image.replace("images/", "labels/").replace(".jpg", ".txt") for image in images]
    write_files(*images, contents=dict.fromkeys(labels, label_text))


def write_coco(file, image_name, bbox=(1, 2, 3, 4), size=(0, 0), **extra):
    content = {
        "images": [{"id": 1, "file_name": image_name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "reading"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": bbox}],
    }
    write_files(contents={file: json.dumps(content | extra)})


def read_splits(root):
    images = read_annotated_images(Path(root).resolve())
    assert all(image.path.is_file() and image.boxes for image in images)
    return {image.path.stem: (image.split, image.group) for image in images}


def test_cvat_subsets_are_the_split():
    subsets = {"Train": "a", "Validation": "b", "Test": "c"}
    for subset, stem in subsets.items():
        write_yolo_images(f"obj_{subset}_data/{stem}.jpg")
        write_files(contents={f"{subset}.txt": f"data/obj_{subset}_data/{stem}.jpg"})
    lines = ["classes = 1", "names = data/obj.names", *(f"{s} = data/{s}.txt" for s in subsets)]
    write_files(contents={"obj.data": "\n".join(lines), "obj.names": "reading"})
    assert read_splits(".") == {"a": ("train", ""), "b": ("val", ""), "c": ("test", "")}
    write_files(contents={"obj.data": "\n".join(lines[:3])})
    assert read_splits(".") == {"a": ("", "")}


@pytest.mark.parametrize(
    ("file", "root_line", "prefix"),
    [
        ("data/room.yaml", "path: ../datasets/room", ""),
        ("room.yaml", "path: room", ""),
        ("datasets/room/data.yaml", "", "../"),
        ("datasets/room/data.yaml", "path: /content/elsewhere", ""),
    ],
)
def test_yolo_yaml_paths_are_the_split(file, root_line, prefix):
    directories = {"a": "train2027/hall", "b": "val2027", "c": "unlisted"}
    write_yolo_images(*(f"datasets/room/images/{d}/{stem}.jpg" for stem, d in directories.items()))
    subsets = f"train: {prefix}images/train2027\nval: [{prefix}images/val2027]\ntest: missing"
    write_files(contents={file: f"{root_line}\n{subsets}\nnames: [reading]"})
    assert read_splits(file) == {"a": ("train", "hall"), "b": ("val", "")}


@pytest.mark.parametrize("root", [".", "annotations/instances_train2017.json"])
def test_coco_file_names_are_the_split(root):
    for subset, stem in (("train2017", "a"), ("val2017", "b")):
        write_files(f"{subset}/{stem}.jpg")
        write_coco(f"annotations/instances_{subset}.json", f"{stem}.jpg")
    assert read_splits(root) == {"a": ("train", ""), "b": ("val", "")}


def test_polygon_is_read_as_its_bounding_box_and_invalid_rows_can_be_skipped(tmp_path):
    write_yolo_images("images/a.jpg", label_text="0 .25 .5 .75 .5 .5 1\n0 .5 .5 -.002 .04")
    write_files(contents={"classes.txt": "reading"})
    with pytest.raises(InputError, match=r"a\.txt, row 2"):
        read_annotated_images(tmp_path)
    (image,) = read_annotated_images(tmp_path, problems := [])
    assert image.scale_boxes(200, 100) == [[50, 50, 150, 100]]
    assert len(problems) == 1


def test_yolo_without_class_names_asks_for_them(tmp_path):
    write_yolo_images("images/train/a.jpg")
    with pytest.raises(InputError, match=r"no class names.*classes\.txt"):
        read_annotated_images(tmp_path)


def test_boxes_on_an_exif_rotated_photo_are_not_rescaled():
    options = {"bbox": (10, 20, 30, 40), "size": (400, 300)}
    write_coco("export.json", "a.jpg", info={"contributor": "Label Studio"}, **options)
    (image,) = read_annotated_images(Path("export.json"))
    assert image.scale_boxes(300, 400) == [[10, 20, 40, 60]]
    assert image.scale_boxes(200, 150) == [[5, 10, 20, 30]]
    write_coco("export.json", "a.jpg", **options)
    with pytest.raises(InputError, match="EXIF"):
        read_annotated_images(Path("export.json"))[0].scale_boxes(300, 400)


@pytest.mark.parametrize("root", [".", "basic", "basic/EmoLabel/list_patition_label.txt"])
def test_rafdb_is_read_as_published(root):
    faces = [f"basic/Image/aligned/{stem}_aligned.jpg" for stem in ("train_00001", "test_0001")]
    text = "train_00001.jpg 4\ntest_0001.jpg 7\n"
    write_files(*faces, contents={"basic/EmoLabel/list_patition_label.txt": text})
    assert [(c.path, c.label, c.split) for c in find_clips(Path(root), media_type=IMAGES)] == [
        (Path(faces[0]).resolve(), "happiness", "train"),
        (Path(faces[1]).resolve(), "neutral", "test"),
    ]


@pytest.mark.parametrize("root", [".", "k400_train_list_videos.txt"])
def test_mmaction2_lists_find_their_video_directories(root):
    lists = {f"k400_{split}_list_videos.txt": "a.mp4 0" for split in ("train", "val")}
    write_files("videos_train/a.mp4", "videos_val/a.mp4", contents=lists)
    assert [(clip.path.parent.name, clip.split) for clip in find_clips(Path(root))] == [
        ("videos_train", "train"),
        ("videos_val", "val"),
    ]


@pytest.mark.parametrize("layout", ["videos_{split}/{label}", "{label}/{split}"])
def test_split_directories_are_not_classes(layout, tmp_path):
    expected = {(label, split) for label in "xy" for split in ("train", "val")}
    write_files(*(f"{layout.format(label=label, split=split)}/a.mp4" for label, split in expected))
    assert {(clip.label, clip.split) for clip in find_clips(tmp_path)} == expected


@pytest.mark.parametrize("line", ["a.mp4 3 10 20", "a.mp4 writing 10 20", "a.mp4 writing train"])
def test_extra_columns_of_a_clip_list_are_refused(line):
    write_files(contents={"clips.txt": line})
    with pytest.raises(InputError, match="not 'path label'"):
        find_clips(Path("clips.txt"))


@pytest.mark.parametrize(
    ("line", "face"),
    [
        ("happy/amy 1.jpg 3 0.5", "test/happy/amy 1.jpg"),
        ("amy 1,happy", "test/happy/amy 1.jpg"),
        ("test_0001 3 1", "aligned/test_0001_aligned.jpg"),
        ("1_fer0032220.jpg\t1", "FER2013Test/fer0032220.png"),
    ],
)
def test_extra_columns_of_a_subset_list_are_ignored(line, face):
    write_files(contents={"subset.txt": line})
    (key,) = read_face_list(Path("subset.txt"))
    assert key in get_face_keys(Path(face))
