"""Loading clips with an empty cache, against other libraries' loaders."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import clips, footage
from benchmarks.measurement import Options, run_isolated, time_call
from benchmarks.peers.clip_readers import READER_FACTORIES, read_clips
from benchmarks.results import Check, Result, Skipped
from kinelens.data.clip_cache import ClipCache
from kinelens.media.clips import ClipRequest
from kinelens.media.frame import Pixels

_TASK, _FRAME_COUNT = "Loading clips, first pass", 10
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # The check uses luma: the scalers differ most in chroma.


def run_benchmark(options: Options) -> Iterator[Result | Skipped]:
    sheet = clips.find_ucf9_sheet(options)
    small_paths = clips.list_clip_paths(sheet or clips.get_generated_sheet())[:: 8 if sheet else 1]
    scene = footage.encode_scene("workshop", footage.generate_workshop_frames, 50)
    large_paths = footage.split_at_keyframes(scene, options.temporary_directory)
    large_paths += [_copy_with_new_digest(path) for path in large_paths[:3]]
    workloads = {
        "of ucf9 (160×120)" if sheet else "at 160×120": (small_paths, 32),
        "at 1080p": (large_paths, 112),
    }
    for name, (paths, size) in workloads.items():
        paths = paths[: 1 if options.quick else None]
        case = f"{len(paths)} clips {name}, to {_FRAME_COUNT}×{size}×{size}"
        yield from _compare_loaders(options, case, paths, size)


def _copy_with_new_digest(path: Path) -> Path:
    """The cache is keyed by content, so it would decode an exact copy only once."""
    copy_path = Path(shutil.copy(path, path.with_stem(f"{path.stem}b")))
    with copy_path.open("ab") as file:
        file.write(b"\0\0\0\x08free")  # An empty MP4 padding box.
    return copy_path


def _compare_loaders(
    options: Options, case: str, paths: list[Path], size: int
) -> Iterator[Result | Skipped]:
    seconds, pixels = _time_clip_cache(paths, size)
    timings = {}
    for peer in ("pytorchvideo", *READER_FACTORIES):
        try:
            timings[peer] = run_isolated(options, _time_peer, peer, paths, size)
        except ImportError as error:
            yield Skipped(f"{peer} on {case}", str(error))
    readers = timings.keys() & READER_FACTORIES
    fastest_reader = min(readers, key=lambda peer: timings[peer][0], default=None)
    for peer, (peer_seconds, peer_pixels) in timings.items():
        target = {"pytorchvideo": 10, fastest_reader: 1, "torchcodec": 1}.get(peer)
        difference = np.abs(np.subtract(pixels, peer_pixels, dtype=np.int16) @ _LUMA_WEIGHTS).mean()
        check = Check.from_difference("8-bit luma values", float(difference), 4)
        cost, peer_cost = (1000 * total / len(paths) for total in (seconds, peer_seconds))
        yield Result(_TASK, case, "ms per clip", cost, peer, peer_cost, target, check)


def _time_clip_cache(paths: list[Path], size: int) -> tuple[float, list[Pixels]]:
    """Unlike the peers, this also probes and hashes each file, and writes to the cache."""

    def load_clips(cache: ClipCache) -> list[Pixels]:
        metadata = cache.inspect(paths)
        requests = [
            (path, ClipRequest(0, metadata[path].seconds, _FRAME_COUNT, size)) for path in paths
        ]
        cache.fill(requests)
        return [np.load(cache.get_entry_path(path, request)) for path, request in requests]

    with TemporaryDirectory() as cache_directory:
        return time_call(load_clips, ClipCache(Path(cache_directory)))


def _time_peer(peer: str, paths: list[Path], size: int) -> tuple[float, list[Pixels]]:
    if peer == "pytorchvideo":
        return _time_pytorchvideo(paths, size)
    try:
        reader = READER_FACTORIES[peer]()
        reader(paths[0], 1, size)  # Some libraries load FFmpeg on first use.
    except (ImportError, OSError, RuntimeError) as error:
        raise ImportError(f"not installed, or failed to load ({type(error).__name__})") from None
    return time_call(read_clips, reader, paths, _FRAME_COUNT, size)


def _time_pytorchvideo(paths: list[Path], size: int) -> tuple[float, list[Pixels]]:
    from torchvision.transforms import v2

    from benchmarks.peers.pytorchvideo_loader import create_clip_loader

    labelled_paths, resize = [(path, 0) for path in paths], v2.Resize((size, size))
    loader = create_clip_loader(labelled_paths, _FRAME_COUNT, resize, None, shuffle=False)
    seconds, samples = time_call(list, loader)
    videos = [sample["video"] for sample in sorted(samples, key=lambda item: item["video_index"])]
    return seconds, [(video.movedim(0, -1) * 255).round().byte().numpy() for video in videos]
