"""Score `lesson`'s behaviours in each room, with a model that was trained without that room.

python -m benchmarks.classroom_rooms data models --predictions predictions.csv

`data` holds scbehavior and cctv_classroom. `models` holds without_room_a.ckpt and so on, which
kinelens/pretrained/behaviour.md trains. cctv_classroom's room is scored with all.ckpt.
Each room's stills are joined into one recording.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.measurement import measure_command
from kinelens.analysis.lesson.assessment import assess_lesson
from kinelens.data.sources.box_annotations import match_heads_to_boxes
from kinelens.detection.boxes import as_boxes, compute_center_distances, solve_assignment
from kinelens.detection.finder import Students
from kinelens.formats.coco import read_coco
from kinelens.formats.table import write_table
from kinelens.inference.lesson_setup import load_lesson_setup
from kinelens.media.images import read_rgb
from kinelens.media.writing import write_video
from kinelens.runs.config_files import CONFIG_DIRECTORY, read_yaml

CLASS_NAMES = read_yaml(CONFIG_DIRECTORY / "classroom.yaml")["data"]["init_args"]["renamed"]
HEAD_BOX_CLASS_NAMES = {"up": "looking_up", "lookaround": "turning"}
HEAD_BOX_CLASS_NAMES |= {"down": "head_down", "phone": "head_down"}
POSTURES = {"looking_up": "up", "turning": "turning", "raising_hand": "hand"}
POSTURES |= dict.fromkeys(("reading", "writing", "head_down"), "down")
STEP_SECONDS = 2
SHEET_HEADER = "path,time,x,y,w,h,head_x,head_y,head_w,head_h,behaviour".split(",")


class Match(NamedTuple):
    """A labelled box and the observation in it. `cells` are those of `SHEET_HEADER`."""

    location: str
    label: str
    prediction: str
    cells: tuple


def write_recording(stills, path):
    """Show each still for one of `lesson`'s steps."""
    frames = (np.asarray(read_rgb(still.path)) for still in stills)
    repeated_frames = (frame for frame in frames for _ in range(STEP_SECONDS))
    write_video(path, repeated_frames, 1, g=str(STEP_SECONDS), preset="ultrafast", crf="18")
    return path


def match_room(stills, recording, ckpt_path):
    """Run `lesson` on `recording` or, without one, on each still."""
    models, rules = load_lesson_setup(behaviour_ckpt_path=ckpt_path)
    if not recording:
        lessons = (assess_lesson(still.path, models, rules) for still in stills)
        return [
            m
            for still, lesson in zip(stills, lessons, strict=True)
            for m in match_frame(still, lesson, 0)
        ]
    models.finder.every_seconds = 0  # Consecutive stills are not consecutive in time.
    lesson = assess_lesson(recording, models, rules, step=STEP_SECONDS)
    return [
        match
        for index, frame in enumerate(lesson.frames)
        for match in match_frame(stills[int(frame.file_time // STEP_SECONDS)], lesson, index)
    ]


def match_frame(still, lesson, frame_index):
    """Yield a `Match` for each observation in one of the still's boxes."""
    frame, rows = lesson.frames[frame_index], lesson.observations.get_frame_rows(frame_index)
    bodies, heads = lesson.observations.boxes[rows], lesson.observations.heads[rows]
    boxes = as_boxes(still.scale_boxes(*frame.source_size))
    labels = [(CLASS_NAMES | HEAD_BOX_CLASS_NAMES)[box.label] for box in still.boxes]
    if still.boxes and still.boxes[0].label in HEAD_BOX_CLASS_NAMES:
        box_indices = solve_assignment(0.7 - compute_center_distances(heads, boxes))
    else:
        students = Students(bodies, heads, np.ones(len(heads), bool))
        box_indices = match_heads_to_boxes(boxes, labels, students, {"discussing"})
    for index, box_index in box_indices.items():
        edges = np.stack([bodies[index], heads[index]])
        xywh = np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]]).round().ravel().tolist()
        label, location = labels[box_index], still.boxes[box_index].location
        cells = frame.path.resolve(), frame.file_time, *xywh, label
        yield Match(location, label, str(lesson.behaviours[rows[index]]), cells)


def adapt_model(ckpt_path, matches, directory):
    sheet, run = directory / "observations.csv", directory / "run"
    write_table(sheet, SHEET_HEADER, [match.cells for match in matches])
    measure_command("fit", "--init_from", ckpt_path, "--data.root", sheet, "--run_dir", run)
    return run / "checkpoints/best.ckpt"


def compute_metrics(matches):
    """Over the students labelled with one of `POSTURES`. Any other prediction is an error."""
    pairs = [
        (POSTURES[match.label], POSTURES.get(match.prediction, "other"))
        for match in matches
        if match.label in POSTURES
    ]
    labels, predictions = np.array(pairs).T
    postures = np.unique(labels)
    f1_scores = f1_score(labels, predictions, labels=postures, average=None, zero_division=0)
    is_hand = labels == "hand"
    return {
        "students": len(labels),
        "accuracy": np.mean(labels == predictions),
        "macro F1": f1_scores.mean(),
        **{f"F1 {name}": score for name, score in zip(postures, f1_scores, strict=True)},
        "false hands": np.mean(predictions[~is_hand] == "hand"),
        **({"hand recall": np.mean(predictions[is_hand] == "hand")} if is_hand.any() else {}),
    }


def print_metrics(title, matches):
    values = (f"{name} {round(float(v), 3):g}" for name, v in compute_metrics(matches).items())
    print(f"{title}: {', '.join(values)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--rooms", nargs="+", help="Default: all")
    parser.add_argument("--stills", action="store_true", help="Score each still separately")
    parser.add_argument("--adapt", type=int, help="Also score after adapting on this many labels")
    parser.add_argument("--predictions", type=Path, help="Write room, label and prediction here")
    options = parser.parse_args()
    rooms, ckpt_paths, rows = defaultdict(list), {}, []
    for name in ("scbehavior", "cctv_classroom"):
        for still in read_coco(options.data / name / "annotations.json"):
            rooms[room := still.path.parent.name].append(still)
            stem = f"without_{room}" if name == "scbehavior" else "all"
            ckpt_paths[room] = options.models / f"{stem}.ckpt"
    for room in options.rooms or sorted(rooms):
        with TemporaryDirectory() as name:
            stills, directory = rooms[room], Path(name)
            recording = None if options.stills else write_recording(stills, directory / "room.mp4")
            matches = match_room(stills, recording, ckpt_paths[room])
            print_metrics(room, matches)
            rows += [(room, match.label, match.prediction) for match in matches]
            if options.predictions:
                write_table(options.predictions, ("room", "label", "prediction"), rows)
            if options.adapt:
                training_matches = random.Random(0).sample(matches, options.adapt)
                ckpt_path = adapt_model(ckpt_paths[room], training_matches, directory)
                locations = {match.location for match in training_matches}
                matches = match_room(stills, recording, ckpt_path)
                print_metrics(
                    f"{room}, adapted", [m for m in matches if m.location not in locations]
                )


if __name__ == "__main__":
    main()
