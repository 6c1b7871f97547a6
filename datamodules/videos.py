"""What the DataModules of labelled video share: discovery, the region and idle time."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from jsonargparse.typing import PositiveFloat

from datamodules.file_classification import FileClassificationDataModule
from kinelens.data.sources.discovery import find_clips
from kinelens.formats.clips import Clip
from kinelens.media.region import Region


class VideoDataModule(FileClassificationDataModule):
    """Labelled intervals of videos.

    Args:
        region: Crop frames to x,y,width,height, in pixels or in fractions of the frame.
        fully_labelled: All work in the sheet's recordings is labelled, so the rest is idle.
        idle_label: The class name of that idle time.
        video_dir: The directory that a list's paths start from, or that holds an export's videos.
        frame_rate: Converts the frame numbers of a sheet or an export to seconds.
    """

    def __init__(
        self,
        root: Path | None = None,
        *,
        region: str | None = None,
        fully_labelled: bool = False,
        idle_label: str = "idle",
        video_dir: Path | None = None,
        frame_rate: PositiveFloat | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(root, **kwargs)
        self.region = Region.parse(region)
        self.idle_label = idle_label if fully_labelled else None
        self.video_dir = Path(video_dir).expanduser().resolve() if video_dir else None
        self.frame_rate = frame_rate

    def read_clips(self) -> list[Clip]:
        return self._find_clips(labelled=True)

    def read_unlabelled(self) -> list[Clip]:
        return self._find_clips(labelled=False)

    def get_step_durations(self) -> dict[str, list[float]]:
        """Return the durations of each class's training and validation segments."""
        durations: dict[str, list[float]] = {name: [] for name in self.classes}
        for clip in self.splitter.clips:
            if clip.split != "test":
                durations[clip.label].append(clip.span[1] - clip.start)
        return durations

    def _find_clips(self, labelled: bool) -> list[Clip]:
        return find_clips(
            self.root,
            labelled,
            video_dir=self.video_dir,
            frame_rate=self.frame_rate,
            column_map=self.column_map,
        )

    def _resolve_region(self) -> tuple[Region | None, bool]:
        """Return the region, and whether to take a missing frame size from the videos."""
        region, run, infer_frame_size = self.region, self.source_run, True
        if region and run and str(region) == run.metadata.data.preprocessing.region:
            region = replace(region, frame_size=run.metadata.data.preprocessing.region_frame_size)
            infer_frame_size = run.is_parent  # Format version 1 stored no frame size.
        return region, infer_frame_size
