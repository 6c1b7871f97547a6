"""Run `lesson` on clips that show no classroom: python -m benchmarks.no_classroom ucf9/split.csv

It assesses the first test clip of each recording, and counts the values of `no_grade_reason`.
"""

import sys
from collections import Counter
from pathlib import Path

from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.analysis.lesson.summary import summarise
from kinelens.formats.clips import read_clip_sheet
from kinelens.inference.lesson_setup import load_lesson_setup


def main(sheet: Path) -> None:
    models, rules = load_lesson_setup()
    paths = [clip.path for clip in read_clip_sheet(sheet) if clip.split == "test"]
    first_paths = {path.stem.rpartition("_")[0]: path for path in reversed(paths)}
    summaries = (summarise(assess_lesson(path, models, rules)) for path in first_paths.values())
    print(Counter(summary["no_grade_reason"] or "graded" for summary in summaries))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
