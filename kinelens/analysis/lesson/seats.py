"""Selection and numbering of the tracks that are seats."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinelens.analysis.lesson.frame_analyzer import Observations
from kinelens.analysis.lesson.tracking import Track
from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    compute_center_distances,
    compute_centers,
    compute_sizes,
)
from kinelens.formats.seats import SeatRow

# A seat is occupied for this fraction of its view's duration, or for this many seconds.
_MIN_OCCUPANCY, _MIN_OCCUPIED_SECONDS = 0.4, 600
_MIN_SAMPLE_COUNT = 3
# It also needs this rate or count of detections: the classifier alone can label a bag as a student.
_MIN_HIT_RATE, _MIN_HIT_COUNT = 0.25, 15
_MAX_MERGE_DISTANCE = 2.5  # In face sizes.


@dataclass(frozen=True)
class Seat:
    """`box` is the student's mean box in the view's first frame, in source pixels."""

    number: int
    view: int
    box: Boxes


def assign_seats(
    tracks: Sequence[Track],
    observations: Observations,
    frame_views: Sequence[int],
    step_seconds: float,
    is_standing: np.ndarray,
    seat_rows: Sequence[SeatRow],
) -> tuple[list[Seat], Observations]:
    """Return the seats, and their observations with `track_ids` replaced by seat numbers.

    `is_standing` has one entry per observation. `seat_rows`, if any, replace seat detection.
    """
    row_groups = group_indices(observations.track_ids)
    track_rows = {
        track: row_groups.get(index, np.zeros(0, int)) for index, track in enumerate(tracks)
    }
    frame_counts = Counter(frame_views)

    def is_seat(track: Track) -> bool:
        rows, frame_count = track_rows[track], frame_counts[track.view]
        min_row_count = min(_MIN_OCCUPANCY * frame_count, _MIN_OCCUPIED_SECONDS / step_seconds)
        occupied_age = track.age * len(rows) / frame_count
        return bool(
            len(rows) >= max(min_row_count, min(_MIN_SAMPLE_COUNT, len(frame_views)))
            and track.hit_count >= min(_MIN_HIT_RATE * occupied_age, _MIN_HIT_COUNT)
            and (len(frame_views) == 1 or is_standing[rows].mean() < 0.6)
        )

    if seat_rows:
        seat_tracks = {track.seat: track for track in tracks if track.seat is not None}
    else:
        _merge_duplicate_tracks(track_rows, observations.frame_indices, frame_counts)
        seat_tracks = dict(enumerate(_sort_tracks(list(filter(is_seat, track_rows))), start=1))
    # A user's seat in a view that never appeared has no track, but is still reported.
    seats = {row.seat: Seat(row.seat, row.view, np.array(row.edges)) for row in seat_rows}
    seat_numbers = np.full(len(observations), -1)
    for seat_number, track in seat_tracks.items():
        seats[seat_number] = Seat(seat_number, track.view, track.mean_body_box)
        seat_numbers[track_rows[track]] = seat_number
    seated_observations = replace(observations, track_ids=seat_numbers).select_rows(
        seat_numbers >= 0
    )
    order = np.lexsort((seated_observations.track_ids, seated_observations.frame_indices))
    return [seats[seat_number] for seat_number in sorted(seats)], seated_observations.select_rows(
        order
    )


def group_indices(keys: np.ndarray) -> dict[int, np.ndarray]:
    """Map each distinct key, in ascending order, to the indices at which it occurs."""
    order = np.argsort(keys, kind="stable")
    unique_keys, starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique_keys.tolist(), np.split(order, starts[1:]), strict=False))


def _merge_duplicate_tracks(
    track_rows: dict[Track, np.ndarray], frame_indices: np.ndarray, frame_counts: Counter[int]
) -> None:
    """Merge, in place, nearby tracks that are rarely occupied in the same frame."""
    retained_by_view: dict[int, list[Track]] = defaultdict(list)
    for track, rows in sorted(track_rows.items(), key=lambda item: -len(item[1])):
        if len(rows) < max(frame_counts[track.view] / 20, 1):
            continue
        candidates = retained_by_view[track.view]
        candidate_heads = as_boxes([candidate.mean_head_box for candidate in candidates])
        distances = compute_center_distances(track.mean_head_box[None], candidate_heads)[0]
        for index in np.argsort(distances)[: (distances < _MAX_MERGE_DISTANCE).sum()]:
            target_rows = track_rows[candidates[index]]
            is_disjoint = ~np.isin(frame_indices[rows], frame_indices[target_rows])
            if is_disjoint.mean() > 0.8:
                track_rows[candidates[index]] = np.concatenate([target_rows, rows[is_disjoint]])
                del track_rows[track]
                break
        else:
            candidates.append(track)


def _sort_tracks(tracks: list[Track]) -> list[Track]:
    """Sort by view, then by row from the bottom of the frame, then from left to right."""
    center_y = {track: compute_centers(track.mean_head_box)[1] for track in tracks}
    rows: list[list[Track]] = []
    for track in sorted(tracks, key=lambda track: (track.view, -center_y[track])):
        anchor = rows[-1][0] if rows and rows[-1][0].view == track.view else None
        if anchor and center_y[anchor] - center_y[track] < compute_sizes(anchor.mean_head_box):
            rows[-1].append(track)
        else:
            rows.append([track])
    return [track for row in rows for track in sorted(row, key=lambda item: item.mean_head_box[0])]
