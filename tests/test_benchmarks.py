import subprocess
import sys

import pytest

from benchmarks.results import Check, Result, Skipped, format_markdown
from tests.support import ROOT, read_json


@pytest.mark.parametrize(
    ("peer_cost", "target", "difference", "expected_cells"),
    [
        (6, 3, 0, "| 3× | 3× | met |"),
        (5, 3, 0, "| 2.5× | 3× | missed |"),
        (6, None, 0, "| 3× |  |  |"),
        (60, 3, 0.2, "| 30× | 3× | check failed |"),
        (60, 3, float("nan"), "| 30× | 3× | check failed |"),
    ],
)
def test_target_is_met_only_if_the_check_passes(peer_cost, target, difference, expected_cells):
    check = Check(True, "equal") & Check.from_difference("scores", difference, 0.1)
    table = format_markdown(
        [
            Result("task", "case", "s", 2, "peer", peer_cost, target, check),
            Skipped("task", "reason"),
        ]
    )
    assert expected_cells in table
    assert table.endswith("Skipped task: reason.")


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks need Linux")
def test_command_runs_rows_and_reports_skipped_rows(tmp_path):
    args = ["lesson", "start_up", "--quick", "--data", tmp_path, "--json", tmp_path / "speed.json"]
    command = [sys.executable, "-m", "benchmarks", *args]
    output = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, encoding="utf-8")
    assert "Skipped `lesson`" in output.stdout
    results = read_json(tmp_path / "speed.json")["results"]
    skipped, measured = results[:2], results[2:]
    assert [result["verdict"] for result in skipped] == ["skipped"] * 2
    assert [result["check"]["passed"] for result in measured] == [True] * 4
