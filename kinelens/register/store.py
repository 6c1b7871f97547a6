"""The output directory of a register, and the state of each hole in it."""

from dataclasses import dataclass
from typing import Any, Self

from kinelens.analysis.rods.register import HoleRecord
from kinelens.register.acceptance import Acceptance
from kinelens.register.stored_count import COUNT_FILE_NAME, THUMBNAIL_FILE_NAME
from kinelens.reports.page import Language
from kinelens.runs.batch import BatchStore, ItemState

FOOTAGE_FILE_NAME = "footage.npz"
# rods.csv is replaced first: if Excel has it open, the other files stay consistent with it.
REPORT_FILE_NAMES = ("rods.csv", "summary.json", "report.html")


@dataclass(frozen=True, kw_only=True)
class HoleState(ItemState):
    """hole.json: the hole's record, and digests of the inputs that its files were written from.

    Args:
        analysis_digest: Of the footage, the model and the options that determine the model's rods.
        report_digest: Of the other inputs of the hole's files.
        rods_digest: Of rods.csv as it was written, to detect a reviewer's edits.
        review_digest: Of the reviewer's decisions.
        index_digest: Of footage.npz, to detect damage.
        has_review_sheet: The column `reviewed` names the decisions, so rods.csv is only output.
        is_report_stale: The record has decisions that summary.json and report.html lack.
    """

    record: HoleRecord
    analysis_digest: str = ""
    report_digest: str = ""
    rods_digest: str = ""
    review_digest: str = ""
    index_digest: str = ""
    acceptance: Acceptance | None = None
    language: Language = "en"
    has_review_sheet: bool = False
    is_report_stale: bool = False

    @classmethod
    def create_empty(cls, name: str, directory_name: str) -> Self:
        return cls(record=HoleRecord(hole=name, directory=directory_name))

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        content["record"] = HoleRecord(**content["record"])
        content["acceptance"] = content.get("acceptance") and Acceptance(**content["acceptance"])
        return cls(**content)

    def get_names(self) -> tuple[str, str]:
        return self.record.hole, self.record.directory

    def get_record(self, request: HoleRecord) -> HoleRecord:
        """A failed hole shows only `request`'s inputs: its earlier result is for other ones."""
        if not self.error:
            return self.record
        return HoleRecord(
            hole=self.record.hole,
            directory=self.record.directory,
            verdict="error",
            error=self.error,
            rod_length=request.rod_length,
            claimed_depth=request.claimed_depth,
            model_digest=request.model_digest,
            demo=request.demo,
        )


class RegisterStore(BatchStore[HoleState]):
    state_class = HoleState
    state_file_name = "hole.json"
    batch_file_names = ("holes.xlsx", "holes.csv", "report.html", "register.json")
    item_file_names = (*REPORT_FILE_NAMES, FOOTAGE_FILE_NAME, THUMBNAIL_FILE_NAME, COUNT_FILE_NAME)
