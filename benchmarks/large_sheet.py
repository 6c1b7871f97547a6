"""Time the checks and the split of a large sheet, with and without probing and decoding its videos.

python -m benchmarks.large_sheet DIRECTORY
"""

import argparse
import random
import time
from pathlib import Path

from datamodules.teacher_action import TeacherActionDataModule
from kinelens.data.synthetic.footage import write_footage
from kinelens.formats.table import write_table
from kinelens_app.training.examination import examine

_SEGMENTS_PER_VIDEO, _SEGMENT_SECONDS, _CLASS_COUNT, _VIDEOS_PER_GROUP = 100, 0.1, 10, 2


def write_sheet(sheet: Path, video_count: int) -> None:
    rng, rows = random.Random(0), []
    script = [("a", _SEGMENTS_PER_VIDEO * _SEGMENT_SECONDS)]
    for video_index in range(video_count):
        path = sheet.with_name(f"{video_index}.mp4")
        write_footage(path, script, {"a": (1, 0)}, seed=video_index)
        for segment_index in range(_SEGMENTS_PER_VIDEO):
            start, end = (round((segment_index + i) * _SEGMENT_SECONDS, 3) for i in (0, 1))
            label = f"class {rng.randrange(_CLASS_COUNT)}"
            rows.append((path.name, label, start, end, video_index // _VIDEOS_PER_GROUP))
    write_table(sheet, ("path", "label", "start", "end", "group"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="Receives the videos and cache (600 MB)")
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    sheet, cache_dir = args.directory / f"{args.rows}/sheet.csv", args.directory / "cache"
    if not sheet.is_file():
        write_sheet(sheet, args.rows // _SEGMENTS_PER_VIDEO)
    for name in ("first run", "with the videos probed and decoded"):
        start_time = time.process_time()
        result = examine(TeacherActionDataModule(sheet, frames=1, size=8, cache_dir=cache_dir))
        seconds = time.process_time() - start_time
        clip_count = sum(sum(row.values()) for row in result["counts"].values())
        print(f"{name}: {clip_count:,} usable clips in {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main()
