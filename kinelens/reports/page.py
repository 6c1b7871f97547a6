"""The base of the HTML reports: translations, thumbnails, and links into the footage."""

import base64
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol
from urllib.parse import quote

import jinja2
import yaml

from kinelens.analysis.recording.model import Recording, Span
from kinelens.formats.class_names import CLASS_SPELLINGS
from kinelens.formats.json_file import write_json
from kinelens.formats.paths import get_relative_path
from kinelens.formats.times import format_duration

Language = Literal["en", "zh"]
_PACKAGE_DIRECTORY = Path(__file__).parent
_MAX_STRIP_ROW_SECONDS = 3600
_THUMBNAILS_PER_ROW = 8
_PLURAL = re.compile(r"(\{(\w+)\} \w+)\(s\)")
# Class names that the reports translate. All others are user-defined and shown unchanged.
_TRANSLATED_NAMES = frozenset(
    {
        "uncertain",
        "other",
        "teaching",
        "desk work",
        "phone use",
        "confirmed",
        "doubtful",
        "rejected",
    }
    | {"pull_rod", "loosen_rod", "unscrew_rod", "put_down_rod", "idle"}
    | CLASS_SPELLINGS.keys()
)


class ThumbnailSource(Protocol):
    def read_jpeg(self, start: float, end: float, /) -> bytes | None: ...


class VideoLink(NamedTuple):
    file_index: int
    time: float
    text: str


class StripRow(NamedTuple):
    """`blocks` hold left and right edges as fractions of the row, and `slots` recording times."""

    blocks: list[tuple[Span, float, float]]
    slots: list[tuple[float, float]]


@cache
def load_messages() -> dict[str, Sequence[str]]:
    catalogs = (
        yaml.load(path.read_bytes(), yaml.CSafeLoader)
        for path in _PACKAGE_DIRECTORY.glob("messages/*.yaml")
    )
    return {
        key: texts for catalog in (CLASS_SPELLINGS, *catalogs) for key, texts in catalog.items()
    }


def translate_message(key: str, language: Language, /, **values: object) -> str:
    """Format the message `key` with `values`. A "(s)" after a value follows its count."""
    text = load_messages()[key][language == "zh"]
    text = _PLURAL.sub(lambda match: match[1] + "s" * (values[match[2]] != 1), text)
    return text.format(**values)


def translate_label(label: str, language: Language) -> str:
    return translate_message(label, language) if label in _TRANSLATED_NAMES else label


def write_page(path: Path, template: str, language: Language, **context: object) -> None:
    """Render `template` to `path`. The page is streamed: it may embed many images."""

    def translate(key: str, /, **values: object) -> str:
        return translate_message(key, language, **values)

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PACKAGE_DIRECTORY / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clock": format_duration,
        "translate": translate,
        "percent": lambda fraction: f"{fraction:.1%}",
        "amount": lambda value: f"{value:.10g}",
    }
    # Imported macros see only the globals.
    environment.globals |= {"language": language, "translate": translate, **context}
    with path.open("w", encoding="utf-8") as file:
        file.writelines(environment.get_template(template).generate())


class Page:
    """One report. Templates call its methods."""

    def __init__(
        self,
        recording: Recording,
        output_directory: Path,
        language: Language,
        thumbnails: ThumbnailSource | None,
    ) -> None:
        self.recording, self.output_directory, self.language = recording, output_directory, language
        self._thumbnails = thumbnails
        self._file_indices = {file.path: index for index, file in enumerate(recording.files)}
        self._name_counts = Counter(file.path.name for file in recording.files)

    def translate(self, key: str, /, **values: object) -> str:
        return translate_message(key, self.language, **values)

    def translate_label(self, label: str) -> str:
        return translate_label(label, self.language)

    def describe_coverage(self, summary: Mapping[str, Any]) -> str:
        """Describe how much of the recording was analysed."""
        analysed, total = summary["analysed_seconds"], summary["seconds"]
        times = {"analysed": format_duration(analysed), "total": format_duration(total)}
        return self.translate(
            "basis", share=f"{analysed / total:.1%}", files=len(summary["files"]), **times
        )

    def get_file_name(self, path: Path) -> str:
        """Include the directory if several files have this name."""
        is_ambiguous = self._name_counts[path.name] > 1
        return f"{path.parent.name}/{path.name}" if is_ambiguous else path.name

    def create_link(self, time: float, is_end: bool = False) -> VideoLink:
        return self.create_file_link(*self.recording.to_file_time(time, is_end))

    def create_file_link(self, path: Path, time: float) -> VideoLink:
        prefix = f"{self.get_file_name(path)} " if len(self._file_indices) > 1 else ""
        return VideoLink(self._file_indices[path], time, prefix + format_duration(time))

    def get_thumbnail_url(self, start: float, end: float) -> str | None:
        jpeg = self._thumbnails and self._thumbnails.read_jpeg(start, end)
        return self.to_data_url(jpeg) if jpeg else None

    def to_data_url(self, jpeg: bytes) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    def list_video_sources(self) -> list[dict[str, str]]:
        """The URLs are relative, so the report can be moved together with its videos."""
        return [
            {
                "name": self.get_file_name(file.path),
                "url": _to_url(get_relative_path(file.path, self.output_directory)),
            }
            for file in self.recording.files
        ]

    def layout_strip_rows(self, spans: Sequence[Span]) -> Iterator[StripRow]:
        """Divide the recording into rows of at most an hour, with blocks and thumbnail slots."""
        row_count = math.ceil(self.recording.seconds / _MAX_STRIP_ROW_SECONDS)
        length = self.recording.seconds / row_count
        spans_and_gaps = [*spans, *(Span("", gap.start, gap.end) for gap in self.recording.gaps)]
        for row_index in range(row_count):
            start, end = row_index * length, (row_index + 1) * length
            step = length / _THUMBNAILS_PER_ROW
            blocks = [
                (s, (max(s.start, start) - start) / length, (min(s.end, end) - start) / length)
                for s in spans_and_gaps
                if s.start < end and s.end >= start
            ]
            slots = [(start + i * step, start + (i + 1) * step) for i in range(_THUMBNAILS_PER_ROW)]
            yield StripRow(blocks, slots)

    def write(self, template: str, summary: Mapping[str, Any], **context: object) -> None:
        """Write summary.json and report.html."""
        write_json(self.output_directory / "summary.json", self._relativize_paths(summary))
        path = self.output_directory / "report.html"
        write_page(path, template, self.language, page=self, summary=summary, **context)

    def _relativize_paths(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self._relativize_paths(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._relativize_paths(item) for item in value]
        return get_relative_path(value, self.output_directory) if isinstance(value, Path) else value


def _to_url(path: str) -> str:
    return Path(path).as_uri() if Path(path).is_absolute() else quote(path)
