"""The text and tables of a lesson's HTML and Excel reports. A table's first row is its header."""

from collections.abc import Sequence
from typing import cast

from kinelens.analysis.lesson.results import GroupScores, LessonSummary
from kinelens.analysis.lesson.wca import GRADES
from kinelens.formats.times import format_duration
from kinelens.formats.workbook import Percentage
from kinelens.reports.page import Page

Table = list[list[object]]
_TRUTH_COUNT_KEYS = "students", "found", "not_in_sheet"
_TRUTH_FRACTION_KEYS = (
    *("true_score", "score", "true_head_up_rate", "head_up_rate"),
    *("accuracy", "macro_f1", "expression_accuracy"),
)


class LessonTables:
    def __init__(self, page: Page, summary: LessonSummary) -> None:
        self._page, self._summary, self._rules = page, summary, summary["rules"]
        self._translate, self._translate_label = page.translate, page.translate_label

    def format_coverage(self) -> str:
        summary, translate = self._summary, self._translate
        lines = [translate("seats_line", **{**summary, "coverage": f"{summary['coverage']:.1%}"})]
        if summary["views"] > 1:
            lines.append(translate("views_line", views=summary["views"]))
        if summary["passing_observations"]:
            lines.append(translate("unseated_line", count=summary["passing_observations"]))
        if seats := [str(seat["seat"]) for seat in summary["per_seat"] if not seat["observations"]]:
            lines.append(translate("unoccupied_line", seats=", ".join(seats)))
        if expression_counts := summary["expressions"]:
            lines.append(translate("faces_line", **expression_counts))
        if "teacher_gaps" in summary:
            seconds = sum(action["seconds"] for action in summary["teacher"].values())
            analyzed, total = format_duration(seconds), format_duration(summary["seconds"])
            gap_count = len(summary["teacher_gaps"])
            lines.append(translate("teacher_line", gaps=gap_count, analyzed=analyzed, total=total))
        return translate("sentence_separator").join(lines)

    def describe_method(self) -> list[str]:
        bands = [f"{grade} > {bound:.0%}" for grade, bound in GRADES.items() if bound > 0]
        rules, translate = self._rules, self._translate
        names = [name for name in rules["head_up"] if name in self._summary["behaviour_shares"]]
        separator = translate("list_separator")
        is_calibrated = "truth" in self._summary and self._summary["truth"]["kind"] == "spot_check"
        weights = {name: f"{rules[name]:g}" for name in ("alpha", "beta")}
        return [
            translate("formula" if rules["alpha"] else "behaviour_formula", **weights),
            translate(
                "head_up_definition", names=separator.join(map(self._translate_label, names))
            ),
            translate("grade_bands", bands=separator.join(bands)),
            *[translate("calibration_note")] * is_calibrated,
            translate("caution"),
        ]

    def tabulate_gaps(self) -> Table:
        rows: Table = [
            [
                self._translate(gap["cause"]),
                self._page.get_file_name(gap["path"]),
                *map(format_duration, (gap["start"], gap["end"])),
            ]
            for gap in self._summary["gaps"]
        ]
        return self._add_header(["gap", "files", "starts", "ends"], rows)

    def tabulate_scores(self) -> Table:
        rows: Table = [
            [self._translate(f"{prefix}_{name}"), to_percentage(score)]
            for prefix, scores in (
                ("head_down", self._summary["score_by_head_down"]),
                ("score", self._summary["comparison"]),
            )
            for name, score in scores.items()
            if score is not None and (prefix == "head_down" or self._summary["expressions"])
        ]
        return self._add_header(["scoring_rule", "score"], rows)

    def tabulate_behaviours(self) -> Table:
        shares = sorted(self._summary["behaviour_shares"].items(), key=lambda item: -item[1])
        rows = self._tabulate_classes(dict(shares), self._rules["behaviours"])
        return self._add_header(["behaviour", "share", "counts_as"], rows)

    def tabulate_expressions(self) -> Table:
        fractions = counts["shares"] if (counts := self._summary["expressions"]) else {}
        rows = self._tabulate_classes(fractions, self._rules["expressions"])
        mapping = self._rules["classroom_expressions"]
        for row, name in zip(rows, fractions, strict=True):
            sources = (source for source in mapping if mapping[source] == name)
            row.append(", ".join(map(self._translate_label, sources)))
        return self._add_header(["expression", "share", "counts_as", "mapped_from"], rows)

    def tabulate_periods(self) -> Table:
        periods = self._summary["periods"]
        groups = [([format_duration(period["start"])], period) for period in periods]
        return self._tabulate_groups(["starts"], groups)

    def tabulate_seats(self) -> Table:
        keys = ["seat", "grade"] if self._summary["grade"] else ["seat"]
        groups = [
            ([seat["seat"], seat["grade"]][: len(keys)], seat) for seat in self._summary["per_seat"]
        ]
        return self._tabulate_groups(keys, groups)

    def tabulate_teacher_actions(self) -> Table:
        groups = [
            ([self._translate_label(name), format_duration(scores["seconds"])], scores)
            for name, scores in self._summary.get("teacher", {}).items()
        ]
        return self._tabulate_groups(["teacher_action", "time"], groups)

    def tabulate_truth(self) -> Table:
        if not (truth := self._summary.get("truth")):
            return []
        table: Table = [[self._translate("truth"), ""]]
        for key in (*_TRUTH_COUNT_KEYS, *_TRUTH_FRACTION_KEYS):
            if (value := truth[key]) is not None:
                cell = value if key in _TRUTH_COUNT_KEYS else to_percentage(value)
                table.append([self._translate(f"truth_{key}"), cell])
        for name, metrics in truth["per_class"].items():
            title = f"F1: {self._translate_label(name)} ({metrics['n']})"
            table.append([title, to_percentage(metrics["f1"])])
        return table

    def _add_header(self, message_keys: list[str], rows: Table) -> Table:
        return [list(map(self._translate, message_keys)), *rows] if rows else []

    def _tabulate_classes(self, fractions: dict[str, float], valences: dict[str, str]) -> Table:
        translate, translate_label = self._translate, self._translate_label
        return [
            [translate_label(name), Percentage(fraction), translate(f"valence_{valences[name]}")]
            for name, fraction in fractions.items()
        ]

    def _tabulate_groups(
        self, message_keys: list[str], groups: Sequence[tuple[Sequence[object], GroupScores]]
    ) -> Table:
        """Each group is its leading cells, titled by `message_keys`, and its scores."""
        has_comparison = self._summary["expressions"] is not None
        header = [*message_keys, "score", "head_up_rate", "observation_count"]
        header += [f"score_{name}" for name in self._summary["comparison"] if has_comparison]
        labels = map(self._translate_label, self._summary["behaviour_shares"])
        table: Table = [[*map(self._translate, header), *labels]]
        for cells, scores in groups:
            count = scores["observations"]
            fractions = [score for score in scores["comparison"].values() if has_comparison]
            fractions += [value if count else None for value in scores["behaviour_shares"].values()]
            rates = map(to_percentage, (scores["score"], scores["head_up_rate"]))
            table.append([*cells, *rates, count, *map(to_percentage, fractions)])
        return table if groups else []


def to_percentage(value: object) -> Percentage | None:
    return None if value is None else Percentage(cast(float, value))
