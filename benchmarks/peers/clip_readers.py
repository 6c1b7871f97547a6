"""Other libraries' readers of evenly spaced frames, as uint8 arrays (frame_count, size, size, 3).

Each decodes one file per core. The libraries are optional, so they are imported lazily.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.measurement import CORE_COUNT
from kinelens.media.frame import Pixels

Reader = Callable[[Path, int, int], Pixels]


def compute_frame_indices(total_count: int, sample_count: int) -> list[int]:
    """Return the center frame of each of `sample_count` equal intervals."""
    return [int((index + 0.5) * total_count / sample_count) for index in range(sample_count)]


def read_clips(reader: Reader, paths: Sequence[Path], frame_count: int, size: int) -> list[Pixels]:
    with ThreadPoolExecutor(CORE_COUNT) as pool:
        return list(pool.map(lambda path: reader(path, frame_count, size), paths))


def create_decord_reader() -> Reader:
    import decord

    def read_clip(path: Path, frame_count: int, size: int) -> Pixels:
        video = decord.VideoReader(str(path), width=size, height=size, num_threads=1)
        return video.get_batch(compute_frame_indices(len(video), frame_count)).asnumpy()

    return read_clip


def create_torchcodec_reader() -> Reader:
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import Resize

    def read_clip(path: Path, frame_count: int, size: int) -> Pixels:
        resize = [Resize((size, size))]
        video = VideoDecoder(
            path, dimension_order="NHWC", seek_mode="approximate", transforms=resize
        )
        return video.get_frames_at(compute_frame_indices(len(video), frame_count)).data.numpy()

    return read_clip


def create_opencv_reader() -> Reader:
    import cv2

    def read_clip(path: Path, frame_count: int, size: int) -> Pixels:
        video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        frames, grabbed_count = [], 0
        for index in compute_frame_indices(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), frame_count):
            while grabbed_count <= index:
                video.grab()
                grabbed_count += 1
            frame = cv2.resize(video.retrieve()[1], (size, size), interpolation=cv2.INTER_AREA)
            frames.append(frame[..., ::-1])
        video.release()
        return np.stack(frames)

    return read_clip


READER_FACTORIES = {
    "decord": create_decord_reader,
    "torchcodec": create_torchcodec_reader,
    "OpenCV": create_opencv_reader,
}
