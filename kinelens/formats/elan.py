"""ELAN annotations as the rows of a clip sheet: tier selection and video lookup."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from kinelens.errors import InputError
from kinelens.formats.annotation_export import ExportRows, ReadOptions
from kinelens.formats.clip_columns import CLIP_COLUMNS, warn_of_unused_mappings
from kinelens.formats.headers import COLUMN_MAP_FLAG, IGNORE, HeaderMatcher
from kinelens.formats.labels import normalize_label

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ElanAnnotation:
    """`interval` is in seconds of the video, or is the reason why the times are unknown.

    `video` is the stated path of the video. Without it, the video is named like `document`.
    `cells` are further cells of a clip sheet: group, split and subject.
    """

    location: str
    tier: str
    value: str
    interval: tuple[float, float] | str
    document: str
    video: str = ""
    cells: dict[str, str] = field(default_factory=dict)


def convert_elan_annotations(
    annotations: Sequence[ElanAnnotation], options: ReadOptions
) -> ExportRows:
    """One row for each non-empty annotation on the label tiers."""
    matcher = HeaderMatcher(CLIP_COLUMNS, options.column_map)
    tiers = _select_tiers(annotations, matcher, options)
    annotations = [annotation for annotation in annotations if annotation.tier in tiers]
    if empty_count := sum(not annotation.value for annotation in annotations):
        logger.warning(f"{options.path.name}: skipped {empty_count} annotation(s) with no value.")
    is_one_document = len({annotation.document for annotation in annotations}) == 1
    find_by_stem = cache(options.video_index.find_by_stem)
    result = ExportRows()
    for annotation in filter(lambda annotation: annotation.value, annotations):
        try:
            if annotation.video:
                video = options.video_index.find_by_path(annotation.video)
            else:
                video = find_by_stem(annotation.document, is_one_document)
        except ValueError as error:
            raise InputError(f"{annotation.location}: {error}.") from None
        if isinstance(annotation.interval, str):
            result.problems.append(f"{annotation.location}: {annotation.interval}")
        else:
            cells = annotation.cells | {"path": str(video), "label": annotation.value}
            result.add_segment(annotation.location, annotation.interval, cells)
    if matcher.get_target("participant") != IGNORE:
        result.assign_subject_groups(options.path)
    return result


def _select_tiers(
    annotations: Sequence[ElanAnnotation], matcher: HeaderMatcher, options: ReadOptions
) -> list[str]:
    """The tiers that the column map reads as the label or, without any, the only tier."""
    tiers = list(dict.fromkeys(annotation.tier for annotation in annotations if annotation.value))
    label_map = {key: value for key, value in options.column_map.items() if value == "label"}
    warn_of_unused_mappings(label_map, tiers, options.path)
    if mapped_tiers := [tier for tier in tiers if matcher.get_target(tier) == "label"]:
        return mapped_tiers
    tiers = [tier for tier in tiers if matcher.get_target(tier) != IGNORE]
    if len(set(map(normalize_label, tiers))) > 1:
        raise InputError(
            f"{options.path} has the tiers {', '.join(tiers)}. Select those that hold the labels "
            f"with {COLUMN_MAP_FLAG} \"{{'{tiers[0]}': label}}\"."
        )
    return tiers
