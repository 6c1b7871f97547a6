"""A seeded property test: editing a shift's files never gives a wrong count or verdict."""

import itertools
import random
from datetime import datetime, timedelta

import pytest

from kinelens.analysis.rods.count import count_rods
from kinelens.errors import InputError
from tests.fakes import CYCLE
from tests.shift_footage import (
    ENCODINGS,
    FRAME_RATE,
    ROD_COUNT,
    create_motion_predictor,
    encode_frames,
    generate_shift,
)

VARIANTS_PER_EDIT = 35
CLOCK_FORMATS = ("ch01_%Y%m%d%H%M%S", "%Y-%m-%d %H-%M-%S", "%Y%m%d_%H%M%S")


def sample_pieces(edit, frame_count, rng):
    """Return (start, stop) frame indices in playback order. A dropped piece is empty."""
    min_count = {"encode": 1, "drop": 3}.get(edit, 2)
    piece_count = 1 if edit == "encode" else rng.randint(min_count, 4)
    length = frame_count // piece_count
    cuts = [index * length + rng.randint(-20, 20) for index in range(1, piece_count)]
    pieces = list(itertools.pairwise([0, *cuts, frame_count]))
    if edit == "overlap":
        pieces = [(max(start - rng.randint(4, 50), 0), stop) for start, stop in pieces]
    elif edit == "drop":
        pieces[rng.randrange(1, piece_count - 1)] = (0, 0)
    elif edit == "reorder":
        while pieces == sorted(pieces):
            rng.shuffle(pieces)
    elif edit == "duplicate":
        start = rng.randrange(frame_count - 100)
        pieces.insert(rng.randint(0, piece_count), (start, start + rng.randint(60, 100)))
    return pieces


def write_pieces(directory, frames, pieces, rng):
    naming = rng.choice(["clock", "number", "letter"])
    clock_format, encoding = rng.choice(CLOCK_FORMATS), rng.choice(list(ENCODINGS))
    paths = []
    for index, (start, stop) in enumerate(pieces):
        if start == stop:
            continue
        time = datetime(2027, 1, 7, 23, 59, 40) + timedelta(seconds=start / FRAME_RATE)
        name = {"clock": f"{time:{clock_format}}", "number": f"part{index}", "letter": ""}[naming]
        encoding = rng.choice(list(ENCODINGS)) if rng.random() < 0.3 else encoding
        path = directory / str(index) / (name or "vwxyz"[index])
        paths.append(encode_frames(path, frames[start:stop], encoding))
    return paths


@pytest.mark.parametrize("edit", ["encode", "cut", "overlap", "drop", "reorder", "duplicate"])
def test_no_variant_has_a_wrong_count_or_verdict(tmp_path, edit):
    failures = []
    for seed in range(VARIANTS_PER_EDIT):
        rng = random.Random(f"{edit} {seed}")
        frames, _ = generate_shift(seed % 5)
        pieces = sample_pieces(edit, len(frames), rng)
        paths = write_pieces(tmp_path / str(seed), frames, pieces, rng)
        try:
            count = count_rods(paths, create_motion_predictor(), CYCLE)
        except InputError as error:
            if edit not in {"reorder", "duplicate"}:
                failures.append((seed, pieces, str(error)))
            continue
        confirmed = count.count_status("confirmed")
        verdicts = [count.summary(1, claim)["verdict"] for claim in (ROD_COUNT, ROD_COUNT + 1)]
        is_correct = confirmed <= ROD_COUNT and verdicts[0] != "short"
        if edit in {"encode", "cut"}:
            is_correct = (confirmed, verdicts) == (ROD_COUNT, ["supported", "short"])
        elif edit == "overlap":
            is_correct &= confirmed == ROD_COUNT or verdicts[0] == "needs review"
        if not is_correct:
            failures.append((seed, pieces, [path.name for path in paths], confirmed, verdicts))
    assert not failures
