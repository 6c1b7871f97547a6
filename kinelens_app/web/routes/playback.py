"""A recording's video chunks and frames."""

import math
from typing import Annotated, TypedDict

from fastapi import APIRouter, Path, Query, Response

from kinelens.media.playback import CHUNK_MIME_TYPE, CHUNK_SECONDS
from kinelens_app.web.context import Context
from kinelens_app.web.schemas import Seconds

router = APIRouter(prefix="/api/recordings/{recording_id}")


class PlaybackView(TypedDict):
    """Without `direct_url`, the player appends chunks through Media Source Extensions."""

    duration: float
    width: int
    height: int
    frame_rate: float
    direct_url: str | None
    chunk_seconds: int
    chunk_count: int
    mime_type: str


@router.get("/playback")
def get_playback(context: Context, recording_id: str) -> PlaybackView:
    path = context.project.find_recording(recording_id)
    duration, properties = context.media.wait_for_duration(path), context.media.get_properties(path)
    return {
        "duration": duration,
        "width": properties.width,
        "height": properties.height,
        "frame_rate": properties.frame_rate,
        "direct_url": context.get_file_url(path) if properties.is_browser_playable else None,
        "chunk_seconds": CHUNK_SECONDS,
        "chunk_count": math.ceil(round(duration, 3) / CHUNK_SECONDS),
        "mime_type": CHUNK_MIME_TYPE,
    }


@router.get("/chunks/{chunk_index}")
def get_chunk(
    context: Context, recording_id: str, chunk_index: Annotated[int, Path(ge=0, le=5_000_000)]
) -> Response:
    path = context.project.find_recording(recording_id)
    return Response(context.media.get_chunk(path, chunk_index), media_type="video/mp4")


@router.get("/frame")
def get_frame(
    context: Context,
    recording_id: str,
    time: Seconds = 0,
    width: Annotated[int, Query(ge=16, le=1920)] = 960,
    fast: bool = False,
) -> Response:
    path = context.project.find_recording(recording_id)
    image = context.media.get_image(path, time, width, is_thumbnail=fast)
    headers = {"Cache-Control": "private, max-age=600"}
    return Response(image, headers=headers, media_type="image/jpeg")
