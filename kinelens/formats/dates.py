"""Calendar dates in a sheet's column."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from dateutil import parser

_EXCEL_EPOCH = date(1899, 12, 30)
_CHINESE_WEEKDAY = re.compile(r"\(?(星期|周)[一二三四五六日天]\)?")
# A date that lacks a field differs between these.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


class DateParser:
    """Reads 03/04/2026 in the order that the column's other dates, `texts`, leave possible."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._orders = {False, True}  # Whether the day is first.
        for text in set(texts):
            with suppress(ValueError):
                self._orders &= _list_readings(text).keys()

    def parse(self, text: str) -> date:
        """Raises ValueError with the cause."""
        readings = _list_readings(text)
        dates = {readings[order] for order in self._orders & readings.keys() or readings}
        if len(dates) > 1:
            raise ValueError(f"'{text}' could be {min(dates)} or {max(dates)}; write one of these")
        return dates.pop()


def _list_readings(text: str) -> dict[bool, date]:
    """Map each possible value of dateutil's `dayfirst` to the date."""
    plain_text = _CHINESE_WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text)).strip()
    plain_text = re.sub(r" *[日号]", " ", re.sub(r" *[年月] *", "-", plain_text))
    if re.fullmatch(r"[45]\d{4}([.,]\d+)?", plain_text):  # Excel's number format.
        return dict.fromkeys((False, True), _EXCEL_EPOCH + timedelta(int(plain_text[:5])))
    error = ValueError(f"'{text}' is not a date with a four-digit year, such as 2026-03-14")
    is_numeric = re.match(r"(\d\d?)[-/.] ?\d\d?[-/.]", plain_text)
    readings = {}
    for is_day_first in (False, True):
        try:
            dates = {
                parser.parse(
                    plain_text, default=default, dayfirst=is_day_first and bool(is_numeric)
                ).date()
                for default in _DEFAULTS
            }
        except ValueError, OverflowError:
            raise error from None
        value = dates.pop()
        if dates or str(value.year) not in plain_text or value.year < 1900:
            raise error
        # dateutil swaps the day and the month if the requested order is impossible.
        if not is_numeric or int(is_numeric[1]) == (value.day if is_day_first else value.month):
            readings[is_day_first] = value
    if not readings:
        raise error
    return readings
