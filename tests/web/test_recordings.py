import io
import shutil

import av
import pytest
from PIL import Image

from kinelens.formats.clips import read_clip_sheet


def test_browsing_lists_only_directories_and_videos(api, videos):
    (videos / "notes.txt").write_text("private")
    (videos / "day 2").mkdir()
    api.add_recordings(videos / "b.ts")
    listing = api.get(f"browse?path={videos}")
    assert [entry["name"] for entry in listing["directories"]] == ["day 2"]
    assert {e["name"]: e["is_added"] for e in listing["videos"]} == {"a.mp4": False, "b.ts": True}
    assert listing["parent"] == str(videos.parent)
    api.send("GET", f"browse?path={videos / 'absent'}", status=404)


def test_copies_and_unreadable_files_are_skipped_with_a_cause(api, videos):
    shutil.copy(videos / "a.mp4", videos / "copy.mp4")
    (videos / "damaged.mp4").write_bytes(b"not a video" * 100)
    result = api.post("recordings", paths=[str(videos)])
    assert [recording["name"] for recording in result["added"]] == ["a.mp4", "b.ts"]
    copy, damaged = (entry["message"] for entry in result["skipped"])
    assert "already has this recording" in copy["en"] and "已损坏" in damaged["zh"]


def test_a_recording_plays_directly_or_in_chunks(api, videos):
    direct_id, chunked_id = api.add_recordings(videos)
    url = api.get(f"recordings/{direct_id}/playback")["direct_url"]
    response = api.http.get(url, headers={"Range": "bytes=0-99"})
    assert response.content == (videos / "a.mp4").read_bytes()[:100]
    playback = api.get(f"recordings/{chunked_id}/playback")
    assert (playback["direct_url"], playback["duration"]) == (None, pytest.approx(10, abs=0.01))
    chunk = api.http.get(f"/api/recordings/{chunked_id}/chunks/3").content
    with av.open(io.BytesIO(chunk)) as container:
        assert len(list(container.decode(video=0))) == 12 * playback["chunk_seconds"]
    jpeg = api.http.get(f"/api/recordings/{chunked_id}/frame?time=5&width=80&fast=true").content
    assert Image.open(io.BytesIO(jpeg)).size == (80, 60)


def test_a_moved_recording_is_reported_and_relinked(api, videos, project_directory):
    old_id, _ = api.add_recordings(videos)
    api.edit("POST", f"recordings/{old_id}/labels", add=[{"label": "a", "start": 1, "end": 2}])
    api.send("PATCH", f"recordings/{old_id}", {"group": "night shift"})
    moved_directory = videos.rename(videos.with_name("moved"))
    new_path = (moved_directory / "a.mp4").rename(moved_directory / "renamed.mp4")
    assert {r["status"] for r in api.get("recordings")["recordings"]} == {"missing"}
    error = api.send("GET", f"recordings/{old_id}/playback", status=410)["error"]
    assert "a.mp4 was moved" in error["message"]["en"]

    api.send("POST", f"recordings/{old_id}/relink", {"path": str(moved_directory / "b.ts")}, 400)
    assert api.post(f"recordings/{old_id}/relink", path=str(moved_directory))["relinked_count"] == 2
    assert [r["name"] for r in api.get("recordings")["recordings"]] == ["renamed.mp4", "b.ts"]
    (clip,) = read_clip_sheet(project_directory / "labels.csv")
    assert (clip.path, clip.group) == (new_path, "night shift")


def test_removing_a_recording_needs_consent_and_keeps_the_video(api, videos):
    (recording_id,) = api.add_recordings(videos / "a.mp4")
    path = f"recordings/{recording_id}"
    api.edit("POST", f"{path}/labels", add=[{"label": "a", "start": 1, "end": 2}])
    api.send("DELETE", path, status=409)
    api.send("DELETE", f"{path}?delete_labels=true")
    assert api.get("project")["is_empty"] and (videos / "a.mp4").exists()
