"""Matching a lesson's seats to those that earlier lessons in its room have numbered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinelens.analysis.lesson.seats import Seat
from kinelens.detection.boxes import (
    Boxes,
    as_boxes,
    compute_center_distances,
    compute_centers,
    compute_sizes,
    estimate_head_boxes,
    solve_assignment,
)
from kinelens.formats.seats import SeatRow

# The camera motions that are searched. Shifts are fractions of the frame's width.
_SHIFTS, _ZOOMS = np.linspace(-0.08, 0.08, 65), np.linspace(0.9, 1.1, 11)
_SHIFT_PRIOR, _ZOOM_PRIOR = 0.1, 0.2  # Rows of seats also match when shifted by one seat.
# Distances are in face sizes.
_VOTE_DISTANCE, _CLOSE_DISTANCE, _MAX_DISTANCE = 0.6, 1.0, 2.0
_MIN_CLOSE_FRACTION = 0.5
_MIN_FIT_COUNT = 6


@dataclass(frozen=True)
class RoomMatch:
    """The room's number for each of a lesson's seats.

    Args:
        numbers: Maps the lesson's seat numbers to the room's.
        views: Maps the lesson's views to the room's.
        new_rows: The seats that the room did not have.
    """

    numbers: dict[int, int]
    views: dict[int, int]
    new_rows: list[SeatRow]


class _Registration(NamedTuple):
    """`boxes` are the lesson's, in the room's coordinates. `matches` map indices to the room's."""

    boxes: Boxes
    matches: dict[int, int]
    score: float


def match_room(
    seats: Sequence[Seat], view_sizes: Mapping[int, tuple[int, int]], rows: Sequence[SeatRow]
) -> RoomMatch:
    """A seat that is not among `rows`, the room's seats, gets the next unused number."""
    seats_by_view = {s.view: [seat for seat in seats if seat.view == s.view] for s in seats}
    rows_by_view = {r.view: [row for row in rows if row.view == r.view] for r in rows}
    result, room_views = RoomMatch({}, {}, []), list(rows_by_view)
    registrations = [
        [_register_view(view_seats, view_sizes[view], r) for r in rows_by_view.values()]
        for view, view_seats in seats_by_view.items()
    ]
    scores = np.array([[item.score for item in row] for row in registrations])
    view_matches = solve_assignment(scores) if scores.size else {}
    next_number = max((row.seat for row in rows), default=0) + 1
    for view_index, (view, view_seats) in enumerate(seats_by_view.items()):
        frame_size, boxes = view_sizes[view], as_boxes([seat.box for seat in view_seats])
        room_view = max([0, *room_views, *result.views.values()]) + 1
        matches: dict[int, int] = {}
        if view_index in view_matches:
            room_view = room_views[view_matches[view_index]]
            frame_size = rows_by_view[room_view][0].frame_size or frame_size
            boxes, matches, _ = registrations[view_index][view_matches[view_index]]
        result.views[view] = room_view
        for index, seat in enumerate(view_seats):
            if index in matches:
                result.numbers[seat.number] = rows_by_view[room_view][matches[index]].seat
                continue
            number = result.numbers[seat.number] = next_number + len(result.new_rows)
            edges = tuple(boxes[index].tolist())
            result.new_rows.append(SeatRow("", number, room_view, edges, frame_size))
    return result


def _register_view(
    seats: Sequence[Seat], frame_size: tuple[int, int], rows: Sequence[SeatRow]
) -> _Registration:
    """Its score is 0 if too few seats coincide for the views to be the same."""
    room_size = rows[0].frame_size or frame_size
    room_heads = estimate_head_boxes(as_boxes([row.scale_box(room_size) for row in rows]))
    boxes = as_boxes([seat.box for seat in seats]) * room_size[0] / frame_size[0]
    boxes = _search_motion(boxes, room_heads, room_size)
    for _ in range(2):
        heads = estimate_head_boxes(boxes)
        matches = _match_heads(heads, room_heads, _CLOSE_DISTANCE)
        if len(matches) >= _MIN_FIT_COUNT:
            boxes = _fit_similarity(boxes, heads[[*matches]], room_heads[[*matches.values()]])
    heads = estimate_head_boxes(boxes)
    close_count = len(_match_heads(heads, room_heads, _CLOSE_DISTANCE))
    is_same_view = close_count >= _MIN_CLOSE_FRACTION * min(len(heads), len(room_heads))
    matches = _match_heads(heads, room_heads, _MAX_DISTANCE)
    return _Registration(boxes, matches, close_count * is_same_view)


def _search_motion(boxes: Boxes, room_heads: Boxes, room_size: tuple[int, int]) -> Boxes:
    """Return `boxes` after the zoom and shift that most pairs of seats vote for."""
    center, shifts = np.array(room_size * 2) / 2, _SHIFTS * room_size[0]
    shift_prior = np.exp(-0.5 * (_SHIFTS / _SHIFT_PRIOR) ** 2)[:, None]
    best_vote, best_boxes = 0.0, boxes
    for zoom in _ZOOMS:
        zoomed_boxes = (boxes - center) * zoom + center
        heads = estimate_head_boxes(zoomed_boxes)
        offsets = compute_centers(room_heads) - compute_centers(heads)[:, None]  # (N, M, 2)
        is_near = np.abs(offsets).max(axis=2) < 1.2 * shifts[-1]
        scales = _VOTE_DISTANCE * compute_sizes(room_heads)[is_near.nonzero()[1]]
        x_votes, y_votes = (  # (shifts, pairs)
            shift_prior * np.exp(-0.5 * ((shifts[:, None] - values) / scales) ** 2)
            for values in offsets[is_near].T
        )
        votes = x_votes @ y_votes.T * np.exp(-0.5 * ((zoom - 1) / _ZOOM_PRIOR) ** 2)
        if votes.max() > best_vote:
            shift = shifts[list(np.unravel_index(votes.argmax(), votes.shape))]
            best_vote, best_boxes = votes.max(), zoomed_boxes + np.tile(shift, 2)
    return best_boxes


def _match_heads(heads: Boxes, room_heads: Boxes, max_distance: float) -> dict[int, int]:
    distances = compute_center_distances(heads, room_heads)
    return solve_assignment((max_distance - distances).clip(min=0) ** 2)


def _fit_similarity(boxes: Boxes, heads: Boxes, room_heads: Boxes) -> Boxes:
    """Move `boxes` by the zoom, rotation and shift that best map `heads` to `room_heads`."""
    points, sources, targets = (compute_centers(b) @ [1, 1j] for b in (boxes, heads, room_heads))
    factor, shift = np.polyfit(sources, targets, 1)
    points = factor * points + shift
    centers = np.column_stack([points.real, points.imag])
    half_sizes = abs(factor) * (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.hstack([centers - half_sizes, centers + half_sizes])
