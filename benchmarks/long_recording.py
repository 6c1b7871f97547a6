"""Time and peak memory of `timeline` and `count` on a long recording, and of opening the report.

The recording is one video in a loop, without re-encoding. Bare decoding of the same file is
timed for comparison. Linux only.
"""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.footage import loop_video
from benchmarks.measurement import measure_command, time_call
from benchmarks.peers.bare_decoding import count_frames


def measure_page_load_seconds(report: Path) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        page.goto(report.resolve().as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--minutes", type=float, nargs="+", default=[45, 480])
    parser.add_argument("--commands", nargs="+", default=["count", "timeline"])
    args, forwarded_args = parser.parse_known_args()

    args.output.mkdir(parents=True)
    for minutes in args.minutes:
        recording = args.output / f"{minutes:g}.mp4"
        loop_video(args.video, recording, minutes * 60)
        decode_seconds, _ = time_call(count_frames, recording)
        print(f"{minutes:g} minutes: bare decoding {decode_seconds:.1f} s")
        for command in args.commands:
            output_directory = args.output / f"{command}-{minutes:g}"
            seconds, gigabytes, _ = measure_command(
                command, recording, "--output", output_directory, *forwarded_args
            )
            report = output_directory / "report.html"
            load_seconds = measure_page_load_seconds(report)
            print(
                f"  {command}: {seconds:.1f} s, {gigabytes:.2f} GB; its report of "
                f"{report.stat().st_size / 1e6:.1f} MB opens in {load_seconds:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
