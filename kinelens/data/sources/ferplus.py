"""Discovery of FERPlus in its official layouts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kinelens.errors import InputError
from kinelens.formats.clips import Clip
from kinelens.formats.ferplus import (
    EXPRESSIONS,
    Votes,
    read_directory_votes,
    read_pixels,
    read_votes,
)
from kinelens.media.frame import Pixels

SPLIT_DIRECTORIES = {"train": "FER2013Train", "val": "FER2013Valid", "test": "FER2013Test"}
_VOTES_NAME, _PIXELS_NAME = "fer2013new.csv", "fer2013.csv"


@dataclass(frozen=True)
class FerPlus:
    """The votes come from `votes_file`, else from each directory's label.csv.

    The faces come from `pixel_file`, else from the three split directories in `directory`.
    """

    directory: Path
    votes_file: Path | None
    pixel_file: Path | None

    @classmethod
    def find(cls, root: Path) -> FerPlus | None:
        """FERPlus, if `root` is its directory or one of its two CSV files."""
        if root.name.lower().endswith((".tar.gz", ".tgz", ".tar", ".zip")):
            raise InputError(
                f"{root} is an archive. Unpack it, and pass the directory as --data.root."
            )
        if root.is_file() and root.name.lower() not in {_VOTES_NAME, _PIXELS_NAME}:
            return None
        directory = root.parent if root.is_file() else root
        files = {path.name.lower(): path for path in directory.iterdir()}
        votes, pixels = files.get(_VOTES_NAME), files.get(_PIXELS_NAME)
        # The published repository keeps the directories in data/, with a label.csv but no faces.
        image_roots = [
            candidate
            for candidate in (directory, directory / "data")
            if any((candidate / name).is_dir() for name in SPLIT_DIRECTORIES.values())
        ]
        has_faces = any(next(path.glob("FER2013*/*.png"), None) for path in image_roots)
        if pixels and (root == pixels or not has_faces):
            if not votes:
                raise InputError(f"{pixels} needs FERPlus's votes, {_VOTES_NAME}, beside it.")
            return cls(directory, votes, pixels)
        if votes and not image_roots:
            raise InputError(
                f"{votes} holds only votes. Put {_PIXELS_NAME} beside it, or the directories "
                f"{', '.join(SPLIT_DIRECTORIES.values())}."
            )
        return cls(image_roots[0], votes, None) if image_roots else None

    @property
    def faces(self) -> list[Clip]:
        """A face for each row that has a majority label."""
        return [
            Clip(self._get_image_path(face), label, split=face.split, location=face.location)
            for face in self._votes
            if (label := face.majority_label)
        ]

    @cached_property
    def vote_counts(self) -> dict[Path, dict[str, int]]:
        return {
            self._get_image_path(face): dict(zip(EXPRESSIONS, face.counts, strict=False))
            for face in self._votes
            if face.majority_label
        }

    @property
    def all_faces(self) -> list[Clip]:
        """Every face that the votes name, once, with or without a label."""
        labels = {
            self._get_image_path(face): "" for face in self._votes if face.image_number is not None
        }
        labels |= {face.path: face.label for face in self.faces}
        return [Clip(path, label) for path, label in labels.items()]

    @cached_property
    def sheet_pixels(self) -> dict[Path, Pixels | str]:
        """The faces of `pixel_file`, keyed by the paths that they have in the directory layout."""
        pixels = read_pixels(self.pixel_file, self._votes) if self.pixel_file else []
        # Of two rows with one name, the one with a label holds the face.
        rows = sorted(
            zip(self._votes, pixels, strict=False), key=lambda row: bool(row[0].majority_label)
        )
        return {
            self._get_image_path(face): image
            for face, image in rows
            if face.image_number is not None
        }

    @cached_property
    def _votes(self) -> list[Votes]:
        if self.votes_file:
            return read_votes(self.votes_file)
        return [
            face
            for split, name in SPLIT_DIRECTORIES.items()
            if (self.directory / name).is_dir()
            for face in read_directory_votes(self.directory / name / "label.csv", split)
        ]

    def _get_image_path(self, face: Votes) -> Path:
        return self.directory / SPLIT_DIRECTORIES[face.split] / face.name
