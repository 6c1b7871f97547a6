"""Time each feature and its peer, check that their results agree, and print a Markdown table."""

import argparse
import json
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measurement import ROOT, Options, describe_hardware, measure_row, run_isolated
from benchmarks.results import Result, Skipped, format_markdown

NETWORK_ROWS = ("tsdcfn_step", "tsdcfn_memory", "ferplus_epoch", "expression_starter")
_VIDEO_ROWS = ("first_pass", "later_epochs", "drill_fit", "recordings", "segmentation", "lesson")
ROWS = (*NETWORK_ROWS, *_VIDEO_ROWS, "feedback", "scaling", "app", "start_up")


def main() -> int:
    args = _parse_args()
    results: list[Result | Skipped] = []
    has_failed = False
    for name in args.rows:
        start_time = time.perf_counter()
        with TemporaryDirectory() as temporary_directory:
            options = Options(args.device, args.quick, args.data, Path(temporary_directory))
            try:
                results += run_isolated(options, measure_row, name, options)
            except Exception as error:  # Continue with the remaining rows.
                traceback.print_exc()
                results.append(Skipped(name, f"failed with {type(error).__name__}"))
                has_failed = True
        print(f"{name} took {time.perf_counter() - start_time:.0f} s", file=sys.stderr)
    hardware = describe_hardware(args.device)
    print(f"{hardware}\n\n{format_markdown(results)}")
    if args.json:
        records = [result.to_dict() for result in results]
        report = {"hardware": hardware, "quick": args.quick, "results": records}
        args.json.write_text(json.dumps(report, indent=2))
    has_failed |= any(isinstance(result, Result) and not result.check.passed for result in results)
    return int(has_failed)


def _parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"Default: all of {', '.join(ROWS)}")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="cuda runs the network rows")
    add("--json", type=Path, help="Also write the results to this file")
    add("--quick", action="store_true", help="A smoke test on tiny inputs; not a valid timing")
    default_data = ROOT.parent / "shared/data"
    add("--data", type=Path, default=default_data, help="The directory with ucf9 and scbehavior")
    args = parser.parse_args()
    valid_rows = ROWS if args.device == "cpu" else NETWORK_ROWS
    if unknown_rows := set(args.rows) - set(valid_rows):
        parser.error(
            f"unknown row '{unknown_rows.pop()}' for --device {args.device}; "
            f"expected one of {', '.join(valid_rows)}"
        )
    args.rows = args.rows or valid_rows
    return args


if __name__ == "__main__":
    sys.exit(main())
