import gc
import os
import shutil
import sys

import pytest
import torch

from kinelens.data import clip_cache
from kinelens.data.cache import DiskCache
from tests.data.helpers import set_up_clips
from tests.support import run_cli, run_cli_expecting_error, write_class_directories


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    monkeypatch.setenv("KINELENS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def decoded_paths(monkeypatch):
    paths, read_clips = [], clip_cache.read_clips

    def record_call(path, *args):
        paths.append(path)
        return read_clips(path, *args)

    monkeypatch.setattr(clip_cache, "read_clips", record_call)
    return paths


def load_inputs(root, **options):
    loader = set_up_clips(root, "predict", **options).predict_dataloader()
    return torch.cat([batch.inputs for batch in loader])


def test_copies_share_entries_and_a_changed_file_is_decoded_again(
    clips, cache_dir, decoded_paths, tmp_path
):
    expected = load_inputs(clips / "left")
    byte_count = DiskCache(cache_dir).get_usage().byte_count
    root = shutil.copytree(clips / "left", tmp_path / "copy", copy_function=shutil.copyfile)
    assert torch.equal(load_inputs(root), expected)
    assert len(decoded_paths) == 7
    assert DiskCache(cache_dir).get_usage().byte_count < 1.1 * byte_count
    write_class_directories(tmp_path / "other", ["down"], 1)
    shutil.copy(tmp_path / "other/down/v_g00_c1.mp4", root)
    assert not torch.equal(load_inputs(root), expected)
    assert decoded_paths[7:] == [root / "v_g00_c1.mp4"]


@pytest.mark.parametrize(
    "corrupt_content",
    [
        lambda content: bytes(len(content)),
        lambda content: content[:-40] + bytes(20) + content[-20:],
        lambda content: content[:100],
        lambda content: b"",
    ],
    ids=["zeroed", "partly_zeroed", "truncated", "empty"],
)
def test_corrupt_entries_are_rebuilt(corrupt_content, clips, cache_dir):
    expected = load_inputs(clips / "up")
    entries = list(cache_dir.glob("*/entries/*/*"))
    assert len(entries) == 14  # Metadata and pixels for each video.
    for entry in entries:
        entry.write_bytes(corrupt_content(entry.read_bytes()))
    assert torch.equal(load_inputs(clips / "up"), expected)


def test_the_least_recently_used_unreserved_entries_are_evicted(cache_dir):
    cache, running_job = DiskCache(cache_dir), DiskCache(cache_dir)
    paths = {key: cache.get_path(key) for key in "abcd"}
    for timestamp, path in enumerate(paths.values()):
        cache.write(path, bytes(96))
        os.utime(path, (timestamp, timestamp))
    running_job.reserve([paths["a"]])
    cache.read(paths["b"])
    cache.prune(300)
    assert [key for key, path in paths.items() if path.exists()] == ["a", "b", "d"]
    cache.prune()
    assert cache.get_usage() == (1, 100)
    del running_job
    cache.prune()
    assert cache.get_usage() == (0, 0)


def test_the_size_limit_evicts_finished_jobs_but_not_running_ones(clips, cache_dir, monkeypatch):
    monkeypatch.setenv("KINELENS_CACHE_GB", "0.00001")
    running_loader = set_up_clips(clips / "up", "predict").predict_dataloader()
    load_inputs(clips / "left", size=64)
    gc.collect()
    load_inputs(clips / "right")
    assert DiskCache(cache_dir).get_usage().byte_count < 15 * (4 * 16 * 16 * 3 + 200)
    assert sum(len(batch.ids) for batch in running_loader) == 7


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
def test_the_cache_is_private_even_in_a_public_directory(clips, cache_dir):
    (cache_dir / "clips-1").mkdir(0o755, parents=True)
    load_inputs(clips / "up")
    paths = [*cache_dir.iterdir(), *(path for path in cache_dir.rglob("*") if path.is_file())]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}


def test_the_cache_command_reports_and_prunes(clips, cache_dir, capsys, monkeypatch):
    load_inputs(clips / "up")
    (cache_dir / "clips-1/key").mkdir(parents=True)
    (cache_dir / "clips-1/key/entry.npy").write_bytes(bytes(2_000_000))
    (cache_dir / "notes.txt").touch()
    gc.collect()
    assert run_cli("cache") == 0
    assert f"{cache_dir}\nSize: 2.0 MB in 15 entries\nLimit: 20 GB" in capsys.readouterr().out
    assert run_cli("cache", "--prune") == 0
    assert "Deleted 2.0 MB.\nSize: 0.0 MB in 0 entries" in capsys.readouterr().out
    assert sorted(path.name for path in cache_dir.iterdir()) == ["notes.txt", "store-1"]
    monkeypatch.setenv("KINELENS_CACHE_GB", "large")
    assert "KINELENS_CACHE_GB is 'large'" in run_cli_expecting_error(capsys, "cache")
