import pytest

from kinelens.analysis.labelling import Segment
from kinelens.formats import table
from kinelens.formats.clips import read_clip_sheet
from kinelens_app.web.label_store import Drafts
from kinelens_app.web.project import Project
from tests.support import raise_disk_full, read_csv_rows


@pytest.fixture
def labels_path(api, videos):
    return f"recordings/{api.add_recordings(videos)[0]}/labels"


def create_segments(*rows):
    return [dict(zip(("label", "start", "end"), row, strict=True)) for row in rows]


def test_edits_overlay_segments_and_undo_reverts_them(api, labels_path, project_directory, videos):
    before = api.edit("POST", labels_path, add=create_segments(("a", 1, 5), ("b", 6, 8)))
    after = api.edit(
        "POST", labels_path, add=create_segments(("b", 2, 3)), fill_idle={"start": 0, "end": 7}
    )
    expected_rows = [("idle", 0, 1), ("a", 1, 2), ("b", 2, 3), ("a", 3, 5), ("idle", 5, 6)]
    assert after["segments"] == create_segments(*expected_rows, ("b", 6, 8))
    clips = read_clip_sheet(project_directory / "labels.csv")
    assert [(c.label, c.start, c.end) for c in clips] == [*expected_rows, ("b", 6, 8)]
    assert {clip.path for clip in clips} == {videos / "a.mp4"}
    undone = api.edit("POST", labels_path, **after["undo"])
    assert undone["segments"] == before["segments"]
    assert api.edit("POST", labels_path, **undone["undo"])["segments"] == after["segments"]


def test_a_stale_revision_is_refused(api, labels_path):
    stale_edit = {"revision": api.get(labels_path)["revision"], "add": create_segments(("b", 1, 2))}
    api.edit("POST", labels_path, add=create_segments(("a", 1, 2)))
    assert api.send("POST", labels_path, stale_edit, 409)["error"]["code"] == "conflict"
    assert api.get(labels_path)["segments"] == create_segments(("a", 1, 2))


@pytest.mark.parametrize(
    "rows",
    [
        [("a", 3, 2)],
        [("a", 9, 30)],
        [("Uncertain", 1, 2)],
        [("a\nb", 1, 2)],
        [("a", 1, 3), ("b", 2, 4)],
    ],
)
def test_invalid_segments_are_refused(api, labels_path, rows):
    api.edit("POST", labels_path, status=400, add=create_segments(*rows))
    assert api.get(labels_path)["segments"] == []


def test_external_edits_show_and_keep_their_columns(api, labels_path, project_directory, videos):
    token = api.get("status")["change_token"]
    sheet = project_directory / "labels.csv"
    text = f"三月标注\n文件;标签;start_ms;end_ms;备注\n{videos / 'a.mp4'};拔杆;1000;2500;已经核对\n"
    sheet.write_text(text, "gbk")
    assert api.get("status")["change_token"] != token
    assert api.get(labels_path)["segments"] == create_segments(("拔杆", 1, 2.5))
    assert api.get("project")["settings"]["classes"] == ["拔杆"]
    api.edit("POST", labels_path, add=create_segments(("=1+1", 3, 4)))
    rows = [(row["label"], row["end"], row["备注"]) for row in read_csv_rows(sheet)]
    assert rows == [("拔杆", "2.5", "已经核对"), ("'=1+1", "4.0", "")]
    assert read_clip_sheet(sheet)[1].label == "=1+1"

    sheet.write_text("path,label,start,end\na.mp4,x,5,soon\n")
    error = api.send("GET", labels_path, status=422)["error"]
    assert "labels.csv, row 2" in error["message"]["en"]


def test_drafts_reach_the_sheet_only_when_accepted(api, labels_path, project_directory, videos):
    drafts = [Segment(0, 4, "a", 0.9), Segment(4, 6, "uncertain", 0.2), Segment(6, 9, "b", 0.8)]
    Project(project_directory).get_draft_sheet(videos / "a.mp4").write(Drafts(drafts, "model"))
    first_draft, second_draft = api.get(labels_path)["drafts"]
    assert not (project_directory / "labels.csv").exists()
    result = api.edit("POST", labels_path, add=[first_draft], dismiss=[second_draft])
    assert (result["segments"], result["drafts"]) == (create_segments(("a", 0, 4)), [])
    assert [clip.label for clip in read_clip_sheet(project_directory / "labels.csv")] == ["a"]
    assert api.edit("POST", labels_path, **result["undo"])["drafts"] == [first_draft, second_draft]


def test_a_full_disk_is_reported_and_loses_nothing(api, labels_path, monkeypatch):
    api.edit("POST", labels_path, add=create_segments(("a", 1, 2)))
    with monkeypatch.context() as patch:
        patch.setattr(table.Path, "write_text", lambda *_, **__: raise_disk_full())
        response = api.edit("POST", labels_path, status=507, add=create_segments(("b", 3, 4)))
    assert "磁盘已满" in response["error"]["message"]["zh"]
    assert api.get(labels_path)["segments"] == create_segments(("a", 1, 2))


def test_renaming_a_class_updates_labels_and_cycle(api, labels_path):
    api.edit("POST", labels_path, add=create_segments(("a", 1, 2), ("b", 3, 4)))
    api.edit("PATCH", "project", settings={"cycle": ["b", "a"]})
    api.edit("PATCH", "project", status=409, settings={"classes": ["a"]})
    api.edit("POST", "classes/rename", "project", 409, old="a", new="B")
    settings = api.edit("POST", "classes/rename", "project", old="a", new="c")["settings"]
    assert (settings["classes"], settings["cycle"]) == (["c", "b"], ["b", "c"])
    assert api.get(labels_path)["segments"] == create_segments(("c", 1, 2), ("b", 3, 4))


def test_the_suggestion_prefers_an_unlabelled_recording(api, labels_path):
    api.edit("POST", labels_path, add=create_segments(("a", 0, 3)))
    suggestion = api.get("suggestion")["suggestion"]
    assert suggestion["recording_id"] == api.get("recordings")["recordings"][1]["id"]
    assert suggestion["reason"] == "unlabelled_recording"
