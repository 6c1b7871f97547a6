import pytest
import yaml

from benchmarks.gpu.checks import CheckFailed, compare_probabilities
from benchmarks.gpu.peer import build_loader
from benchmarks.gpu.speed import write_config
from datamodules.teacher_action import TeacherActionDataModule
from kinelens.formats.table import write_table


def test_probabilities_that_differ_from_the_cpus_fail_the_check(tmp_path):
    for name, probability in {"cpu": 0.5, "close": 0.505, "far": 0.52, "nan": "nan"}.items():
        write_table(tmp_path / f"{name}.csv", ("path", "p_a"), [("face.png", probability)])
    assert "within 0.005" in compare_probabilities(tmp_path / "close.csv", tmp_path / "cpu.csv")
    for name in ("far", "nan"):
        with pytest.raises(CheckFailed):
            compare_probabilities(tmp_path / f"{name}.csv", tmp_path / "cpu.csv")


def test_the_peer_trains_on_the_same_batch_shapes(clips, tmp_path):
    config_path = write_config(tmp_path / "speed", "tsdcfn", clips, tiny=False)
    data_args = yaml.safe_load(config_path.read_text())["data"]["init_args"]
    data_args["min_clips_per_epoch"] = 40
    samples = [(path, 0) for path in sorted(clips.glob("*/*"))]
    peer_loader = build_loader(samples, data_args, is_training=True)
    del data_args["augmentation"]
    datamodule = TeacherActionDataModule(**data_args | {"root": clips})
    datamodule.setup("fit")
    peer_shapes, expected_shapes = (
        sorted(batch[0].shape for batch in loader)
        for loader in (peer_loader, datamodule.train_dataloader())
    )
    assert peer_shapes == expected_shapes
    assert len(set(peer_shapes)) == 6
