"""Parsing and formatting of times within a video."""

import re
import unicodedata
from typing import Literal

TimeUnit = Literal[
    "unspecified", "seconds", "clock", "milliseconds", "minutes", "hours", "frames", "timecode"
]
FRAME_RATE_FLAG = "--data.frame_rate (--frame_rate with --truth)"
TIMECODE = re.compile(r"(\d+:\d\d:\d\d)[:;](\d\d)")

_SECONDS_PER_UNIT = {"milliseconds": 0.001, "minutes": 60.0, "hours": 3600.0}
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?|\.\d+)\s*(?:s|sec|秒)?")
_WITH_UNITS = re.compile(
    r"(?:(\d+)\s*(?:h|小时|时))?\s*(?:(\d+)\s*(?:min|m|分钟|分))?\s*(?:(\d+(?:\.\d+)?)\s*(?:s|秒))?"
)
_EXCEL_NUMBER = re.compile(r"\d{1,3}(,\d{3})+\.\d+|\d(\.\d+)?e[+-]?0?\d")
_GROUPED_WITH_DECIMAL_COMMA = re.compile(r"\d{1,3}([. ]\d{3})+,\d+")
_GROUPED_INTEGER = re.compile(r"[1-9]\d{0,2}([,. ]\d{3})+")
_AMBIGUOUS_COMMA = re.compile(r"[1-9]\d{0,2},\d{3}")
_HOURS_AND_MINUTES = re.compile(r"(\d+):(\d\d):00")
# Users round the end of a recording up to the next second.
_END_TOLERANCE_SECONDS = 1.0


def parse_time(
    text: str, unit: TimeUnit, decimal_comma: bool = False, frame_rate: float | None = None
) -> float:
    """Convert `text`, which is in `unit`, to seconds. Raises ValueError with the cause."""
    if unit == "clock" and re.fullmatch(r"\d+[.,][0-5]\d", text):
        raise ValueError(f"'{text}' could be seconds or minutes.seconds; write it with a colon")
    if unit in {"unspecified", "seconds", "clock"}:
        return parse_seconds(text, decimal_comma)
    if unit in _SECONDS_PER_UNIT:
        return round(_parse_quantity(text, unit, decimal_comma) * _SECONDS_PER_UNIT[unit], 6)
    if not frame_rate:
        raise ValueError(f"'{text}' counts frames, and the frame rate is unknown")
    if unit == "frames":
        return _parse_quantity(text, unit, decimal_comma) / frame_rate
    if not (timecode := TIMECODE.fullmatch(text)):
        raise ValueError(f"'{text}' is not a timecode (hh:mm:ss:ff)")
    return parse_seconds(timecode[1]) + int(timecode[2]) / frame_rate


def parse_seconds(text: str, decimal_comma: bool = False) -> float:
    """Parse seconds, `mm:ss`, `hh:mm:ss.f` or `1m30s`. Raises ValueError with the cause."""
    normalized_text = unicodedata.normalize("NFKC", text).strip().lower()
    if _EXCEL_NUMBER.fullmatch(normalized_text):
        return float(normalized_text.replace(",", ""))
    if _GROUPED_WITH_DECIMAL_COMMA.fullmatch(normalized_text):
        return float(re.sub("[. ]", "", normalized_text).replace(",", "."))
    if not decimal_comma and _AMBIGUOUS_COMMA.fullmatch(normalized_text):
        raise ValueError(
            f"'{text}' could be {normalized_text.replace(',', '')} or "
            f"{normalized_text.replace(',', '.')}; write it without the comma"
        )
    clock = _CLOCK.fullmatch(normalized_text)
    match = clock or _WITH_UNITS.fullmatch(normalized_text)
    if not normalized_text or not match:
        raise ValueError(f"'{text}' is not a time; write seconds, mm:ss or hh:mm:ss.f")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    if clock and ((clock[2] and seconds >= 60) or (clock[1] and minutes >= 60)):
        raise ValueError(f"'{text}' has 60 or more minutes or seconds after a colon")
    return hours * 3600 + minutes * 60 + seconds


def reject_ambiguous_point(text: str) -> None:
    """For a sheet with decimal commas, in which the point of 2.400 may group thousands."""
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        readings = text.replace(".", ""), text.replace(".", ",")
        raise ValueError(f"'{text}' could be {readings[0]} or {readings[1]}; write one of these")


def format_duration(seconds: float) -> str:
    minutes, whole_seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole_seconds:02}"


def describe_out_of_range_time(time: float, video_seconds: float) -> str | None:
    """An error message if `time` is past the end of a video that lasts `video_seconds`."""
    max_time = video_seconds + _END_TOLERANCE_SECONDS
    if time <= max_time:
        return None
    message = (
        f"{format_duration(time)} is past the end of the video ({format_duration(video_seconds)})"
    )
    if time % 60 == 0 and time / 60 <= max_time:
        message += f". {_format_excel_advice([time])}"
    return message


def describe_excel_time_risk(*texts: str) -> str:
    """Advice if all `texts` have the form h:mm:00, to which Excel converts a typed m:ss."""
    if not all(_HOURS_AND_MINUTES.fullmatch(text) or text == "0" for text in texts):
        return ""
    times = [parse_seconds(text) for text in texts]
    return _format_excel_advice(times) if any(times) else ""


def _parse_quantity(text: str, unit: TimeUnit, decimal_comma: bool) -> float:
    normalized_text = unicodedata.normalize("NFKC", text).lower()
    if unit in {"milliseconds", "frames"} and _GROUPED_INTEGER.fullmatch(normalized_text):
        decimal_separator = "," if decimal_comma else "."
        if decimal_separator not in normalized_text:
            return float(re.sub(r"\D", "", normalized_text))
    if not re.fullmatch(r"[\d.,]+(e[+-]?\d+)?", normalized_text):
        raise ValueError(f"'{text}' is not a number of {unit}, which is its column's unit")
    return parse_seconds(text, decimal_comma)


def _format_excel_advice(times: list[float]) -> str:
    intended_times = " to ".join(format_duration(time / 60) for time in times)
    return f"Excel reads minutes:seconds as hours:minutes; if you meant {intended_times}, type that"
