"""Reading an offline W&B run's transaction log."""

import json
import struct
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK_SIZE, _HEADER_SIZE = 32768, 7
_FULL_RECORD, _LAST_FRAGMENT = 1, 4


def read_records(path):
    """The file is a LevelDB log: records in fragments, none of which crosses a block boundary."""
    content, byte_offset, payload = path.read_bytes(), _HEADER_SIZE, b""
    while byte_offset < len(content):
        if (padding_size := -byte_offset % _BLOCK_SIZE) < _HEADER_SIZE:
            byte_offset += padding_size
        _, length, fragment_type = struct.unpack_from("<IHB", content, byte_offset)
        byte_offset += _HEADER_SIZE + length
        payload += content[byte_offset - length : byte_offset]
        if fragment_type in {_FULL_RECORD, _LAST_FRAGMENT}:
            yield Record.FromString(payload)
            payload = b""


def read_offline_log(run_path):
    def parse_items(items):
        return {
            item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items
        }

    log = SimpleNamespace(runs=[], history=[], summary={}, files=[])
    for path in sorted(run_path.glob("wandb/offline-*/*.wandb")):
        for record in read_records(path):
            log.runs += [record.run] * record.HasField("run")
            log.history += [parse_items(record.history.item)] * record.HasField("history")
            log.summary |= parse_items(record.history.item) | parse_items(record.summary.update)
            log.files += [file.path for file in record.files.files]
    return log
