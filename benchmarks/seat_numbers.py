"""Measure how many seats keep their number between lessons in each room of SCBehavior.

python -m benchmarks.seat_numbers scbehavior

Disjoint stills of a room are separate lessons. The stills have no identities, so a student is a
seat of one run over all of them, which follows the camera by its pixels and not by its seats.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from natsort import natsorted
from PIL import Image

from kinelens import assess_lesson, load_lesson_setup
from kinelens.analysis.lesson.room import match_room
from kinelens.detection.boxes import compute_centers, compute_sizes
from kinelens.media.writing import write_video

LESSON_COUNT, STILL_COUNT, SIZE = 4, 12, (1280, 720)
ABSENT_FRACTION, ABSENCE_TRIALS = 0.2, 20
# Zoom, rotation in degrees, and shift as fractions of the width.
MOTIONS = [(1, 0, 0, 0), (1.04, 1, 0.03, 0.01), (0.97, -1.5, -0.02, 0.02), (1, 0, -0.05, -0.02)]


def build_matrix(zoom, degrees, x, y):
    """Return the affine map from the moved frame to the original one."""
    factor, center = np.exp(1j * np.radians(degrees)) / zoom, complex(*SIZE) / 2
    offset = center - factor * center + SIZE[0] * complex(x, y)
    return np.array(
        [[factor.real, -factor.imag, offset.real], [factor.imag, factor.real, offset.imag]]
    )


def assess_stills(images, setup):
    with TemporaryDirectory() as directory:
        path = Path(directory, "lesson.mp4")
        frames = (np.asarray(image) for image in images for _ in range(2))
        write_video(path, frames, 1, preset="ultrafast")
        return assess_lesson(path, *setup, step=2)


def identify_seats(lesson, matrix, joint_observations, first_frame):
    """Map each seat to the joint run's seat that most of its heads coincide with, if any."""
    observations, votes = lesson.observations, {seat.number: Counter() for seat in lesson.seats}
    centers = compute_centers(observations.heads) @ matrix[:, :2].T + matrix[:, 2]
    for number, frame_index, center in zip(
        observations.track_ids, observations.frame_indices, centers, strict=True
    ):
        rows = joint_observations.get_frame_rows(first_frame + frame_index)
        heads = joint_observations.heads[rows]
        distances = np.linalg.norm(compute_centers(heads) - center, axis=1) / compute_sizes(heads)
        is_found = distances.min(initial=np.inf) < 0.5
        votes[number][
            joint_observations.track_ids[rows[distances.argmin()]] if is_found else 0
        ] += 1
    return {number: counts.most_common(1)[0][0] for number, counts in votes.items()}


def assess_room(directory, setup):
    """Return, without and with camera motion, each lesson's seats, view sizes and identities."""
    paths = natsorted(directory.glob("*.jpg"))[: LESSON_COUNT * STILL_COUNT]
    images = [Image.open(path).resize(SIZE) for path in paths]
    joint_observations, conditions = assess_stills(images, setup).observations, {}
    for name, motions in (("fixed", MOTIONS[:1] * LESSON_COUNT), ("moved", MOTIONS)):
        conditions[name] = []
        for index, motion in enumerate(motions):
            matrix, first_frame = build_matrix(*motion), index * STILL_COUNT
            moved_images = [
                image.transform(SIZE, Image.Transform.AFFINE, matrix.ravel(), Image.BILINEAR)
                for image in images[first_frame : first_frame + STILL_COUNT]
            ]
            lesson = assess_stills(moved_images, setup)
            identities = identify_seats(lesson, matrix, joint_observations, first_frame)
            conditions[name].append((lesson.seats, lesson.view_sizes, identities))
    return conditions


def count_kept_numbers(lessons, absent_fraction, rng):
    """Count the students seen again, and those with the same number as at their last lesson."""
    rows, counts, last_numbers = [], Counter(), {}
    for seats, view_sizes, identities in lessons:
        seats = [seat for seat in seats if rng.random() >= absent_fraction]
        match = match_room(seats, view_sizes, rows)
        rows += match.new_rows
        numbers = {
            identities[seat.number]: (index, match.numbers[seat.number])
            for index, seat in enumerate(seats, start=1)
            if identities[seat.number]
        }
        for identity in numbers.keys() & last_numbers.keys():
            counts["students"] += 1
            counts["without"] += numbers[identity][0] == last_numbers[identity][0]
            counts["with"] += numbers[identity][1] == last_numbers[identity][1]
        last_numbers |= numbers
    return counts


def print_room(name, conditions):
    for condition, lessons in conditions.items():
        for fraction, trial_count in ((0, 1), (ABSENT_FRACTION, ABSENCE_TRIALS)):
            rng = np.random.default_rng(0)
            trials = (count_kept_numbers(lessons, fraction, rng) for _ in range(trial_count))
            counts = sum(trials, Counter())
            total = counts["students"]
            print(
                f"{name}, {condition} camera, {fraction:.0%} absent: of {total}, "
                f"{counts['without'] / total:.0%} keep their number without a room's sheet and "
                f"{counts['with'] / total:.0%} with it"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scbehavior", type=Path)
    setup = load_lesson_setup()
    for directory in sorted(parser.parse_args().scbehavior.glob("room_*")):
        print_room(directory.name, assess_room(directory, setup))


if __name__ == "__main__":
    main()
