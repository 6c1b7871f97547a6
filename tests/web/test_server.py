import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.parse import quote

import httpx
import pytest

from tests.support import ROOT, run_cli_expecting_error, start_cli_process
from tests.web.support import ApiClient, run_server, wait_until


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_foreign_requests_are_refused(api, videos, headers):
    assert api.http.get("/api/browse", headers=headers).status_code == 403
    response = api.http.post("/api/recordings", json={"paths": [str(videos)]}, headers=headers)
    assert response.json()["error"]["code"] == "forbidden"
    assert api.get("project")["is_empty"]


def test_only_recordings_and_reports_are_served(api, videos, project_directory, tmp_path):
    (recording_id,) = api.add_recordings(videos / "a.mp4")
    url = api.get(f"recordings/{recording_id}/playback")["direct_url"]
    prefix = url.removesuffix(quote(str(videos / "a.mp4")))
    (secret := tmp_path / "secret.html").write_text("private")
    (project_directory / "register").mkdir()
    (project_directory / "register" / "link.html").symlink_to(secret)
    (project_directory / "holes.csv").write_text(f"hole,path\n1,{secret}\n")
    for path in (
        f"{prefix}{videos / 'b.ts'}",
        f"{prefix}{secret}",
        f"{prefix}{project_directory}/register/link.html",
        f"{prefix}{project_directory}/register/%2e%2e/%2e%2e/secret.html",
        f"/files/wrong-token{videos / 'a.mp4'}",
        "/static/%2e%2e/server.py",
        "/docs",
        "/openapi.json",
    ):
        response = api.http.get(path)
        assert response.is_client_error and "error" in response.json(), path
    assert "default-src 'self'" in api.http.get("/").headers["Content-Security-Policy"]


def test_invalid_and_oversized_requests_get_a_message(api):
    for content in (b"{", b"\xff", b'{"paths": []}', b'{"paths": ["a\\u0000"]}'):
        headers = {"Content-Type": "application/json"}
        response = api.http.post("/api/recordings", content=content, headers=headers)
        assert response.json()["error"]["code"] == "invalid_input"
    api.edit("PATCH", "project", status=400, settings={"rod_length": -1})
    api.edit("PATCH", "project", status=400, settings={"classes": ["x" * 101]})
    assert api.http.post("/api/recordings", content=bytes(10_000_001)).status_code == 413


def test_a_busy_port_and_a_second_server_are_reported(project_directory, capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        args = "app", project_directory, "--no_browser", "--port", port
        message = run_cli_expecting_error(capsys, *args)
    assert f"Port {port} is in use" in message and "已被占用" in message
    with run_server(project_directory) as url:
        assert f"already open at {url}" in run_cli_expecting_error(capsys, *args)


def test_a_newer_format_is_refused_and_unchanged(project_directory, capsys):
    project_directory.mkdir()
    (project_directory / "project.json").write_text(json.dumps({"format_version": 2}))
    message = run_cli_expecting_error(capsys, "app", project_directory, "--no_browser")
    assert "format version 2" in message
    assert [path.name for path in project_directory.iterdir()] == ["project.json"]


def test_a_stored_project_of_format_1_opens(project_directory):
    shutil.copytree(ROOT / "tests/stored/project_format_1", project_directory)
    with run_server(project_directory) as url:
        api = ApiClient(url)
        assert api.get("project")["settings"]["cycle"] == ["钻机拔杆", "拧杆"]
        (recording,) = api.get("recordings")["recordings"]
        assert (recording["status"], recording["group"]) == ("ready", "夜班")
        labels = api.get(f"recordings/{recording['id']}/labels")
        assert [segment["label"] for segment in labels["segments"]] == ["钻机拔杆", "idle"]
        assert labels["drafts"] == [{"label": "拧杆", "start": 2, "end": 3, "confidence": 0.8}]
        assert api.get("holes")["holes"][0]["claimed_depth"] == 90
        (lesson,) = api.get("lessons")["lessons"]
        assert lesson["exclude"] == [{"x": 0, "y": 0, "width": 0.25, "height": 0.5}]
        assert api.get(f"lessons/{lesson['id']}/seats")["seats"][0]["seat"] == 7


def test_the_server_does_not_import_torch(project_directory):
    code = (
        "import sys; from pathlib import Path; from kinelens_app.web import project, server\n"
        "server.create_app(project.Project(Path(sys.argv[1])))\n"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, project_directory], cwd=ROOT, check=True)


def test_a_kill_during_edits_loses_no_acknowledged_edit(project_directory, videos):
    process = start_cli_process("app", project_directory, "--no_browser", "--port", 0)
    acknowledged_segments = []

    def edit_until_killed():
        revision = api.get(path)["revision"]
        with suppress(httpx.TransportError):
            for index in range(900):
                segment = {"label": "a", "start": index / 100, "end": (index + 1) / 100}
                revision = api.post(path, revision=revision, add=[segment])["revision"]
                acknowledged_segments.append(segment)

    try:
        api = ApiClient(process.stdout.readline().split()[4])
        path = f"recordings/{api.add_recordings(videos)[0]}/labels"
        (thread := threading.Thread(target=edit_until_killed)).start()
        wait_until(lambda: len(acknowledged_segments) >= 20)
    finally:
        process.kill()
        process.communicate()
    thread.join()
    with run_server(project_directory) as url:
        segments = ApiClient(url).get(path)["segments"]
    assert segments[: len(acknowledged_segments)] == acknowledged_segments
    assert len(segments) <= len(acknowledged_segments) + 1 < 900
