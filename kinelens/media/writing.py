"""Writing H.264 video, for generated footage."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av

from kinelens.media.frame import Pixels


def write_video(path: Path, images: Iterable[Pixels], rate: int, **encoder_options: str) -> None:
    """Encode (height, width, 3) RGB `images`. The suffix of `path` selects the container."""
    iterator = iter(images)
    first_image = next(iterator)
    path.parent.mkdir(parents=True, exist_ok=True)
    muxer_options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path.absolute()), "w", container_options=muxer_options) as container:
        options = {"preset": "veryfast", "crf": "20", "threads": "1", **encoder_options}
        stream = container.add_stream("libx264", rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.height, stream.cctx.width = first_image.shape[:2]
        for image in chain([first_image], iterator):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
