"""`count_holes` on generated shifts, with a predictor that reads their motion."""

import multiprocessing
import ntpath
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import openpyxl
import pytest

from kinelens import InputError, RegisterOptions, count_holes, read_hole, read_register
from kinelens.formats.table import write_table
from kinelens.register import hole_counter
from tests.fakes import CYCLE
from tests.shift_footage import FRAME_RATE, create_motion_predictor, encode_frames, generate_shift
from tests.support import read_csv_rows, read_json

PREDICTOR = create_motion_predictor(digest="0123456789abcdef")
OPTIONS = RegisterOptions(cycle=CYCLE, rod_length=1.5, claimed_depth=6)


def write_sheet(rows, columns=()):
    write_table(Path("sheet.csv"), ("hole", "path", *columns), rows)


def update_register(predictor=PREDICTOR, rank=0, world_size=1, **options):
    options = replace(OPTIONS, **options)
    register = count_holes("sheet.csv", predictor, "out", options, rank=rank, world_size=world_size)
    return {record.hole: record for record in register.records}


def get_verdicts(records):
    return [record.verdict for record in records.values()]


def edit_first_rod(hole, **cells):
    path = Path("out", hole, "rods.csv")
    rows = [row | dict.fromkeys(cells.keys() - row.keys(), "") for row in read_csv_rows(path)]
    rows[0] |= cells
    write_table(path, list(rows[0]), [list(row.values()) for row in rows])


@pytest.fixture
def counted_files(monkeypatch):
    """The first file's name for each call of `count_rods`."""
    names, count_rods = [], hole_counter.count_rods

    def record_call(files, *args):
        names.append(files[0].name)
        return count_rods(files, *args)

    monkeypatch.setattr(hole_counter, "count_rods", record_call)
    return names


@pytest.mark.parametrize(("language", "expected"), [("en", "Short"), ("zh", "不足")])
def test_register_records_each_hole(shifts, language, expected):
    dated_video = shutil.copy(shifts[0], "20260314_083000.mp4")
    rows = [("=A<b>", dated_video, ""), ("B", "absent.mp4", ""), ("C", shifts[1], 9)]
    write_sheet(rows, ["claimed_depth"])
    records = update_register(language=language, reviewer="王五")
    assert get_verdicts(records) == ["supported", "error", "short"]
    first, failed, _ = read_csv_rows("out/holes.csv")
    expected_cells = {
        "hole": "'=A<b>",
        "start_time": "2026-03-14 08:30:00",
        "model_confirmed": "4",
        "depth_low": "6.0",
        "reviewer": "王五",
        "model_digest": PREDICTOR.digest,
    }
    assert expected_cells.items() <= first.items()
    assert failed["error"] == "No such file or directory: absent.mp4"
    assert read_json(Path("out", first["directory"], "summary.json"))["verdict"] == "supported"
    worksheet = openpyxl.load_workbook("out/holes.xlsx").active
    assert (worksheet["A4"].value, worksheet["A4"].data_type) == ("=A<b>", "s")
    assert expected in [cell.value for cell in worksheet[6]]
    page = Path("out/report.html").read_text("utf-8")
    assert ("No such file" in page) == (language == "en") and "absent.mp4" in page
    assert "=A&lt;b&gt;" in page and f"<b>{expected}</b>" in page and PREDICTOR.digest in page


def test_directory_names_are_safe_unique_and_stable():
    Path("out/videos").mkdir(parents=True)
    Path("out/videos/1.mp4").touch()
    names = ["a1", "A1", "../x", "a/b", "a:b", "CON", "nul.txt", "x.", "..", "孔" * 300]
    names += ["holes.csv", "History", "videos", "Thumbs.db"]
    write_sheet([(name, "absent.mp4") for name in names])
    directories = {name: record.directory for name, record in update_register().items()}
    assert directories["a1"] == "a1" and directories["videos"] != "videos"
    assert len({name.casefold() for name in directories.values()}) == len(names)
    for name in directories.values():
        assert PureWindowsPath(name).name == name and not ntpath.isreserved(name)
        assert Path("out", name, "hole.json").is_file()
    write_sheet([(name, "absent.mp4") for name in reversed(names)])
    assert {name: record.directory for name, record in update_register().items()} == directories


def test_review_updates_one_hole_and_loses_nothing(shifts, counted_files):
    write_sheet([("A", shifts[0]), ("B", shifts[1])])
    update_register()
    edit_first_rod("A", review="reject", note="the same rod twice")
    record = update_register(reviewer="Li")["A"]
    assert (record.model_confirmed, record.confirmed, record.verdict) == (4, 3, "short")
    assert counted_files == ["shift_a.mp4", "shift_b.mp4"]
    (edited_sheet,) = Path("out/history/A").glob("*/rods.csv")
    assert read_csv_rows(edited_sheet)[0]["note"] == "the same rod twice"
    (first_register,) = Path("out/history").glob("*/holes.csv")
    assert read_csv_rows(first_register)[0]["verdict"] == "supported"

    edit_first_rod("B", review="maybe")
    records = update_register(reviewer="Wang")
    assert "'maybe' is not accept or reject" in records["B"].error
    assert read_csv_rows("out/B/rods.csv")[0]["review"] == "maybe"
    edit_first_rod("B", review="通过")
    update_register(reviewer="Wang")

    records = update_register(replace(PREDICTOR, digest="new"), claimed_depth=4.5)
    assert [(r.confirmed, r.verdict, r.reviewer, r.model_digest) for r in records.values()] == [
        (3, "supported", "Li", "new"),
        (4, "supported", "Wang", "new"),
    ]


@pytest.mark.parametrize(("decision", "expected"), [("reject", (4, 0)), ("accept", (4, 1))])
def test_decision_on_an_earlier_models_error_does_not_fail_the_hole(shifts, decision, expected):
    write_sheet([("A", shifts[0])])
    update_register()
    # The earlier model found a rod in the idle time, or only the start of the first rod.
    first_rod = read_csv_rows("out/A/rods.csv")[0]
    start = float(first_rod["start"]) if decision == "accept" else float(first_rod["end"]) + 1
    edit_first_rod("A", start=start, end=start + 0.5, review=decision)
    record = update_register(replace(PREDICTOR, digest="new"))["A"]
    assert (record.error, record.confirmed, record.reviewed) == (None, *expected)
    assert read_hole("out", "A").record == record


def test_register_of_0_3_0_keeps_its_decisions(shifts):
    shutil.copytree(Path(__file__).parents[1] / "stored/register_0_3_0", "out")
    assert read_register("out").records[0].verdict == "short"
    write_sheet([("A", shutil.copy(shifts[0], "a.mp4"))])
    record = update_register(reviewer="Wang")["A"]
    assert (record.confirmed, record.rejected, record.reviewer) == (3, 1, "Li")
    assert read_hole("out", "A").record == record


def test_reviewed_column_names_another_sheet(shifts):
    write_sheet([("A", shifts[0])])
    update_register()
    edit_first_rod("A", review="reject")
    shutil.copytree("out/A", "mail/A")
    write_sheet([("A", shifts[0], "mail/A/rods.csv", "Li")], ["reviewed", "reviewer"])
    assert "was edited, but the column reviewed" in update_register()["A"].error
    Path("out/A/rods.csv").unlink()
    record = update_register(reviewer="Wang")["A"]
    assert (record.confirmed, record.rejected, record.reviewer) == (3, 1, "Li")


def test_only_changed_holes_are_counted_again(shifts, counted_files):
    write_sheet([("A", shutil.copy(shifts[0], "a.mp4")), ("B", shutil.copy(shifts[1], "b.mp4"))])
    records = update_register()
    assert update_register() == records
    assert not Path("out/history").exists()
    Path("a.mp4").unlink()
    encode_frames(Path("b.mp4"), generate_shift(1)[0][: generate_shift(1)[1][2][0]])
    assert [record.confirmed for record in update_register().values()] == [4, 2]
    assert counted_files == ["a.mp4", "b.mp4", "b.mp4"]
    Path("out/B/footage.npz").write_bytes(b"damaged")
    assert update_register()["B"].confirmed == 2
    Path("out/B/count.npz").write_bytes(b"damaged")
    assert update_register()["B"].confirmed == 2
    assert counted_files[3:] == ["b.mp4"] * 2


@pytest.mark.parametrize("kind", ["same file", "copy", "re-encoded", "excerpt"])
def test_shared_footage_supports_neither_hole(shifts, kind):
    frames, rods = generate_shift()
    create_duplicate = {
        "same file": lambda: shifts[0],
        "copy": lambda: shutil.copy(shifts[0], "copy.mp4"),
        "re-encoded": lambda: encode_frames(Path("small"), frames, "mpeg4", size=(48, 36)),
        "excerpt": lambda: encode_frames(Path("cut"), frames[rods[2][0] - 3 :], "x264_low"),
    }[kind]
    write_sheet([("A", shifts[0]), ("B", create_duplicate()), ("C", shifts[1])])
    records = update_register(claimed_depth=1.5)
    assert get_verdicts(records) == ["needs review", "needs review", "supported"]
    assert (records["A"].shared_with, records["B"].review_causes) == (["B"], ["shared footage"])
    verdicts = [read_json(path)["verdict"] for path in Path("out").rglob("summary.json")]
    assert verdicts.count("supported") == 1


def test_corrected_times_end_the_sharing(shifts):
    boundary = generate_shift()[1][2][0] / FRAME_RATE - 1
    for first_end, expected in ((None, "needs review"), (boundary, "supported")):
        write_sheet(
            [("A", shifts[0], 0, first_end), ("B", shifts[0], boundary, None)], ["start", "end"]
        )
        records = update_register(claimed_depth=3)
        assert get_verdicts(records) == [expected] * 2
        assert update_register(claimed_depth=3) == records
    assert [record.confirmed for record in records.values()] == [2, 2]


def test_other_results_are_not_replaced(shifts):
    write_sheet([("A", shifts[0])])
    Path("out").mkdir()
    Path("out/report.html").write_text("earlier")
    with pytest.raises(InputError, match="already holds results"):
        update_register()


def test_ranks_count_each_hole_once_into_one_register(shifts, counted_files):
    write_sheet([*zip("ABC", shifts, strict=True), ("D", "absent.mp4")])
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda rank: update_register(rank=rank, world_size=3), range(3)))
    assert sorted(counted_files) == [path.name for path in shifts]
    assert results[0] == results[1] == results[2]
    assert [row["hole"] for row in read_csv_rows("out/holes.csv")] == list("ABCD")
    assert len(list(Path("out").rglob("holes.csv"))) == 1


def run_dying_rank(has_lock, may_exit):
    """Finish hole B, then exit during hole C without any cleanup."""
    count_rods = hole_counter.count_rods

    def count_or_exit(files, *args):
        if files[0].name == "shift_c.mp4":
            has_lock.set()
            may_exit.wait(60)
            os._exit(9)
        return count_rods(files, *args)

    hole_counter.count_rods = count_or_exit
    update_register(rank=1, world_size=2)


def test_a_dead_ranks_hole_is_taken_over(shifts, counted_files):
    write_sheet(zip("ABC", shifts, strict=True))
    context = multiprocessing.get_context("spawn")
    has_lock, may_exit = context.Event(), context.Event()
    process = context.Process(target=run_dying_rank, args=(has_lock, may_exit))
    process.start()
    assert has_lock.wait(120)

    def release_rank(finished_count, total_count):
        if finished_count == total_count - 1:
            may_exit.set()

    register = count_holes(
        "sheet.csv", PREDICTOR, "out", OPTIONS, world_size=2, on_progress=release_rank
    )
    process.join()
    assert process.exitcode == 9
    assert [record.verdict for record in register.records] == ["supported"] * 3
    assert counted_files == ["shift_a.mp4", "shift_c.mp4"]
    assert not list(Path("out").glob("*.part"))
