"""Label maps, label conflicts, classes in fine-tuning, and flips that preserve labels."""

import shutil

import pytest
import torch
import yaml

from datamodules.classroom import ClassroomDataModule
from datamodules.expression import ExpressionDataModule
from kinelens.data.synthetic.faces import write_demo_faces
from kinelens.data.transforms.mirroring import find_directional_classes
from kinelens.errors import InputError
from kinelens.formats.ferplus import EXPRESSIONS
from tests.data.helpers import create_source_run, set_up_clips
from tests.faces import write_ferplus
from tests.support import ROOT, remux_video


def get_finding_lines(data, kind):
    return [line for finding in data.findings if finding.kind == kind for line in finding.lines]


def test_label_map_and_column_map_rename_ids_and_headers(clips_copy):
    ids = {"left": "0", "right": "01", "up": "Going Up"}
    rows = [f"{path},{ids[path.parent.name]}" for path in sorted(clips_copy.glob("*/*"))]
    (clips_copy / "sheet.csv").write_text("\n".join(["take,code", *rows]))
    data = set_up_clips(
        clips_copy / "sheet.csv",
        column_map={"take": "path", "code": "label"},
        label_map={0: "sideways", "1": "sideways", "going_up": "up", 7: "down"},
    )
    assert data.classes == ["sideways", "up"]
    assert sorted(item.label for item in data.items("val")) == ["sideways", "sideways", "up"]
    assert get_finding_lines(data, "label_map") == ["7"]


def test_label_map_merges_the_votes_of_ferplus(tmp_path):
    label_map = {"neutral": "calm", "happiness": "calm", "contempt": "uncertain"}
    data = ExpressionDataModule(write_ferplus(tmp_path / "ferplus"), label_map=label_map)
    data.setup("fit")
    assert data.classes == ["calm", *EXPRESSIONS[2:7]]
    (batch,) = data.train_dataloader()
    assert batch.targets[batch.ids == 0][0].tolist() == [1, 0, 0, 0, 0, 0]


def test_kaggle_expression_names_match_ferplus_classes(tmp_path):
    write_demo_faces(tmp_path / "faces", person_count=1)
    (tmp_path / "faces/happiness").rename(tmp_path / "faces/Happy")
    (tmp_path / "data").mkdir()
    (tmp_path / "faces").rename(tmp_path / "data/test")
    data = ExpressionDataModule(tmp_path / "data", class_names=list(EXPRESSIONS))
    data.setup("test")
    assert data.items("test")[0].label == "happiness"


@pytest.mark.parametrize("duplicate", ["row", "row_with_times", "copy", "remux"])
def test_one_clip_under_two_labels_is_an_error(duplicate, clips_copy):
    original = clips_copy / "up/v_g03_c1.mp4"
    rows = [f"{path},{path.parent.name},," for path in sorted(clips_copy.glob("*/*"))]
    shutil.copy(original, clips_copy / "copy.mp4")
    remux_video(original, clips_copy / "remux.mkv")
    extra_row = {
        "row": f"{original},left,,",
        "row_with_times": f"{original},left,0,1",
        "copy": "copy.mp4,left,,",
        "remux": "remux.mkv,left,,",
    }[duplicate]
    (clips_copy / "s.csv").write_text("\n".join(["path,label,start,end", *rows, extra_row]))
    with pytest.raises(InputError, match=r"(?s)different labels.*row 23") as error:
        set_up_clips(clips_copy / "s.csv")
    assert "row 19" in str(error.value)


def test_fine_tuning_keeps_a_class_whose_directory_is_empty(clips, clips_copy):
    parent_run = create_source_run(set_up_clips(clips), is_parent=True)
    shutil.rmtree(clips_copy / "right")
    data = set_up_clips(clips_copy, source_run=parent_run)
    assert (data.classes, get_finding_lines(data, "dropped_class")) == (["left", "up"], ["right"])
    (clips_copy / "Right").mkdir()
    (clips_copy / "down").mkdir()
    data = set_up_clips(clips_copy, source_run=parent_run)
    assert data.classes == ["left", "right", "up"]
    assert get_finding_lines(data, "kept_class") == ["right"]
    assert get_finding_lines(data, "empty_directory") == [str(clips_copy / "down")]


def test_no_shipped_config_enables_flips():
    def find_flips(node):
        if not isinstance(node, dict):
            return []
        return [node.get("flip"), *(flip for child in node.values() for flip in find_flips(child))]

    for path in (ROOT / "configs").rglob("*.yaml"):
        assert not any(find_flips(yaml.safe_load(path.read_bytes()))), path


@pytest.mark.parametrize("data_class", [ExpressionDataModule, ClassroomDataModule])
def test_images_are_flipped_by_default_only_for_known_invariant_classes(data_class, tmp_path):
    write_demo_faces(tmp_path / "faces", person_count=4)

    def load_inputs(label_map, flip):
        is_face_data = data_class is ExpressionDataModule
        options = {"augmentation": {"flip": flip}} if is_face_data else {"flip": flip}
        data = data_class(tmp_path / "faces", size=16, label_map=label_map, **options)
        data.setup("fit")
        return next(iter(data.train_dataloader())).inputs

    custom_classes = {"happiness": "facing_window", "sadness": "facing_door"}
    assert torch.equal(load_inputs(custom_classes, None), load_inputs(custom_classes, 0))
    assert torch.equal(load_inputs(None, None), load_inputs(None, 0.5))
    assert not torch.equal(load_inputs(None, None), load_inputs(None, 0))


def test_an_explicit_flip_warns_about_directional_classes(clips):
    data = set_up_clips(clips, augmentation={"flip": 0.5})
    assert get_finding_lines(data, "flip") == ["left", "right"]
    directional_names = ["TurnLeft", "向左转", "anticlockwise", "spin_CCW", "顺时针"]
    assert find_directional_classes([*directional_names, "upright", "bright"]) == directional_names
