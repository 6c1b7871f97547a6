"""FERPlus's files: the votes, FER-2013's pixels, and lists of faces."""

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinelens.errors import InputError
from kinelens.formats.table import Row, parse_rows, read_headerless_table, read_table
from kinelens.formats.text import read_text

EXPRESSIONS = (
    "neutral",
    "happiness",
    "surprise",
    "sadness",
    "anger",
    "disgust",
    "fear",
    "contempt",
)
IMAGE_SIZE = 48
_VOTE_COLUMNS = (*EXPRESSIONS, "unknown", "NF")
_SPLITS_BY_USAGE = {"training": "train", "publictest": "val", "privatetest": "test"}
_IMAGE_NAME = re.compile(r"fer(\d{7})", re.IGNORECASE)
_MAX_ORDER_INVERSIONS = 4
_MAX_PIXEL_SHEET_BYTES = 1_000_000_000
_LISTED_FILE = re.compile(r".+?\.(jpe?g|png|bmp|tiff?|webp|gif|p[gp]m)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Votes:
    """One face's votes for each expression, `unknown` and `NF`, with single votes zeroed."""

    image_number: int | None
    split: str
    counts: tuple[int, ...]
    location: str

    @property
    def name(self) -> str:
        return f"fer{self.image_number:07}.png"

    @property
    def majority_label(self) -> str | None:
        """The expression with more than half of the votes, if there is one."""
        max_count = max(self.counts[: len(EXPRESSIONS)])
        return (
            EXPRESSIONS[self.counts.index(max_count)] if 2 * max_count > sum(self.counts) else None
        )


def read_votes(path: Path) -> list[Votes]:
    """Read fer2013new.csv."""
    columns = {"usage": (), "name": ("Image name",), **dict.fromkeys(_VOTE_COLUMNS, ())}
    return _parse_vote_rows(path, read_table(path, columns, list(columns)), None)


def read_directory_votes(path: Path, split: str) -> list[Votes]:
    """Read the label.csv of one split's directory."""
    rows = read_headerless_table(path, ("name", "box", *_VOTE_COLUMNS))
    data_rows = itertools.dropwhile(
        lambda row: not re.search(r"\d", row["NF"]) and not _IMAGE_NAME.search(row["name"]), rows
    )
    return _parse_vote_rows(path, list(data_rows), split)


def read_pixels(path: Path, votes: Sequence[Votes]) -> list[NDArray[np.uint8] | str]:
    """From fer2013.csv, the face (48, 48) of each row of votes, or an error message."""
    columns = {"pixels": (), "usage": ()}
    rows = read_table(path, columns, list(columns), max_bytes=_MAX_PIXEL_SHEET_BYTES)
    advice = "It has no names, so its rows and those of the votes must match one to one."
    if len(rows) != len(votes):
        raise InputError(f"{path} has {len(rows):,} faces for {len(votes):,} votes. {advice}")
    for row, face in zip(rows, votes, strict=True):
        if _SPLITS_BY_USAGE.get(row.get_keyword("usage")) != face.split:
            raise InputError(f"{row.location}: the usage is not that of {face.location}. {advice}")
    # The published votes are sorted by name, except for a few faces that are listed twice.
    named_votes = [face for face in votes if face.image_number is not None]
    inversions = [b for a, b in itertools.pairwise(named_votes) if b.name < a.name]
    if len(inversions) > _MAX_ORDER_INVERSIONS:
        raise InputError(f"{inversions[0].location}: the rows were sorted, unlike {path}. {advice}")
    return [_parse_pixels(row) for row in rows]


def read_face_list(path: Path) -> set[str]:
    """The key (see `get_face_keys`) of each line's face. Further columns are ignored."""
    lines = [line.strip().replace("\\", "/") for line in read_text(path).splitlines()]
    names = [re.split("[,;\t]", line)[0].strip('" ') for line in lines if line]
    first_words = [name.partition(" ")[0] for name in names]
    # Without an extension, a space separates columns only if the first words are distinct.
    if len(set(first_words)) == len(set(names)) and not re.search("[,;\t]", "".join(lines)):
        names = first_words
    files = [match[0] if (match := _LISTED_FILE.match(line)) else "" for line in lines if line]
    return {
        max(get_face_keys(Path(file.strip('"') or name)), key=len)
        for file, name in zip(files, names, strict=True)
    }


def get_face_keys(path: Path) -> set[str]:
    """The keys that match `path` in a list: each suffix of it, lower case and without extension."""
    if ferplus_name := _IMAGE_NAME.search(path.name):  # Published lists add prefixes.
        return {ferplus_name[0].casefold()}
    parts = [part.casefold() for part in (*path.parent.parts, path.stem.removesuffix("_aligned"))]
    return {"/".join(parts[index:]) for index in range(len(parts))}


def _parse_vote_rows(path: Path, rows: list[Row], split: str | None) -> list[Votes]:
    first_votes: dict[int | None, Votes] = {}

    def parse_row(row: Row) -> Votes:
        face = _parse_votes(row, split)
        first_face = (
            first_votes.setdefault(face.image_number, face) if face.majority_label else face
        )
        if (first_face.majority_label, first_face.split) != (face.majority_label, face.split):
            raise ValueError(f"{face.name} has another label or usage in {first_face.location}")
        return face

    votes = parse_rows(path, rows, parse_row)
    if not votes:
        raise InputError(f"{path}: the file has no votes.")
    return votes


def _parse_votes(row: Row, split: str | None) -> Votes:
    if not (split := split or _SPLITS_BY_USAGE.get(row.get_keyword("usage"))):
        raise ValueError(f"the usage '{row['usage']}' is not Training, PublicTest or PrivateTest")
    counts = [_parse_count(row, column) for column in _VOTE_COLUMNS]
    name = _IMAGE_NAME.search(row["name"])
    filtered_counts = tuple(count if count > 1 else 0 for count in counts)
    face = Votes(name and int(name[1]), split, filtered_counts, row.location)
    if not name and (row["name"] or face.majority_label):  # Rows that show no face have no name.
        raise ValueError(f"the image name '{row['name']}' is not like fer0000123.png")
    return face


def _parse_count(row: Row, column: str) -> int:
    with suppress(ValueError):
        if (count := float(row[column].replace(",", "."))).is_integer() and count >= 0:
            return int(count)
    raise ValueError(f"the votes for {column} ('{row[column]}') are not a non-negative integer")


def _parse_pixels(row: Row) -> NDArray[np.uint8] | str:
    try:
        values = np.fromstring(row["pixels"], np.int64, sep=" ")
    except ValueError:
        values = np.zeros(0, np.int64)
    if len(values) != IMAGE_SIZE * IMAGE_SIZE or values.min() < 0 or values.max() > 255:
        return f"{row.location} does not hold {IMAGE_SIZE * IMAGE_SIZE:,} numbers from 0 to 255"
    return values.astype(np.uint8).reshape(IMAGE_SIZE, IMAGE_SIZE)
