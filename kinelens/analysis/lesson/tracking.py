"""Tracking of head detections within one view. `assign_seats` later selects the seats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    compute_center_distances,
    compute_centers,
    compute_sizes,
    contains_centers,
    estimate_head_boxes,
    solve_assignment,
)
from kinelens.detection.finder import Students
from kinelens.formats.seats import SeatRow

# Distances are in face sizes.
_MAX_MATCH_DISTANCE = 2.0
_UPWARD_WEIGHT = 0.6  # A student who stands up moves further than one who leans.
_MIN_HEAD_DISTANCE = 1.5  # Below this, the classifier would label the neighbouring student.
_CONFIRMATION_HITS = 10
_MAX_VACANT_SAMPLES = 15


@dataclass(eq=False)
class Track:
    """A position where a head is detected repeatedly. Boxes are in the pixels of its view.

    Args:
        seat: The seat number from the user's sheet. Such a track's `mean_body_box` is fixed.
        hit_count: Detector runs that matched this track.
        age: Detector runs since this track was created.
        is_detected: Whether the latest detector run matched it.
    """

    view: int
    mean_head_box: Boxes
    mean_body_box: Boxes
    head_box: Boxes
    body_box: Boxes
    seat: int | None = None
    is_face_visible: bool = False
    hit_count: int = 0
    age: int = 0
    is_detected: bool = False
    vacant_sample_count: int = 0

    @classmethod
    def from_seat_row(cls, row: SeatRow, frame_size: tuple[int, int]) -> Track:
        boxes = as_boxes(row.scale_box(frame_size))
        head_box = estimate_head_boxes(boxes)[0]
        return cls(row.view, head_box, boxes[0], head_box, boxes[0], row.seat)

    @property
    def is_confirmed(self) -> bool:
        min_hit_count = min(max(self.age / 4, 2), 3 * _CONFIRMATION_HITS)
        return self.seat is not None or self.hit_count >= min_hit_count

    def add_detection(self, head_box: Boxes, body_box: Boxes, is_face_visible: bool) -> None:
        self.hit_count += 1
        weight = 1 / min(self.hit_count, 3 * _CONFIRMATION_HITS)
        if self.seat is None:
            self.mean_body_box = self.mean_body_box + weight * (body_box - self.mean_body_box)
        if self.seat is None or contains_centers(self.mean_body_box[None], head_box[None]).item():
            self.mean_head_box = self.mean_head_box + weight * (head_box - self.mean_head_box)
        self.head_box, self.body_box = head_box, body_box
        self.is_face_visible, self.is_detected = is_face_visible, True


class Tracker:
    def __init__(self, view: int, initial_tracks: Sequence[Track]) -> None:
        self._view, self._tracks = view, list(initial_tracks)

    def update_tracks(self, detections: Students) -> None:
        """Match each detection to the nearest track, or start a new track for it."""
        self._tracks = [
            track
            for track in self._tracks
            if track.is_confirmed or track.vacant_sample_count < _MAX_VACANT_SAMPLES
        ]
        matches = solve_assignment(self._compute_affinity(detections.heads).T)
        for track in self._tracks:
            track.age += 1
            track.is_detected = False
            track.head_box, track.body_box = track.mean_head_box, track.mean_body_box
        for index, (head, body) in enumerate(zip(detections.heads, detections.boxes, strict=True)):
            if index not in matches:
                self._tracks.append(Track(self._view, head, body, head, body, age=1))
            track = self._tracks[matches.get(index, -1)]
            track.add_detection(head, body, bool(detections.face_seen[index]))

    def select_tracks(self) -> list[Track]:
        """Return the tracks to classify: detected ones, and those that may be a lowered head."""
        selected_tracks = [track for track in self._tracks if track.is_detected]
        missed_tracks = [track for track in self._tracks if not track.is_detected]
        for track in sorted(missed_tracks, key=lambda track: -track.hit_count):
            selected_heads = as_boxes([other.head_box for other in selected_tracks])
            distances = compute_center_distances(track.head_box[None], selected_heads)
            was_occupied = track.hit_count >= 2 and not track.vacant_sample_count
            if (track.is_confirmed or was_occupied) and (distances >= _MIN_HEAD_DISTANCE).all():
                selected_tracks.append(track)
        return selected_tracks

    def update_occupancy(self, occupied_tracks: Sequence[Track]) -> None:
        for track in self._tracks:
            is_occupied = track in occupied_tracks
            track.vacant_sample_count = 0 if is_occupied else track.vacant_sample_count + 1

    def _compute_affinity(self, heads: Boxes) -> np.ndarray:
        """Return (tracks, detections), zero where a pair cannot match."""
        track_heads = as_boxes([track.mean_head_box for track in self._tracks])
        track_sizes = compute_sizes(track_heads)[:, None]
        offsets = compute_centers(heads) - compute_centers(track_heads)[:, None]
        offsets /= track_sizes[..., None]
        offsets[..., 1] *= np.where(offsets[..., 1] < 0, _UPWARD_WEIGHT, 1)
        # A head of another size is at another distance from the camera.
        depth_offsets = 3 * np.log(compute_sizes(heads) / track_sizes)
        affinity = _MAX_MATCH_DISTANCE**2 - (offsets**2).sum(axis=2) - depth_offsets**2
        priors = np.ones((len(self._tracks), 1))
        for index, track in enumerate(self._tracks):
            if track.seat is None:
                priors[index] = min(track.hit_count / _CONFIRMATION_HITS, 1)
            else:  # The head may be above a user's seat box (standing), but not beside it.
                extended_box = as_boxes(track.mean_body_box * (1, 0, 1, 1))
                affinity[index, ~contains_centers(extended_box, heads)[0]] = 0
        return np.where(affinity > 0, affinity + priors, 0)
