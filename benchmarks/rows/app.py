"""The browser app's latency, on a project with an eight-hour recording and 200 counted holes."""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.footage import get_cached_directory, loop_video
from benchmarks.measurement import ROOT, Options, time_call
from benchmarks.results import Check, Result, Skipped
from kinelens.analysis.labelling import Segment
from kinelens.analysis.recording.predictor import Predictor
from kinelens.analysis.rods.count import PAPER_CYCLES
from kinelens.formats.json_file import read_json, write_json
from kinelens.media.writing import write_video
from kinelens.register.counting import count_holes
from kinelens_app.web.label_store import Drafts, RecordingLabels
from kinelens_app.web.project import Project

_STEPS = PAPER_CYCLES[0]
_RATE, _STEP_SECONDS, _RODS_PER_HOLE = 5, 2, 14
_HOLE_SECONDS = _RODS_PER_HOLE * (len(_STEPS) + 1) * _STEP_SECONDS
_EDIT_COUNT, _STEP_LEVEL = 20, 10


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    if not (browser_path := shutil.which("chromium")):
        yield Skipped("`app`", "chromium is not installed")
        return
    hole_count, segment_count = (2, 50) if options.quick else (200, 5000)
    template = get_cached_directory(
        f"app-{hole_count}", lambda path: _write_project(path, hole_count, segment_count)
    )
    directory = shutil.copytree(template, options.temporary_directory / "project")
    case = f"{hole_count} holes, {segment_count:,} segments"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page()
        start_time = time.perf_counter()
        with _run_server(directory) as url, httpx.Client(base_url=f"{url}api/") as client:
            _open_page(page, f"{url}#/recordings", "shift.ts")
            seconds, check = time.perf_counter() - start_time, Check(True, "it lists the recording")
            yield Result("App: first page", case, "s", seconds, "limit", 3, 1, check)
            recording = client.get("recordings").json()["recordings"][0]
            hole = client.get("holes").json()["holes"][-1]
            yield _measure_seek(client, recording["id"])
            for name, route, text in (
                ("labels", f"label/{recording['id']}", "shift.ts"),
                ("register", "review", hole["name"]),
                ("rod review", f"review/{hole['id']}", hole["name"]),
            ):
                times = [time_call(_open_page, page, f"{url}#/{route}", text)[0] for _ in range(3)]
                check = Check(True, f"it shows “{text}”")
                seconds = statistics.median(times)
                yield Result(f"App: {name} page", case, "s", seconds, "limit", 1, 1, check)
            page.goto("about:blank")
            yield _measure_label_edits(client, recording["id"], case, segment_count)
            yield _measure_rod_decisions(client, hole["id"], case)


def _measure_seek(client: httpx.Client, recording_id: str) -> Result:
    """Time a chunk that is not cached, after the one scan that a file without an index needs."""
    path = f"recordings/{recording_id}"
    duration = client.get(f"{path}/playback").json()["duration"]
    while client.get(f"{path}/frame?time={duration - 1}").status_code == 503:
        pass
    seconds, response = time_call(client.get, f"{path}/chunks/{int(duration * 0.4)}")
    case, check = f"{duration / 3600:.1f} h of 64×64 MPEG-TS", Check(response.is_success, "a chunk")
    return Result("App: seek", case, "s", seconds, "limit", 1, 1, check)


def _measure_label_edits(client: httpx.Client, recording_id: str, case: str, count: int) -> Result:
    path, times = f"recordings/{recording_id}/labels", []
    labels = client.get(path).json()
    for segment in labels["segments"][:_EDIT_COUNT]:
        edit = {"revision": labels["revision"], "add": [segment | {"label": "idle"}]}
        seconds, response = time_call(lambda body: client.post(path, json=body), edit)
        labels = response.json()
        times.append(seconds)
    idle_count = sum(segment["label"] == "idle" for segment in client.get(path).json()["segments"])
    check = Check((idle_count, len(labels["segments"])) == (_EDIT_COUNT, count), "all are saved")
    return Result(
        "App: label edit", case, "ms", 1000 * statistics.median(times), "limit", 100, 1, check
    )


def _measure_rod_decisions(client: httpx.Client, hole_id: str, case: str) -> Result:
    path, times = f"holes/{hole_id}/rods", []
    rods = client.get(path).json()
    for rod in rods["rods"]:
        edit = {"revision": rods["revision"], "review": "reject"}
        seconds, response = time_call(
            lambda url, body: client.put(url, json=body), f"{path}/{rod['number']}", edit
        )
        rods = response.json()
        times.append(seconds)
    check = Check(rods["hole"]["result"]["rejected"] == _RODS_PER_HOLE, "the register has all")
    return Result(
        "App: rod decision", case, "ms", 1000 * statistics.median(times), "limit", 100, 1, check
    )


def _open_page(page: Page, url: str, expected_text: str) -> None:
    page.goto("about:blank")
    page.goto(url)
    page.locator("main").get_by_text(expected_text).first.wait_for(state="attached")
    page.evaluate("new Promise(requestAnimationFrame)")


@contextmanager
def _run_server(directory: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "main", "app", directory, "--no_browser", "--port=0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield next(word for word in process.stdout.readline().split() if "://" in word)
        finally:
            process.terminate()


def _write_project(directory: Path, hole_count: int, segment_count: int) -> None:
    """The long recording is one hole's video in a loop."""
    project, seconds = Project(directory), (hole_count + 6) * _HOLE_SECONDS
    project.create()
    write_video(source := directory / "hole.mp4", _generate_frames(), _RATE, g="10", crf="28")
    video = loop_video(source, project.directory / "shift.ts", seconds)
    project.recordings.write([{"path": video.name}])
    length = round(seconds / segment_count, 1) - 0.1
    segments = [
        Segment(round(i * length, 1), round((i + 0.8) * length, 1), _STEPS[i % len(_STEPS)])
        for i in range(segment_count)
    ]
    project.labels.write({video: RecordingLabels(segments)})
    drafts = [s._replace(end=round(s.start + length, 1), confidence=0.9) for s in segments]
    project.get_draft_sheet(video).write(Drafts(drafts, "model"))
    _count_holes(project, source, hole_count)


def _generate_frames() -> Iterator[np.ndarray]:
    """Yield moving stripes, whose excess of blue over red encodes the step."""
    for index in range(_HOLE_SECONDS * _RATE):
        stripes = 90 + 50 * np.sin(np.add.outer(np.arange(64) / 9, np.arange(64) / 5) + index / 3)
        step_index = index // (_STEP_SECONDS * _RATE) % (len(_STEPS) + 1)
        yield (stripes[..., None] + (0, 0, _STEP_LEVEL * step_index)).astype(np.uint8)


def _count_holes(project: Project, video: Path, hole_count: int) -> None:
    """Count one hole and copy its result, because the pages' cost does not depend on the rods."""

    def score_windows(images: np.ndarray, windows: np.ndarray) -> np.ndarray:
        levels = images.mean(axis=(1, 2)) @ (-1, 0, 1)
        indices = (levels / _STEP_LEVEL).round().astype(int).clip(0, len(_STEPS))
        return np.eye(len(_STEPS) + 1, dtype=np.float32)[indices][windows].mean(axis=1)

    rows = [
        {"hole": f"ZK-{index:03}", "path": video.name, "rod_length": 1.5, "claimed_depth": 21}
        for index in range(hole_count)
    ]
    project.holes.write(rows[:1])
    predictor = Predictor(score_windows, [*_STEPS, "idle"], 2, 16, 0.8)
    count_holes(project.holes.path, predictor, directory := project.register_directory)
    index, state = read_json(directory / "register.json"), read_json(directory / "ZK-000/hole.json")
    for name in (row["hole"] for row in rows[1:]):
        record = state["record"] | {"hole": name, "directory": name}
        shutil.copytree(directory / "ZK-000", directory / name)
        write_json(directory / name / "hole.json", state | {"record": record})
        index["holes"].append(record)
    write_json(directory / "register.json", index)
    project.holes.write(rows)
