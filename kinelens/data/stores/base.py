"""The interface through which splitting and DataModules read files."""

from abc import ABC, abstractmethod
from pathlib import Path

from kinelens.formats.clips import Clip


class SampleStore(ABC):
    """Reads the files of clips. `inspect` runs before the split is drawn, and `load` after it.

    Both return the readable clips, and an error message for each of the others.
    """

    def __init__(self) -> None:
        self.fingerprints: dict[Path, str] = {}
        """The content fingerprint of each inspected file."""
        self.fingerprint_aliases: dict[str, str] = {}
        """Maps the fingerprints that older checkpoints store to those in `fingerprints`."""

    @abstractmethod
    def inspect(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        """Validate and fingerprint the files of `clips`."""

    def add_idle_clips(self, clips: list[Clip], idle_label: str) -> list[Clip]:
        """Return the inspected `clips` plus clips of their recordings' unlabelled time."""
        return clips

    def load(self, clips: list[Clip]) -> tuple[list[Clip], list[str]]:
        """Prepare the samples of `clips`, which have their splits."""
        return clips, []

    def get_samples(self, clip: Clip) -> list[Clip]:
        """Return the intervals of `clip` that become dataset items."""
        return [clip]
