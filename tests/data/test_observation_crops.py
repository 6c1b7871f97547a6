from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from datamodules.classroom import ClassroomDataModule
from kinelens.data.observation_crops import compute_observation_id
from kinelens.errors import InputError
from kinelens.formats.table import write_table
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.source_run import SourceRun
from tests.classroom import COLORS, SEATS, ColorFinder, draw_classroom, write_lesson_video
from tests.support import run_cli

BEHAVIOURS = ("looking_up", "turning", "standing")
HEADER = "path,time,seat,x,y,w,h,behaviour,head_x,head_y,head_w,head_h,prediction".split(",")
FRAME_COUNT = 6


def get_behaviour(frame_index, seat_index):
    return BEHAVIOURS[(frame_index + seat_index) % 3]


def draw_frame(frame_index):
    return draw_classroom({seat: get_behaviour(frame_index, i) for i, seat in enumerate(SEATS)})


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.mp4"
    return write_lesson_video(path, map(draw_frame, range(FRAME_COUNT)))


@pytest.fixture
def rows(video):
    """The model predicted looking_up throughout, and every row is corrected."""
    return [
        dict(zip(HEADER, (*row, x - 6, y - 6, 12, 12, "looking_up"), strict=True))
        for frame in range(FRAME_COUNT)
        for seat, (x, y) in enumerate(SEATS)
        for row in [
            (video, 2 * frame + 1, seat, x - 15, y - 12, 30, 32, get_behaviour(frame, seat))
        ]
    ]


def write_sheet(rows, name="observations.csv"):
    write_table(Path(name), list(rows[0]), [row.values() for row in rows])
    return Path(name)


def load_sheet(rows, **options):
    datamodule = ClassroomDataModule(write_sheet(rows), size=16, augment=False, **options)
    datamodule.source_run = SourceRun(Checkpoint.read("starter:behaviour").metadata, is_parent=True)
    datamodule.setup("fit")
    return datamodule


def assert_crops_show_their_labels(datamodule, expected_count):
    batches = [*datamodule.val_dataloader(), *datamodule.train_dataloader()]
    assert sum(len(datamodule.items(split)) for split in ("train", "val")) == expected_count
    for batch in batches:
        colors = [COLORS[datamodule.classes[index]] for index in batch.targets.argmax(dim=1)]
        assert np.abs(batch.inputs[:, :, 7, 8].numpy() * 255 - colors).max() < 70


def test_each_row_is_cropped_from_its_own_frame(rows):
    datamodule = load_sheet(rows[::-1])
    assert_crops_show_their_labels(datamodule, len(rows))
    assert datamodule.classes == Checkpoint.read("starter:behaviour").class_names


def test_a_sheet_without_head_boxes_or_predictions_uses_the_finder(rows):
    rows = [{name: row[name] for name in HEADER[:8]} for row in rows]
    assert_crops_show_their_labels(load_sheet(rows, finder=ColorFinder()), len(rows))


def test_rows_may_name_still_images(rows):
    for frame_index in range(FRAME_COUNT):
        Image.fromarray(draw_frame(frame_index)).save(f"{frame_index}.png")
    rows = [row | {"path": f"{row['time'] // 2}.png", "time": 0} for row in rows]
    assert_crops_show_their_labels(load_sheet(rows), len(rows))


def test_frames_without_a_correction_are_not_trained_on(rows, caplog):
    rows[:8] = [row | {"behaviour": "Looking up"} for row in rows[:8]]
    assert_crops_show_their_labels(load_sheet(rows), len(rows) - 8)
    assert "8 in frames with no correction" in caplog.text
    with pytest.raises(InputError, match=r"0 checked rows.*48 in frames with no correction"):
        load_sheet([row | {"behaviour": row["prediction"]} for row in rows])


def test_a_spot_check_uses_its_labelled_rows(rows, caplog):
    rows = [row | {"prediction": "", "check": i, "draw": "a"} for i, row in enumerate(rows, 1)]
    rows[0]["behaviour"], rows[1]["behaviour"], rows[3]["behaviour"] = "", "看不清", "抬头"
    assert_crops_show_their_labels(load_sheet(rows), len(rows) - 2)
    assert "1 not labelled, 1 labelled unclear" in caplog.text


def test_head_down_is_a_partial_label(rows):
    datamodule = load_sheet([row | {"behaviour": "低头"} for row in rows])
    targets = next(iter(datamodule.val_dataloader())).targets
    expected = [name in {"reading", "writing"} for name in datamodule.classes]
    assert (targets.numpy() == expected).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"behaviour": "lookin_up"}, "row 6: 'lookin_up'"),
        ({"path": "moved.mp4"}, "row 6: .*moved.mp4: no such file"),
        ({"time": 90}, "row 6: .* no intact frame at 90 s"),
        ({"x": 900}, "row 6: the box is outside the 384×216 frame"),
    ],
)
def test_an_invalid_row_is_named(rows, cells, message):
    rows[4] |= cells
    with pytest.raises(InputError, match=message):
        load_sheet(rows)


def test_fit_adapts_the_starter_and_reports_the_source_accuracy(rows, capsys):
    run_fit = partial(run_cli, "fit", "--trainer.max_steps", 2, "--data.batch_size", 4)
    starter, sheet = Checkpoint.read("starter:behaviour"), write_sheet(rows)
    assert run_fit("--init_from", "starter:behaviour", "--data.root", sheet, "--run_dir", "a") == 0
    assert "before fine-tuning" in "".join(capsys.readouterr())
    adapted = Checkpoint.read("a/checkpoints/best.ckpt")
    assert adapted.class_names == starter.class_names
    assert 0 <= adapted.metadata.metrics["val/source_accuracy"] <= 1
    assert not adapted.metadata.room_confusions
    (spans,) = adapted.metadata.data.trained_on.values()
    observation_ids = {compute_observation_id(r["time"], (r["x"], r["y"], 0, 0)) for r in rows}
    assert {start for start, _ in spans} < observation_ids

    model_args = "--ckpt_path", adapted.path
    assert run_cli("validate", *model_args) == 0
    assert run_cli("test", *model_args, "--data.root", write_sheet(rows[::-1], "copy.csv")) == 2
    assert "is trained on these crops" in capsys.readouterr().err
