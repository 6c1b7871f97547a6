"""`count_holes`: counting the holes of a sheet, and writing their register once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kinelens.analysis.recording.predictor import AnyPredictor
from kinelens.analysis.rods.count import resolve_cycle, validate_lengths
from kinelens.analysis.rods.register import HoleRecord, Register
from kinelens.errors import require_fraction
from kinelens.formats.headers import ColumnMap
from kinelens.formats.holes import Hole, read_hole_sheet
from kinelens.register.files import write_register_files
from kinelens.register.hole_counter import HoleCounter, RegisterOptions
from kinelens.register.shared_footage import find_shared_footage
from kinelens.register.store import FOOTAGE_FILE_NAME, HoleState, RegisterStore
from kinelens.runs.batch import ProgressCallback


def count_holes(
    sheet: Path | str,
    predictor: AnyPredictor,
    output_directory: Path | str,
    options: RegisterOptions | None = None,
    *,
    column_map: ColumnMap | None = None,
    rank: int = 0,
    world_size: int = 1,
    on_progress: ProgressCallback | None = None,
) -> Register:
    """Bring the register in `output_directory` up to date with `sheet`, and return it.

    Only holes whose footage, settings or rods.csv changed are counted. A hole's failure is the
    `error` of its record; InputError is raised for problems that concern all holes.

    Args:
        column_map: For a header in `sheet`, the column to read it as, or `ignore`.
        rank: The index of this process among `world_size` processes that make the same call.
            Each returns the complete register, even if others crash or never start.
        on_progress: Called with the numbers of finished holes and of all holes.
    """
    sheet, options = Path(sheet).resolve(), options or RegisterOptions()
    # --claimed_depth may rely on the sheet's rod lengths.
    validate_lengths(
        1.0 if options.rod_length is None else options.rod_length, options.claimed_depth
    )
    require_fraction(options.min_confidence or 0, "The minimum confidence")
    options = replace(options, cycle=resolve_cycle(predictor.class_names, options.cycle))
    holes = {hole.name: hole for hole in read_hole_sheet(sheet, column_map)}
    store = RegisterStore.create(output_directory, sheet, list(holes))
    counter = HoleCounter(store, sheet, predictor, options)
    digests = {name: counter.compute_request_digest(hole) for name, hole in holes.items()}
    store.share_items(
        digests, lambda name: counter.update_hole(holes[name]), rank, world_size, on_progress
    )
    with store.get_lock():
        return _update_register(counter, list(holes.values()))


def _update_register(counter: HoleCounter, holes: Sequence[Hole]) -> Register:
    """The first rank to acquire the lock writes the register. The others find it unchanged."""
    store = counter.store
    states = {hole.name: store.read_state(hole.name) for hole in holes}
    digests = {name: state.analysis_digest for name, state in states.items() if not state.error}
    shared_with = _find_shared_holes(store, digests, store.read_index())
    for hole in holes:
        if (
            hole.name in shared_with
            and shared_with[hole.name] != states[hole.name].record.shared_with
        ):
            with store.get_lock(hole.name):
                states[hole.name] = counter.update_hole(hole, shared_with[hole.name])
    records = [_get_record(counter, hole, states[hole.name]) for hole in holes]
    register = Register(counter.sheet, store.directory, records)
    write_register_files(store, register, counter.options.language, digests)
    return register


def _find_shared_holes(
    store: RegisterStore, analysis_digests: dict[str, str], old_index: Mapping[str, Any] | None
) -> dict[str, list[str]]:
    known_shared_with: dict[str, list[str]] = {}
    if old_index:
        unchanged_names = dict(analysis_digests.items() & old_index["analysis_digests"].items())
        known_shared_with = {
            row["hole"]: row["shared_with"]
            for row in old_index["holes"]
            if row["hole"] in unchanged_names
        }

    def get_known_result(name: str, other_name: str) -> bool | None:
        is_known = name in known_shared_with and other_name in known_shared_with
        return other_name in known_shared_with[name] if is_known else None

    paths = {name: store.get_item_directory(name) / FOOTAGE_FILE_NAME for name in analysis_digests}
    return find_shared_footage(paths, get_known_result)


def _get_record(counter: HoleCounter, hole: Hole, state: HoleState) -> HoleRecord:
    request = replace(
        state.record,
        rod_length=hole.rod_length or counter.options.rod_length,
        claimed_depth=hole.claimed_depth or counter.options.claimed_depth,
        model_digest=counter.predictor.digest,
        demo=counter.predictor.demo,
    )
    return state.get_record(request)
