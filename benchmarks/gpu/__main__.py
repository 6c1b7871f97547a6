"""Check every command on CUDA against the CPU, then time training beside stock Lightning."""

import argparse
import itertools
import platform
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from benchmarks.gpu.checks import CHECKS, CheckFailed, CheckSkipped, Workspace
from benchmarks.gpu.speed import RECIPES, VARIANTS, TimedRun, write_config, write_generated_sheet


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    add = parser.add_argument
    add("--output", type=resolve_path, required=True, help="A new directory for runs and logs")
    add("--checks", nargs="*", choices=CHECKS, default=list(CHECKS), help="Default: all")
    add("--recipes", nargs="*", choices=RECIPES, default=list(RECIPES), help="Default: all")
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS), help="Default: all")
    add("--clips", type=resolve_path, help="A CSV of path,label,split. Default: generated clips")
    add("--classroom", type=resolve_path, help="A video of a class, for lesson and crops")
    add("--jobs", type=int, default=1, help="Processes that check or warm up concurrently")
    add("--tiny", action="store_true", help="Rehearse at tiny sizes, with or without a GPU")
    args = parser.parse_args()
    if not (args.tiny or torch.cuda.is_available()):
        parser.error("PyTorch finds no CUDA GPU. Pass --tiny to rehearse on the CPU.")
    if args.output.exists():
        parser.error(f"--output {args.output} exists. Name a new directory.")
    return args


def resolve_path(text: str) -> Path:
    return Path(text).resolve()


def print_row(args: argparse.Namespace, *cells: str) -> None:
    """Print a Markdown table row and append it to results.md."""
    line = f"| {' | '.join(cells)} |" if len(cells) > 1 else f"\n{cells[0]}\n"
    print(line, flush=True)
    with (args.output / "results.md").open("a", encoding="utf-8") as file:
        print(line, file=file)


def print_header(args: argparse.Namespace, title: str, *columns: str) -> None:
    for cells in ([f"## {title}"], columns, ["---"] * len(columns)):
        print_row(args, *cells)


def run_check(args: argparse.Namespace, name: str) -> bool:
    directory = args.output / "checks" / name
    directory.mkdir(parents=True)
    try:
        status, detail = "passed", CHECKS[name](Workspace(directory, args.tiny, args.classroom))
    except CheckSkipped as reason:
        status, detail = "skipped", str(reason)
    except Exception as error:  # The other checks still run.
        if not isinstance(error, CheckFailed):
            traceback.print_exc()
        status, detail = "failed", f"{error}; see {directory}"
    print_row(args, name, status, detail)
    return status != "failed"


def time_recipes(args: argparse.Namespace) -> bool:
    config_paths = {}
    for name in args.recipes:
        sheet = args.clips if name != "expression" else None
        sheet = sheet or write_generated_sheet(args.output / "data" / name, name)
        config_paths[name] = write_config(args.output / "speed" / name, name, sheet, args.tiny)
    has_passed, peer_seconds = True, {}
    pending = itertools.product(args.recipes, args.variants)
    while batch := list(itertools.islice(pending, args.jobs)):
        runs = [TimedRun(config_paths[name], variant) for name, variant in batch]
        with ThreadPoolExecutor(len(runs)) as executor:
            list(executor.map(TimedRun.wait_for_warmup, runs))
        for (name, variant), run in zip(batch, runs, strict=True):
            if (result := run.measure()) is None:
                has_passed = False
                print_row(args, name, variant, f"failed; see {run.directory}")
                continue
            seconds, ratio = result["epoch_seconds"], ""
            if variant == "peer":
                peer_seconds[name] = seconds
            elif name in peer_seconds:
                ratio = f"{peer_seconds[name] / seconds:.2f} of {RECIPES[name].target_ratio}"
            details = [f"{result.get(key, 0):.2f}" for key in ("utilization", "peak_gigabytes")]
            details += [f"{result['warmup_seconds']:.0f}", f"{result['loss']:.2f}"]
            print_row(args, name, variant, f"{seconds:.3g}", ratio, *details)
    return has_passed


def main() -> int:
    args = parse_args()
    args.output.mkdir(parents=True)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    software = f"Python {platform.python_version()}, torch {torch.__version__}"
    print_row(args, f"{device}, {software}." + " A rehearsal: the times mean nothing." * args.tiny)
    outcomes = []
    if args.checks:
        print_header(args, "Checks", "Check", "Result", "Detail")
        with ThreadPoolExecutor(args.jobs) as executor:
            outcomes += executor.map(partial(run_check, args), args.checks)
    if args.recipes:
        columns = "Seconds per epoch", "Speedup and target", "GPU busy", "GB", "Warm-up, s", "Loss"
        print_header(args, "Speed", "Recipe", "Variant", *columns)
        outcomes.append(time_recipes(args))
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
