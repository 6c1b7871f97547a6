"""Reading a register from its directory, and writing its own files."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from kinelens.analysis.rods.register import HoleRecord, Register
from kinelens.register.review import refresh_hole_report
from kinelens.register.store import RegisterStore
from kinelens.reports.page import Language
from kinelens.reports.register import write_register


class RegisterIndex(TypedDict):
    """register.json. `analysis_digests` identify the footage that `shared_with` was found for."""

    sheet: str
    language: Language
    holes: list[dict[str, Any]]
    analysis_digests: dict[str, str]


def read_register(output_directory: Path | str) -> Register:
    """Return the register that `count_holes` wrote, with the decisions saved since then.

    Its `sheet` is only the file's name.
    """
    store = RegisterStore(output_directory)
    return _build_register(store, store.require_index())


def update_register_files(
    output_directory: Path | str,
    language: Language | None = None,
    names: Collection[str] | None = None,
) -> Register:
    """Write the saved decisions into holes.csv, holes.xlsx and the reports, if they lack any.

    Holes that are not in `names`, if it is given, leave the register and keep their directories.
    """
    store = RegisterStore(output_directory)
    store.require_index()
    with store.get_lock():
        index = store.require_index()
        index["holes"] = [row for row in index["holes"] if names is None or row["hole"] in names]
        register = _build_register(store, index)
        write_register_files(
            store, register, language or index["language"], index["analysis_digests"]
        )
    return register


def write_register_files(
    store: RegisterStore,
    register: Register,
    language: Language,
    analysis_digests: Mapping[str, str],
) -> None:
    """The caller holds the register's lock."""
    for row_index, record in enumerate(register.records):
        is_stored = not record.error and store.has_item(record.hole)
        if is_stored and store.read_state(record.hole).is_report_stale:
            register.records[row_index] = refresh_hole_report(store, record.hole)
    index: RegisterIndex = {
        "sheet": register.sheet.name,
        "language": language,
        "holes": [asdict(record) for record in register.records],
        "analysis_digests": {
            r.hole: analysis_digests[r.hole]
            for r in register.records
            if not r.error and r.hole in analysis_digests
        },
    }
    store.update_batch_files(index, partial(write_register, register, language=language))


def _build_register(store: RegisterStore, index: Mapping[str, Any]) -> Register:
    records = []
    for row in index["holes"]:
        record = HoleRecord(**row)
        if store.has_item(record.hole):
            record = store.read_state(record.hole).get_record(record)
        records.append(record)
    return Register(Path(index["sheet"]), store.directory, records)
