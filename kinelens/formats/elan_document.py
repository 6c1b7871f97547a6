"""ELAN's own documents (.eaf)."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from kinelens.errors import InputError
from kinelens.formats.elan import ElanAnnotation
from kinelens.formats.paths import resolve_path
from kinelens.formats.text import check_file_size
from kinelens.formats.video_index import convert_url_to_path, is_video_name


def find_elan_documents(directory: Path) -> list[Path]:
    return sorted(directory.rglob("[!.]*.eaf", case_sensitive=False))


def read_elan_documents(path: Path) -> list[ElanAnnotation]:
    """The annotations of one document, or of all documents below a directory."""
    documents = find_elan_documents(path) if path.is_dir() else [path]
    return [annotation for document in documents for annotation in _read_document(document)]


def read_linked_video(document: Path) -> tuple[str, float]:
    """The path of the document's first video, and the video time at which the document starts."""
    return _get_linked_video(_parse_xml(document), document)


def _parse_xml(document: Path) -> ElementTree.Element:
    check_file_size(document)
    try:
        root = ElementTree.parse(document).getroot()
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{document}: not an ELAN document ({error}).") from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{document}: not an ELAN document (its root element is {root.tag}).")
    return root


def _get_linked_video(root: ElementTree.Element, document: Path) -> tuple[str, float]:
    for media in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        absolute_path = convert_url_to_path(media.get("MEDIA_URL", ""))
        relative_url = media.get("RELATIVE_MEDIA_URL", "").removeprefix("file:/")
        relative_path = resolve_path(convert_url_to_path(relative_url), document.parent)
        if is_video_name(absolute_path) or is_video_name(relative_path.name):
            origin = _parse_milliseconds(media.get("TIME_ORIGIN", "0"), document)
            use_relative = relative_path.is_file() or not absolute_path
            return str(relative_path) if use_relative else absolute_path, origin
    return "", 0.0


def _read_document(document: Path) -> Iterator[ElanAnnotation]:
    root = _parse_xml(document)
    video, origin = _get_linked_video(root, document)
    times = {
        slot.get("TIME_SLOT_ID"): _parse_milliseconds(text, document) + origin
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (text := slot.get("TIME_VALUE"))
    }
    elements = {e.get("ANNOTATION_ID"): e for e in root.iterfind("TIER/ANNOTATION/*")}

    def get_interval(element: ElementTree.Element) -> tuple[float, float] | str:
        for _ in elements:  # Bounds the loop if the references form a cycle.
            if (
                element.get("PREVIOUS_ANNOTATION")
                or element.get("ANNOTATION_REF", "") not in elements
            ):
                break
            element = elements[element.get("ANNOTATION_REF")]
        start, end = (times.get(element.get(f"TIME_SLOT_REF{n}", "")) for n in (1, 2))
        return "it is not aligned to times" if start is None or end is None else (start, end)

    for tier in root.iterfind("TIER"):
        for element in tier.iterfind("ANNOTATION/*"):
            yield ElanAnnotation(
                f"{document.name}, annotation {element.get('ANNOTATION_ID')}",
                tier.get("TIER_ID", ""),
                element.findtext("ANNOTATION_VALUE", "").strip(),
                get_interval(element),
                str(document),
                video,
                {"subject": tier.get("PARTICIPANT", "").strip()},
            )


def _parse_milliseconds(text: str, document: Path) -> float:
    try:
        return int(text) / 1000
    except ValueError:
        raise InputError(f"{document}: the time '{text}' is not in milliseconds.") from None
