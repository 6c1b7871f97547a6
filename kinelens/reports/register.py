"""Writing the register of boreholes as holes.csv, holes.xlsx and report.html."""

from collections import Counter
from dataclasses import asdict, fields
from datetime import datetime
from functools import partial
from pathlib import Path
from urllib.parse import quote

from kinelens.analysis.rods.register import HoleRecord, Register
from kinelens.formats.table import write_table
from kinelens.formats.workbook import Workbook
from kinelens.reports.page import Language, translate_message, write_page
from kinelens.reports.translation import format_error_cell

_VERDICT_COLORS = {
    "supported": "#d9f2e7",
    "accepted": "#dceafa",
    "short": "#fde0d9",
    "needs review": "#fff2cf",
    "error": "#e2e6e9",
}
_WORKBOOK_COLUMN_WIDTHS = {
    **dict.fromkeys(("hole", "start_time", "end_time"), 11),
    **dict.fromkeys(("model_confirmed", "model_doubtful"), 10),
    **dict.fromkeys(("added", "rejected", "confirmed", "doubtful"), 10),
    "rod_length": 7,
    **dict.fromkeys(("depth_low", "claimed_depth"), 9),
    "verdict": 10,
    "cause": 24,
    "reviewer": 10,
    "model_digest": 18,
    "kinelens_version": 9,
}


def write_register(register: Register, output_directory: Path, language: Language = "en") -> None:
    records = register.records
    causes = [format_cause(record, language) for record in records]
    rows = [asdict(record) | {"error": format_error_cell(record.error)} for record in records]
    write_table(
        output_directory / "holes.csv",
        [field.name for field in fields(HoleRecord)],
        [[_format_csv_cell(value) for value in row.values()] for row in rows],
    )
    issue_text = translate_message(
        "register_issued",
        language,
        sheet=register.sheet.name,
        time=f"{datetime.now():%Y-%m-%d %H:%M}",
    )
    _write_workbook(output_directory / "holes.xlsx", records, causes, issue_text, language)
    write_page(
        output_directory / "report.html",
        "register.html",
        language,
        records=records,
        causes=causes,
        issue_text=issue_text,
        colors=_VERDICT_COLORS,
        verdict_counts=Counter(record.verdict for record in records),
        report_urls=[quote(f"{record.directory}/report.html") for record in records],
    )


def format_cause(record: HoleRecord, language: Language) -> str:
    """Explain the record's verdict."""
    translate = partial(_translate, language)
    if record.error:
        return format_error_cell(record.error, language)
    causes = [translate(cause) for cause in record.review_causes if cause != "shared footage"]
    if record.verdict == "short" and record.claimed_depth and record.depth_high is not None:
        shortfall = round(record.claimed_depth - record.depth_high, 3)
        key = "register_min_shortfall" if record.doubtful else "register_shortfall"
        causes.append(translate(key, metres=f"{shortfall:g}"))
    if record.shared_with:
        causes.append(translate("register_shared_with", holes=", ".join(record.shared_with)))
    if record.accepted_by and record.verdict != "supported":
        key = "register_acceptance" + "_lapsed" * (record.verdict != "accepted")
        causes.append(translate(key, reviewer=record.accepted_by, reason=record.acceptance_reason))
    return ("；" if language == "zh" else "; ").join(causes)


def _translate(language: Language, key: str, /, **values: object) -> str:
    return translate_message(key, language, **values)


def _format_csv_cell(value: object) -> object:
    return "; ".join(value) if isinstance(value, list) else value


def _write_workbook(
    path: Path, records: list[HoleRecord], causes: list[str], issue_text: str, language: Language
) -> None:
    translate = partial(_translate, language)
    rows = []
    for record, cause in zip(records, causes, strict=True):
        cells = asdict(record) | {
            "verdict": translate(f"register_{record.verdict or 'unclaimed'}"),
            "cause": cause,
        }
        rows.append([cells[name] for name in _WORKBOOK_COLUMN_WIDTHS])
    with Workbook(path) as workbook:
        workbook.add_worksheet(translate("register_worksheet"))
        workbook.write_title(translate("register_title"))
        workbook.add_row(issue_text)
        if any(record.demo for record in records):
            workbook.add_row(translate("demo"), bold=True)
        workbook.write_printable_table(
            {translate(f"register_{key}"): width for key, width in _WORKBOOK_COLUMN_WIDTHS.items()},
            rows,
            [_VERDICT_COLORS.get(record.verdict or "") for record in records],
            list(_WORKBOOK_COLUMN_WIDTHS).index("verdict"),
        )
        workbook.add_row()
        for role in ("contractor", "inspector", "approver"):
            workbook.add_row()
            line = "_" * 24
            workbook.add_row(
                f"{translate(f'register_{role}')} {line}  {translate('register_date')} {line}"
            )
