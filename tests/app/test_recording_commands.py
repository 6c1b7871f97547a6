import pytest

from kinelens.reports.page import Page
from kinelens.runs.checkpoint import Checkpoint
from kinelens.runs.metadata import KINELENS_VERSION
from tests.shift_footage import encode_frames, generate_shift
from tests.support import raise_disk_full, read_json, run_cli, run_cli_expecting_error


@pytest.mark.parametrize("command", [["timeline"], ["count", "--cycle", "left,right"]])
def test_a_full_disk_leaves_no_output_and_the_retry_records_its_inputs(
    tmp_path, trained_run, capsys, command
):
    checkpoint_path = trained_run / "checkpoints/best.ckpt"
    video = encode_frames(tmp_path / "20270107_080000", generate_shift()[0][:64])
    (tmp_path / "truth.csv").write_text(f"path,label,a0,a1\n{video.name},left,2,4\n")
    args = (
        *(*command, video, "--ckpt_path", checkpoint_path, "--output", "out", "--device", "cpu"),
        *("--start", "0:02", "--end", 5, "--truth", "truth.csv"),
        *("--column_map", "{a0: start, a1: end}"),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Page, "list_video_sources", raise_disk_full)  # Called near the page's end.
        assert "The disk is full" in run_cli_expecting_error(capsys, *args)
    assert not list(tmp_path.rglob("*.html")) + list(tmp_path.rglob("*.json"))

    assert run_cli(*args) == 0
    summary = read_json("out/summary.json")
    assert summary["kinelens_version"] == KINELENS_VERSION
    assert summary["model_digest"] == Checkpoint.read(checkpoint_path).digest
    assert (summary["inputs"]["start"], summary["inputs"]["truth"]) == (2, "../truth.csv")
    assert (summary["seconds"], summary["truth"]["labelled_seconds"]) == (3, 2)
    (file,) = summary["files"]
    assert (file["path"], file["start_time"]) == (f"../{video.name}", "2027-01-07T08:00:00")
