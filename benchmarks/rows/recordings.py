"""`timeline` and `count` on 1080p, against decoding every frame with PyAV."""

import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import av
import numpy as np

from benchmarks import clips, footage
from benchmarks.measurement import Options, measure_command, run_isolated, time_call
from benchmarks.peers.bare_decoding import count_frames, decode_frames
from benchmarks.results import Check, Result
from kinelens.analysis.recording.sampling import FrameSampler
from kinelens.analysis.rods.count import count_rods
from kinelens.analysis.timeline import make_timeline

_CONFIG_NAMES = {"timeline": "tsdcfn_small.yaml", "count": "drill_rod_count.yaml"}
_DURATION_BY_KEYFRAME_INTERVAL = {50: 30, 250: 240}
_PEER = "bare PyAV"


def run_benchmark(options: Options) -> Iterator[Result]:
    directory = options.temporary_directory
    durations = {50: 10} if options.quick else _DURATION_BY_KEYFRAME_INTERVAL
    for keyframe_interval, duration in durations.items():
        scene = footage.encode_scene(
            "workshop", footage.generate_workshop_frames, keyframe_interval
        )
        video = footage.loop_video(scene, directory / f"{keyframe_interval}.mp4", duration)
        peer_seconds, frame_check = time_call(count_frames, video)[0], _check_sampled_frames(scene)
        for name, config_name in _CONFIG_NAMES.items():
            checkpoint = clips.get_untrained_checkpoint(config_name)
            output_directory = directory / f"{name}{keyframe_interval}"
            api_seconds, api_summary = run_isolated(
                options, _time_api_call, name, video, checkpoint
            )
            flags = ["--cycle", ",".join(clips.CLASS_NAMES)] if name == "count" else []
            command = measure_command(
                name, video, "--ckpt_path", checkpoint, "--output", output_directory, *flags
            )
            summary = json.loads((output_directory / "summary.json").read_bytes())
            key = "shares" if name == "timeline" else "doubtful"
            is_equal = summary[key] == api_summary[key] and summary["analysed_seconds"] == duration
            check = frame_check & Check(is_equal, "command and API agree")
            case = f"{duration} s, keyframe interval {keyframe_interval}, `{config_name}`"
            for interface, seconds in (("from Python", api_seconds), ("command", command.seconds)):
                task = f"`{name}`, {interface}"
                yield Result(task, case, "s", seconds, _PEER, peer_seconds, 1, check)


def _time_api_call(name: str, video: Path, checkpoint: Path) -> tuple[float, Mapping[str, object]]:
    from kinelens.inference.predictor import load_predictor  # Only this process needs torch.

    predictor = load_predictor(checkpoint)
    if name == "timeline":
        seconds, result = time_call(make_timeline, video, predictor)
    else:
        seconds, result = time_call(count_rods, video, predictor, clips.CLASS_NAMES)
    return seconds, result.summary()


def _check_sampled_frames(video: Path) -> Check:
    def compute_checksum(frame: av.VideoFrame) -> int:
        return zlib.crc32(frame.to_ndarray())

    expected = list(map(compute_checksum, decode_frames(video)))
    sampler = FrameSampler(
        [video], 0.125, lambda frame, _: np.array(compute_checksum(frame.av_frame))
    )
    matches = [
        sample.image == expected[int((sample.start + sample.end) / 2 * footage.FRAME_RATE)]
        for sample in sampler
    ]
    return Check(all(matches), f"{sum(matches)} of {len(matches)} sampled frames equal PyAV's")
