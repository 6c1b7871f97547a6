"""Small data sets, and helpers that run the command line."""

import csv
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import av

from kinelens.data.synthetic.footage import write_footage
from kinelens_app.cli import main

ROOT = Path(__file__).parents[1]
MOTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
TINY_FIT_ARGS = (
    *("--config", ROOT / "configs/tsdcfn_small.yaml", "--model.network.block_layers", "[1,1,1]"),
    *("--data.frames", 4, "--data.size", 16, "--data.batch_size", 4),
    *("--trainer.max_epochs", 2, "--trainer.check_val_every_n_epoch", 1),
)


def run_cli(*args):
    return main([str(arg) for arg in args])


def run_cli_expecting_error(capsys, *args):
    """Assert exit status 2, and return stderr."""
    capsys.readouterr()
    assert run_cli(*args) == 2
    return capsys.readouterr().err


def start_cli_process(*args, **options):
    """Start the command in a subprocess, with stderr redirected to stdout."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **options.pop("env", {})}
    return subprocess.Popen(
        [sys.executable, "-m", "main", *map(str, args)],
        env=environment,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )


def run_cli_process(*args, **options):
    process = start_cli_process(*args, **options)
    output = process.communicate(timeout=400)[0]
    assert process.returncode == 0, output
    return output


def write_class_directories(root, labels, group_count, first_group=0):
    for class_index, label in enumerate(labels):
        motions = {label: MOTIONS.get(label, (1, class_index))}
        for group in range(first_group, first_group + group_count):
            write_footage(root / label / f"v_g{group:02}_c1.mp4", [(label, 1)], motions, group)
    return root


def remux_video(source_path, target_path, get_offset=lambda _: 0, **muxer_options):
    """Copy the packets, adding `get_offset(time)` seconds to each one's timestamps."""
    target_path.parent.mkdir(parents=True, exist_ok=True)
    with (
        av.open(source_path) as source,
        av.open(target_path, "w", container_options=muxer_options) as target,
    ):
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                if offset := int(get_offset(packet.pts * packet.time_base) / packet.time_base):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                packet.stream = stream
                target.mux(packet)
    return target_path


def raise_disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def read_csv_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(Path(path).read_bytes())
